"""Nearest neighbours on mixed tables: imputation, regression and classification."""

from lect.tabular.explanation import CellExplanation
from lect.tabular.imputation import Imputation
from lect.tabular.imputer import NeighborsImputer
from lect.tabular.multiple_imputation.rubin import pool_estimates
from lect.tabular.schema.columns import Column
from lect.tabular.supervised import NeighborsClassifier, NeighborsRegressor
from lect.tabular.training import train_table_model

__all__ = [
    "CellExplanation",
    "Column",
    "Imputation",
    "NeighborsClassifier",
    "NeighborsImputer",
    "NeighborsRegressor",
    "pool_estimates",
    "train_table_model",
]
