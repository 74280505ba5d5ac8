"""Model selection by nested cross-validation, calibration and decision thresholds."""
