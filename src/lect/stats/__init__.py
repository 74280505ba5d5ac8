"""Cross-validation, metrics, confidence intervals and calibration."""
