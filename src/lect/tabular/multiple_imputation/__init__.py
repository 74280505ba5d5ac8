"""Multiple imputation by chained equations, and pooling the analyses of its tables."""
