"""k nearest neighbours with a learned metric and regression adjustments."""
