"""Tables: imputation and prediction by nearest neighbours, and regression on imputations."""

from lect.tabular.explanation import CellExplanation
from lect.tabular.imputation import Imputation
from lect.tabular.imputer import NeighborsImputer
from lect.tabular.multiple_imputation.rubin import pool_estimates
from lect.tabular.regression.analysis import regress_table
from lect.tabular.regression.result import Regression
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
    "Regression",
    "pool_estimates",
    "regress_table",
    "train_table_model",
]
