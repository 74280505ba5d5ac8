"""Fitting the locator's weights, region and blur to respondents that it hasn't seen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import call

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from lect.core.arrays import Floats, Ints, Ints32, Singles
from lect.core.hashing import mix
from lect.dialect.held_out import HeldOutSheets, outcomes, sample
from lect.dialect.locate.batches import blocks, dense, replay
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


def at_all_lengths(trial: HeldOutSheets) -> HeldOutSheets:
    """Each sheet as it stands after quizzes of several lengths, and whole."""
    questionnaire = trial.locator.surfaces.questionnaire
    longest = QUIZ_LENGTHS[-1]
    asked_at = replay(trial.locator, trial.sheets, trial.groups, longest)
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


def calibrate(*samples: list[HeldOutSheets]) -> list[Calibration]:
    """For each sample, sort the rows into bins by their evidence, and fit each bin's settings."""
    jobs = list(map(_bins, samples))
    knots = iter(map_threads(call, chain(*jobs)))
    return [Calibration.of([next(knots) for _ in bins]) for bins in jobs]


def _bins(trials: list[HeldOutSheets]) -> list[Callable[[], list[float]]]:
    evidence = np.concatenate([trial.evidence for trial in trials])
    people = len(np.unique(np.concatenate([trial.keys for trial in trials])))
    bins = max(1, min(round(len(evidence) / people), len(evidence) // _LEAST_ROWS_A_KNOT))
    edges = np.quantile(evidence, np.arange(1, bins) / bins)

    def fit(index: int) -> list[float]:
        binned = [trial[np.searchsorted(edges, trial.evidence) == index] for trial in trials]
        return _fit_knot([trial for trial in binned if len(trial)])

    return [partial(fit, index) for index in np.unique(np.searchsorted(edges, evidence))]


def _fit_knot(trials: list[HeldOutSheets]) -> list[float]:
    evidence = float(np.median(np.concatenate([trial.evidence for trial in trials])))
    weights = [*fit_weights(trials)[0].tolist(), 0.0][:2]

    def tried(chosen: list[HeldOutSheets], blur_km: float) -> list[HeldOutSheets]:
        settings = Calibration.of([[evidence, *weights, blur_km, REGION_COVERAGE]])
        return [trial.using(calibration=settings) for trial in chosen]

    # The median error is least when the blur is about as wide as that error.
    blur_km = 2 * trials[0].locator.grid.cell_km
    for _ in range(2):
        errors = outcomes(tried(sample(trials, _ROWS_FOR_BLUR), blur_km))[1]
        blur_km = float(np.median(errors))

    def mass(work: tuple[HeldOutSheets, Locator, Ints]) -> Floats:
        trial, locator, rows = work
        return locator.mass_before(locator.posterior(dense(trial.sheets[rows])), trial.cell[rows])

    work = _blocks(tried(trials, blur_km))
    masses = np.concatenate(map_threads(mass, work))
    cell = np.concatenate([trial.cell[rows] for trial, _, rows in work])
    return [evidence, *weights, blur_km, *_levels(masses, cell, trials[0].locator.dialect_of)]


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
        terms = locator.terms(dense(trial.sheets[rows]))
        prior = np.broadcast_to(np.log(locator.surfaces.density), terms[0].shape)
        stacked = np.array([prior, *terms], np.float32)
        # Measured from the true cell, a term's mean under the posterior is its gradient.
        return np.asarray(stacked - stacked[:, np.arange(len(rows)), trial.cell[rows], None])

    parts = map_threads(prepare, _blocks(sample(trials, _ROWS_FOR_WEIGHTS)))

    def measure(weights: Floats) -> tuple[Floats, Floats]:
        def one(terms: Singles) -> tuple[Floats, Floats]:
            logits = np.tensordot(np.r_[1, weights].astype(np.float32), terms, 1)
            top = logits.max(axis=1)
            posterior = softmax(logits, axis=1)
            slope = terms[1:].reshape(len(weights), -1) @ posterior.ravel()
            return top - np.log(posterior.max(axis=1), dtype=float), slope.astype(float)

        losses, slopes = zip(*map_threads(one, parts), strict=True)
        return np.concatenate(losses), np.sum(slopes, axis=0)

    def objective(weights: Floats) -> tuple[float, Floats]:
        losses, slope = measure(weights)
        return float(losses.mean()), slope / len(losses)

    count = len(parts[0]) - 1
    bounds = [(0.0, _MOST_WEIGHT)] * count
    best = minimize(objective, np.full(count, 0.4), jac=True, bounds=bounds, tol=2e-5).x
    return best, measure(best)[0]
