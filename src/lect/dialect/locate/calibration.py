"""Fitting the locator's weights, region and blur to respondents that it hasn't seen."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from lect.core.arrays import Floats, Ints, Ints32, Singles
from lect.core.hashing import mix
from lect.dialect.held_out import HeldOutSheets, outcomes, sample
from lect.dialect.locate.batches import blocks
from lect.dialect.locate.locator import REGION_COVERAGE, Calibration, Locator
from lect.runtime.parallel import map_threads
from lect.stats.calibration import softmax
from lect.stats.intervals import conformal_quantile

QUIZ_LENGTHS = (2, 5, 12, 25)
_LONGER = 2.7
_ROWS_FOR_WEIGHTS, _ROWS_FOR_BLUR = 1200, 400
_LEAST_ROWS_A_KNOT = 25
_MOST_WEIGHT = 1.5
_BORROWED_ROWS = 40


def at_all_lengths(trial: HeldOutSheets, asked_at: Ints32) -> HeldOutSheets:
    """Each sheet as it stands after quizzes of several lengths, and whole.

    `asked_at` is the replay of the longest quiz.
    """
    questionnaire = trial.locator.surfaces.questionnaire
    answered = questionnaire.per_question(trial.sheets.toarray()) > 0
    # Past a quiz's length, the other questions follow in a random order.
    luck = mix(trial.keys[:, None] ^ mix(np.arange(len(questionnaire)))) / 2.0**64
    rank = np.where(answered, asked_at + luck, np.inf).argsort(axis=1).argsort(axis=1)
    counts = answered.sum(axis=1)
    lengths = list(QUIZ_LENGTHS)
    while lengths[-1] * _LONGER * 1.3 < counts.max():
        lengths.append(int(lengths[-1] * _LONGER))
    rows = [np.flatnonzero(counts > length) for length in lengths]
    cut = [trial[r].keeping(rank[r] < n).sheets for r, n in zip(rows, lengths, strict=True)]
    stacked = trial[np.concatenate([*rows, np.arange(len(trial))])]
    return replace(stacked, sheets=sparse.vstack([*cut, trial.sheets], format="csr"))


class Calibrator:
    """Sorts rows into bins by their evidence, and fits each bin's settings."""

    def __init__(self, trials: list[HeldOutSheets]) -> None:
        self._trials, self._dialect_of = trials, trials[0].locator.dialect_of
        evidence = np.concatenate([trial.evidence for trial in trials])
        self._people = len(np.unique(np.concatenate([trial.keys for trial in trials])))
        bins = max(1, min(round(len(evidence) / self._people), len(evidence) // _LEAST_ROWS_A_KNOT))
        self._edges = np.quantile(evidence, np.arange(1, bins) / bins)
        self._bins = np.unique(np.searchsorted(self._edges, evidence)).tolist()
        self._knots = map_threads(_fit_knot, self._binned(trials))
        self._outcomes = self._masses(trials)

    @property
    def calibration(self) -> Calibration:
        return self._with_levels(self._outcomes)

    def with_more(self, trials: list[HeldOutSheets]) -> Calibration:
        """From further rows too. If the first sufficed for weights and blur, only levels move."""
        if self._people < _ROWS_FOR_BLUR:
            return Calibrator(self._trials + trials).calibration
        pairs = zip(self._outcomes, self._masses(trials), strict=True)
        return self._with_levels([first + more for first, more in pairs])

    def _binned(self, trials: list[HeldOutSheets]) -> list[list[HeldOutSheets]]:
        found = [(trial, np.searchsorted(self._edges, trial.evidence)) for trial in trials]
        return [[trial[of == at] for trial, of in found if at in of] for at in self._bins]

    def _masses(self, trials: list[HeldOutSheets]) -> list[list[tuple[Floats, Ints32]]]:
        """By bin and block of rows, the mass before each true cell, and those cells."""

        def mass(work: tuple[HeldOutSheets, Locator, Ints]) -> tuple[Floats, Ints32]:
            trial, locator, rows = work
            posterior = locator.posterior(locator.dense(trial.sheets[rows]))
            return locator.mass_before(posterior, trial.cell[rows]), trial.cell[rows]

        bins = zip(self._binned(trials), self._knots, strict=True)
        return [map_threads(mass, _blocks(_at_knot(binned, knot))) for binned, knot in bins]

    def _with_levels(self, outcomes: list[list[tuple[Floats, Ints32]]]) -> Calibration:
        knots = []
        for knot, parts in zip(self._knots, outcomes, strict=True):
            masses, cell = map(np.concatenate, zip(*parts, strict=True))
            knots.append([*knot, *_levels(masses, cell, self._dialect_of)])
        return Calibration.of(knots)


def _at_knot(trials: list[HeldOutSheets], knot: list[float]) -> list[HeldOutSheets]:
    return [trial.using(calibration=Calibration.of([[*knot, REGION_COVERAGE]])) for trial in trials]


def _fit_knot(trials: list[HeldOutSheets]) -> list[float]:
    """A bin's evidence, two weights and blur."""
    evidence = float(np.median(np.concatenate([trial.evidence for trial in trials])))
    weights = [*fit_weights(trials)[0].tolist(), 0.0][:2]
    # The median error is least when the blur is about as wide as that error.
    blur_km, few = 2 * trials[0].locator.grid.cell_km, sample(trials, _ROWS_FOR_BLUR)
    for _ in range(2):
        blur_km = float(np.median(outcomes(_at_knot(few, [evidence, *weights, blur_km]))[1]))
    return [evidence, *weights, blur_km]


def _levels(masses: Floats, cell: Ints32, dialect_of: Ints32 | None) -> list[float]:
    """Label-conditional conformal levels (Vovk 2012): one for the speakers of each dialect region.

    A region with few respondents borrows from the others.
    """
    overall = float(min(conformal_quantile(masses, REGION_COVERAGE), masses.max()))
    if dialect_of is None:
        return [overall]
    order = np.argsort(masses, kind="stable")
    levels = []
    for region in range(dialect_of.max() + 1):
        weights = (dialect_of[cell[order]] == region) + _BORROWED_ROWS / len(masses)
        # The new speaker counts too, as in `conformal_quantile`.
        rank = REGION_COVERAGE * (weights.sum() + weights @ weights / weights.sum())
        levels.append(float(np.interp(rank, weights.cumsum(), masses[order])))
    return levels


def _blocks(trials: list[HeldOutSheets]) -> list[tuple[HeldOutSheets, Locator, Ints]]:
    return [(trial, *block) for trial in trials for block in blocks(trial.locator, trial.groups)]


def fit_weights(trials: list[HeldOutSheets]) -> tuple[Floats, Floats]:
    """The terms' weights under which the true cells are likeliest, and each row's log loss."""

    def prepare(work: tuple[HeldOutSheets, Locator, Ints]) -> Singles:
        trial, locator, rows = work
        terms = locator.terms(locator.dense(trial.sheets[rows]))
        prior = np.broadcast_to(np.log(locator.surfaces.density).astype("f4"), terms[0].shape)
        stacked = np.array([prior, *terms], np.float32)
        # Measured from the true cell, a term's mean under the posterior is its gradient.
        stacked -= stacked[:, np.arange(len(rows)), trial.cell[rows], None]
        return stacked

    parts = map_threads(prepare, _blocks(sample(trials, _ROWS_FOR_WEIGHTS)))

    row_losses: dict[bytes, Floats] = {}

    def objective(weights: Floats) -> tuple[float, Floats]:
        def one(terms: Singles) -> tuple[Floats, Floats]:
            logits = np.tensordot(np.r_[1, weights].astype(np.float32), terms, 1)
            top = logits.max(axis=1)
            posterior = softmax(logits, axis=1)
            slope = terms[1:].reshape(len(weights), -1) @ posterior.ravel()
            return top - np.log(posterior.max(axis=1), dtype=float), slope.astype(float)

        by_part, slopes = zip(*map_threads(one, parts), strict=True)
        losses = row_losses[weights.tobytes()] = np.concatenate(by_part)
        return float(losses.mean()), np.sum(slopes, axis=0) / len(losses)

    count = len(parts[0]) - 1
    bounds = [(0.0, _MOST_WEIGHT)] * count
    best = minimize(objective, np.full(count, 0.4), jac=True, bounds=bounds, tol=2e-5).x
    if best.tobytes() not in row_losses:
        objective(best)
    return best, row_losses[best.tobytes()]
