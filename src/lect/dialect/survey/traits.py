"""Age and gender: sorting respondents into groups, and how each group's answers lean."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from lect.core.arrays import Floats, Ints32
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.dialect.locate.locator import Locator
from lect.dialect.survey.answers import Sheets
from lect.io.columns.cells import as_series, as_text, categories, codes_among, fold
from lect.io.columns.missing import with_nulls

_LEAST_GROUP, _MOST_GROUPS, _RESPONDENTS_A_BAND = 10, 8, 150
_PSEUDO_ANSWERS = 10
_GENDERS = {"f": "female", "woman": "female", "w": "female", "m": "male", "man": "male"}


@dataclass(frozen=True)
class Trait:
    name: str
    groups: list[str]
    cuts: list[float] | None = None
    """Where one band of a number ends and the next begins."""

    @classmethod
    def learn(cls, name: str, column: pl.Series) -> "Trait":
        years = _years(column)
        known = years[np.isfinite(years)]
        filled = with_nulls(column).count()
        if name == "age" and len(known) > filled / 2 and len(np.unique(known)) > _MOST_GROUPS:
            bands = int(np.clip(len(known) // _RESPONDENTS_A_BAND, 2, 4))
            cuts = np.unique(np.quantile(known, np.arange(1, bands) / bands).round()).tolist()
            middle = [f"{low:g} to {high - 1:g}" for low, high in pairwise(cuts)]
            return cls(name, [f"under {cuts[0]:g}", *middle, f"{cuts[-1]:g} and over"], cuts)
        found = categories(_spelled_out(name, column), name)
        largest = np.sort(np.argsort(-found.counts, kind="stable")[:_MOST_GROUPS])
        groups = [found.names[i] for i in largest if found.counts[i] >= _LEAST_GROUP]
        if len(groups) < 2:
            raise LectError(
                f"Column {quoted(column.name)} doesn't have two groups of {_LEAST_GROUP} "
                f"respondents or more. Leave out <<{name}>>."
            )
        return cls(name, groups)

    def code(self, value: Any) -> int:
        return (
            -1
            if value is None
            else _code(self.name, (*self.groups,), (*(self.cuts or ()),), str(value))
        )

    def codes(self, values: Any) -> Ints32:
        """Each value's group, or -1. A group's own name counts too."""
        column = as_series(values)
        codes = codes_among(_spelled_out(self.name, column), self.groups)
        if self.cuts is not None:
            years = _years(column)
            codes = np.where(np.isfinite(years), np.searchsorted(self.cuts, years, "right"), codes)
        if (codes == -2).any():
            strange = as_text(column).filter(codes == -2).unique().sort()
            note(f"These count as an unknown {self.name}: {listed(strange.to_list())}.")
        return np.maximum(codes, -1).astype(np.int32)


@dataclass(frozen=True)
class Effect:
    """How a trait's groups lean, and whether that helps to predict held-out answers."""

    trait: Trait
    tilt: Floats
    gain: float
    """The gain in log likelihood of a held-out sheet."""
    used: bool


@lru_cache(maxsize=1024)
def _code(name: str, groups: tuple[str, ...], cuts: tuple[float, ...], value: str) -> int:
    return int(Trait(name, list(groups), list(cuts) or None).codes([value])[0])


def _years(column: pl.Series) -> Floats:
    text = as_text(column).str.strip_chars().str.replace(",", ".", literal=True)
    years = text.cast(pl.Float64, strict=False).fill_null(np.nan).to_numpy()
    return np.where(np.isfinite(years) & (years > 0), years, np.nan)


def _spelled_out(name: str, column: pl.Series) -> pl.Series:
    text = as_text(with_nulls(column))
    return fold(text).replace(_GENDERS) if name == "gender" else text


def fit_tilt(
    locator: Locator,
    sheets: Sheets,
    cell: Ints32,
    groups: Ints32,
    trait: int,
    count: int,
) -> Floats:
    """For each of a trait's groups, how often it gives each answer over how often its places do."""
    questionnaire = locator.surfaces.questionnaire
    given, expected = np.full((2, count, sheets.shape[1]), float(_PSEUDO_ANSWERS))
    for adapted, rows in locator.by_group(groups):
        shares = np.exp(adapted.surfaces.log_shares)
        for group in range(count):
            members = rows[groups[rows, trait] == group]
            entries = (np.ones(len(members), np.float32), (cell[members], members))
            by_cell = (sparse.csr_array(entries, (shares.shape[1], len(cell))) @ sheets).toarray()
            answered = questionnaire.per_question(by_cell)[:, questionnaire.question_of]
            given[group] += by_cell.sum(axis=0)
            expected[group] += np.einsum("ca,ac->a", answered, shares, dtype=float)
    return np.asarray(given / expected)


def answer_log_likelihood(locator: Locator, sheets: Sheets, cell: Ints32, groups: Ints32) -> Floats:
    """How well each respondent's own place and groups predict their sheet."""
    scores = np.zeros(len(cell))
    for adapted, rows in locator.by_group(groups):
        given = sheets[rows].tocoo()
        logs = adapted.surfaces.log_shares[given.col, cell[rows][given.row]]
        scores[rows] = np.bincount(given.row, given.data * logs, len(rows))
    return scores
