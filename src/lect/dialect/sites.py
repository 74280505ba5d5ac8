"""A survey's raw answers by place, and the distances between places (aggregate dialectometry)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from lect.core.arrays import Floats, Ints, Singles
from lect.core.errors import LectError
from lect.core.messages import muted, note, progress
from lect.dialect.survey.answers import read_sheets
from lect.dialect.survey.questions import Question, Questionnaire
from lect.dialect.survey.ratings import step_values
from lect.dialect.survey.transcriptions import edit_distances, segments
from lect.geo.grid import Grid
from lect.io.table import unique_names

_MOST_SITES = 3000


@dataclass(frozen=True, repr=False)
class SiteAnswers:
    """Respondents at one spot are one site.

    Attributes:
        names: Each site's name in the survey, or else the town that it is near.
        lat: Their latitudes.
        lon: Their longitudes.
    """

    questionnaire: Questionnaire
    names: list[str]
    lat: Floats
    lon: Floats
    _members: Any
    """A sparse row per site, with its respondents' weights."""
    _cells: Sequence[pl.Series | None]

    @classmethod
    def of(
        cls,
        questionnaire: Questionnaire,
        grid: Grid,
        cells: Sequence[pl.Series | None],
        lat: Floats,
        lon: Floats,
        names: pl.Series | None,
        weights: Floats,
    ) -> Self:
        """From each respondent's cells, coordinates, place name and weight."""
        rows = np.flatnonzero(np.isfinite(lat) & (weights > 0))
        spots, first, site = np.unique(lat[rows] + 1j * lon[rows], True, True)
        near = [grid.places[cell] for cell in grid.cells_at(spots.real, spots.imag)[0]]
        given = near if names is None else names.gather(rows[first]).to_list()
        called = [name or town for name, town in zip(given, near, strict=True)]
        order = np.argsort(called, kind="stable")
        members = sparse.csr_array((weights[rows], (site, rows)), (len(spots), len(lat)))[order]
        labels = unique_names(["place", *(called[index] for index in order)])[1:]
        return cls(questionnaire, labels, spots.real[order], spots.imag[order], members, cells)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"SiteAnswers({len(self):,} sites, {len(self.questionnaire):,} questions)"

    def counts(self, question: str) -> Floats:
        """Count a question's answers.

        Args:
            question: Its id or wording.

        Returns:
            A row per site and a column per answer.

        Example::

            sites.counts("drink")
        """
        position = self.questionnaire.position(question)
        alone = Questionnaire([self.questionnaire[position]])
        with muted():
            sheets = read_sheets(alone, [self._cells[position]], self._members.shape[1])
        return np.asarray((self._members @ sheets).toarray())

    def distances(self) -> pl.DataFrame:
        """Measure how differently any two sites answer, from 0 to 1.

        Returns:
            A square table, with the sites' names in its first column and as its header.

        Example::

            sites.distances().write_csv("distances.csv")
        """
        return distance_table(self.names, self.distance_matrix)

    @cached_property
    def distance_matrix(self) -> Floats:
        """The mean over the questions that both sites answered; NaN if there is none."""
        if len(self) > _MOST_SITES:
            raise LectError(
                f"The survey has {len(self):,} sites, and a table of distances can have "
                f"{_MOST_SITES:,}. Leave out the survey, for the distances between the map's towns."
            )
        sums, shared = np.zeros((2, len(self), len(self)))
        with progress("Comparing the sites", len(self.questionnaire)) as advance:
            for question, cells in zip(self.questionnaire, self._cells, strict=True):
                if cells is not None:
                    rows, apart = self._apart(question, cells)
                    sums[np.ix_(rows, rows)] += apart
                    shared[np.ix_(rows, rows)] += 1
                advance()
        if not shared.all():
            note("Sites with no question in common have no distance.")
        return np.divide(sums, shared, out=np.full_like(sums, np.nan), where=shared > 0)

    def _apart(self, question: Question, cells: pl.Series) -> tuple[Ints, Floats]:
        if not question.transcribed:
            return answer_distances(question, self.counts(question.id))
        typed = [question.split(cell or "") for cell in cells]
        forms = sorted({form for found in typed for form in found})
        number = {form: index for index, form in enumerate(forms)}
        entries = [
            (1 / len(found), row, number[f]) for row, found in enumerate(typed) for f in found
        ]
        if not entries:
            return np.empty(0, np.int64), np.empty((0, 0))
        weights, row, column = zip(*entries, strict=True)
        counts = self._members @ sparse.csr_array(
            (weights, (row, column)), (len(typed), len(forms))
        )
        rows = np.flatnonzero(counts.sum(axis=1))
        shares = counts[rows] / counts[rows].sum(axis=1)[:, None]
        parts = list(map(segments, forms))
        return rows, _energy(shares, edit_distances(parts, parts))


