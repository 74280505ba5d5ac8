"""Folds, metrics, intervals and calibration."""
