"""Nearest neighbours on mixed tables: filling gaps, regression and classification."""

from lect.tabular.columns import Column
from lect.tabular.imputation import Imputation
from lect.tabular.imputer import NeighborsImputer
from lect.tabular.results import Explanation
from lect.tabular.rubin import pool_estimates
from lect.tabular.supervised import NeighborsClassifier, NeighborsRegressor, train

__all__ = [
    "Column",
    "Explanation",
    "Imputation",
    "NeighborsClassifier",
    "NeighborsImputer",
    "NeighborsRegressor",
    "pool_estimates",
    "train",
]
