"""Regression on a table whose missing values are multiply imputed."""