def answer_distances(question: Question, counts: Floats) -> tuple[Ints, Floats]:
    """The rows that have an answer other than the pooled rest, and their distances."""
    kept = [index for index in range(counts.shape[1]) if index != question.other]
    rows = np.flatnonzero(counts[:, kept].sum(axis=1))
    shares = counts[rows][:, kept]
    shares = shares / shares.sum(axis=1, keepdims=True)
    if question.transcribed:
        parts = [segments(question.answers[index]) for index in kept]
        apart = edit_distances(parts, parts)
    elif question.ordered and len(kept) > 1:
        steps = np.array(step_values(question))[kept]
        apart = np.abs(steps[:, None] - steps) / max(np.ptp(steps), 1)
    else:
        apart = 1 - np.eye(len(kept))
    return rows, _energy(shares, apart)


def _energy(shares: Any, apart: Floats) -> Floats:
    """Half the energy distance: the mean distance between two sites' answers, less the mean within
    them. For single answers it is their distance, and for equal shares 0."""
    between = np.asarray(shares @ (shares @ apart).T)
    within = np.diag(between)
    return np.asarray(np.maximum(between - (within[:, None] + within) / 2, 0))


def cell_distances(questionnaire: Questionnaire, log_shares: Floats | Singles) -> Floats:
    """The distances between the places whose smoothed shares are these columns."""
    total = np.zeros((log_shares.shape[1],) * 2)
    for position, question in enumerate(questionnaire):
        rows, apart = answer_distances(
            question, np.exp(log_shares[questionnaire.span(position)], dtype=float).T
        )
        total[np.ix_(rows, rows)] += apart
    return total / len(questionnaire)


def distance_table(names: list[str], distances: Floats) -> pl.DataFrame:
    header = unique_names(["place", *names])
    frame = pl.DataFrame(distances.round(6), header[1:], nan_to_null=True, orient="row")
    return frame.insert_column(0, pl.Series(header[0], header[1:])).fill_nan(None)


def classical_scaling(distances: Floats, dimensions: int = 3) -> tuple[Floats, float]:
    """Torgerson's multidimensional scaling, and the correlation of its distances with these."""
    from scipy.linalg import eigh
    from scipy.spatial.distance import pdist, squareform

    filled = np.where(np.isnan(distances), np.nanmean(distances), distances)
    np.fill_diagonal(filled, 0)
    squares = filled**2
    centred = (squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares.mean() - squares) / 2
    values, vectors = eigh(
        centred, subset_by_index=(max(len(filled) - dimensions, 0), len(filled) - 1)
    )
    points = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]
    points *= np.where((points**3).sum(axis=0) < 0, -1, 1)  # an axis has no sign of its own
    given, drawn = squareform(filled, checks=False), pdist(points)
    fit = np.corrcoef(given, drawn)[0, 1] if len(given) > 1 and given.std() * drawn.std() else 1
    return np.pad(points, ((0, 0), (0, dimensions - points.shape[1]))), float(fit)
