"""The reports of text classifiers and regressors."""
