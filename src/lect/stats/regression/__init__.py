"""Linear and logistic regression: formulas, fitting, and design-based standard errors."""
