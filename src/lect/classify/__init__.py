"""Text classifiers, their comparison, and label shares."""

from lect.classify.classifier import TextClassifier, compare_classifiers
from lect.classify.regressor import TextRegressor

__all__ = ["TextClassifier", "TextRegressor", "compare_classifiers"]
