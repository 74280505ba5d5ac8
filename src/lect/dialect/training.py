"""Training: from respondents to a calibrated locator, with figures from held-out respondents."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from lect.core.arrays import Bools, Bytes, Floats, Ints, Ints32, Keys, Singles
from lect.core.hashing import distinct_keys, mix
from lect.core.messages import progress
from lect.dialect import ranking
from lect.dialect.evaluation import LocationScore, score
from lect.dialect.fitted import FittedDialect
from lect.dialect.held_out import HeldOutSheets, outcomes, sample
from lect.dialect.locate import calibration
from lect.dialect.locate.batches import replay
from lect.dialect.locate.locator import Calibration, Locator
from lect.dialect.locate.network import Network
from lect.dialect.locate.network_training import PROGRESS_STEPS, TrainingSheets, train_network
from lect.dialect.surfaces import smoothing
from lect.dialect.surfaces.area_cells import AreaCells
from lect.dialect.surfaces.regions import DialectRegions, find_regions
from lect.dialect.surfaces.settings import Smoothing, SmoothingSearch
from lect.dialect.surfaces.shares import Surfaces
from lect.dialect.surfaces.zones import make_zones, respondent_density
from lect.dialect.survey.questions import Questionnaire
from lect.dialect.survey.respondents import Respondents, Survey
from lect.dialect.survey.traits import Effect, Trait, answer_log_likelihood, fit_tilt
from lect.geo.grid import Grid
from lect.geo.projection import edge_fade
from lect.neighbors.spherical import SphereIndex
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_threads, thread_count
from lect.stats.folds import assign_folds

_LEAST_FOR_NETWORK = 2000
_OPINION = 0.55
"""The network starts from the surfaces, at this share of the weight that they earn alone."""
_FOLDS, _FEWEST_TRIED = 5, 2
"""With one fold, a dialect region's level would rest on one network and a few hundred rows."""
_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 2500, 6000
_SEARCH_ANSWERS = 150_000
_SCORED_LENGTHS = (12, 25)
_ROWS_FOR_RANKING, _ROWS_FOR_CURVE = 2000, 1000
_REGIONS = 8
_LEAST_FIRM_WEIGHT = 0.3
_PATTERN_ERRORS = 3.0
"""Neighbours predict each other, which makes the standard error about √2 too small."""
_ATLAS_QUESTIONS, _MOST_LOSS = 50, 0.05
_LIKELY_TWINS = 0.1
_WITHIN_AREA_KM = 1.0


@dataclass(frozen=True)
class DialectSettings:
    fixed: tuple[float | None, float | None, float | None]
    """k, sigma and alpha, where they are not to be searched for."""
    network: bool | None
    prior: str
    seed: int


def train(survey: Survey, rows: Ints, grid: Grid, plan: DialectSettings) -> FittedDialect:
    """Learn from these rows, which must be on the grid."""
    everyone = survey.everyone
    keys = everyone.keys(rows)
    order = np.lexsort(
        (
            everyone.weights[rows],
            *everyone.groups[rows].T,
            everyone.lon[rows],
            everyone.lat[rows],
            keys,
        )
    )
    people = everyone[rows[order]]
    keys = _fold_keys(people, keys[order], survey.questionnaire)
    areas = AreaCells.of(survey.places.extents, grid)
    # Sums in matrix products depend on the number of threads.
    with single_blas():
        return _Trainer(survey.questionnaire, people, keys, grid, areas, survey.traits, plan).run()


def _fold_keys(people: Respondents, keys: Keys, questionnaire: Questionnaire) -> Keys:
    """Equal sheets from one place share a fold, as they may be copies, unless chance explains them.

    Else a short survey would hold out all of a place's "pop" at once, and train on its "soda".
    """
    _, site, sizes = np.unique(
        people.lat + 1j * people.lon, return_inverse=True, return_counts=True
    )
    chance = np.exp(people.sheets @ np.log(smoothing.overall_shares(people.sheets, questionnaire)))
    _, sheet, twins = np.unique(keys, return_inverse=True, return_counts=True)
    by_chance = (twins[sheet] > 1) & ((sizes[site] - 2) * chance >= _LIKELY_TWINS)
    return np.where(by_chance, distinct_keys(keys), keys)


class _Trainer:
    """Folds are held out in turn until there are enough. Half of their rows choose settings, and
    the other half only measure."""

    def __init__(
        self,
        questionnaire: Questionnaire,
        people: Respondents,
        keys: Keys,
        grid: Grid,
        areas: AreaCells | None,
        traits: list[Trait],
        plan: DialectSettings,
    ) -> None:
        self.questionnaire, self.people, self.grid = questionnaire, people, grid
        self.areas, self.traits, self.plan = areas, traits, plan
        self.vectors = self.homes = people.vectors
        self.cell = grid.cells_at(people.lat, people.lon)[0]
        if areas is not None:
            self.homes, self.cell = areas.homes(self.vectors, self.cell, keys)
        self.keys = mix(keys, plan.seed + 1)
        self.fold = assign_folds(keys, max(_FOLDS, len(keys) // _MOST_HELD_OUT), plan.seed)
        sizes = np.bincount(self.fold)
        enough = int((sizes.cumsum() < _ENOUGH_HELD_OUT).sum()) + 1
        self.tried = range(min(len(sizes), max(_FEWEST_TRIED, enough)))
        self.measuring = (self.fold < len(self.tried)) & (
            np.unique(keys, return_inverse=True)[1] % 2 == 1
        )
        self.density = respondent_density(grid, self.cell, people.weights)
        # A cell with respondents of its own shows, however near the edge it is.
        self.fade = np.maximum(edge_fade(grid), 0.6 * (np.bincount(self.cell, None, len(grid)) > 0))
        if areas is not None:
            self.fade = (areas.of_cell >= 0).astype(float)
        self.zones = make_zones(grid, self.density, plan.seed)
        self.smoother = smoothing.Smoother.of(
            questionnaire, people.sheets, self.vectors, people.weights
        )

    def run(self) -> FittedDialect:
        search = self._search()
        locators, support = self._smoothed(search.best)
        narrower = replace(search, narrowed=True)
        if self._is_worth_trying(search, narrower):
            others, their_support = self._smoothed(narrower.best)
            if _clearly_positive(self._log_errors(locators) - self._log_errors(others), 1):
                search, locators, support = narrower, others, their_support
        self.smoothing = search.best
        count = int(np.clip(len(self.people) // 50, 2, _REGIONS))
        regions = find_regions(self.grid, locators[-1].surfaces, count, self.plan.seed)
        locators = [replace(locator, dialect_of=regions.of_cell) for locator in locators]
        is_noise = not self._varies_by_place(locators)
        kept = [*(self.fold != fold for fold in self.tried), np.ones(len(self.people), bool)]
        locators, effects = self._with_traits(locators, kept)
        locators = self._with_network(locators, kept)
        with progress("Calibrating on held-out respondents"):
            locators, asked_at = self._calibrated(locators)
        choosing = self._trials(locators, ~self.measuring)
        measuring = [t.using(prior=self.plan.prior) for t in self._trials(locators, self.measuring)]
        if self.plan.prior != locators[0].prior:
            asked_at = list(map(_replayed, measuring))
        with progress("Scoring on held-out respondents"):
            # The ranking is mostly serial, so the scores use the other threads meanwhile.
            jobs: list[Callable[[], Any]] = [
                partial(self._rank, choosing, measuring),
                partial(self._measure, measuring, asked_at, regions),
            ]
            ranked, (scores, error_km) = map_threads(call, jobs)
        return FittedDialect(
            replace(locators[-1].with_prior(self.plan.prior), precision=np.float64),
            smoothing.answer_counts(smoothing.weighted(self.people.sheets, self.people.weights)),
            support,
            search,
            effects,
            regions,
            ranked,
            scores,
            error_km,
            is_noise,
            self.areas,
        )

    def _rank(
        self, choosing: list[HeldOutSheets], measuring: list[HeldOutSheets]
    ) -> ranking.Ranking:
        order, gains = ranking.rank_questions(sample(choosing, _ROWS_FOR_RANKING))
        few = len(order) <= len(ranking.CURVE_LENGTHS)
        lengths = list(range(1, len(order)) if few else ranking.CURVE_LENGTHS)
        curve = ranking.error_curve(sample(measuring, _ROWS_FOR_CURVE), order, lengths)
        return ranking.Ranking(self.questionnaire, order, gains, curve, len(order))

    def _search(self) -> SmoothingSearch:
        searched = np.flatnonzero(~self.measuring)
        budget = max(500, _SEARCH_ANSWERS * len(self.people) // self.people.sheets.nnz)
        searched = searched[np.argsort(self.keys[searched], kind="stable")[:budget]]
        ks, sigmas, alphas = smoothing.candidates(
            len(self.people), self.grid.span_km, self.plan.fixed
        )
        if self.areas is not None and len(sigmas) > 1:
            sigmas[0] = min(sigmas[0], _WITHIN_AREA_KM)
        return self.smoother.search(searched, ks, sigmas, alphas)

    def _centred(self, places: Floats) -> Floats:
        return places if self.areas is None else self.areas.centred(places)

    def _smoothed(self, settings: Smoothing) -> tuple[list[Locator], Bytes]:
        """A locator without each tried fold, and last the one for everyone, with its support."""
        self.smoothing = settings
        shares, weight = self.smoother.shares(self._centred(self.grid.vectors), settings)
        surfaces = Surfaces(self.questionnaire, self.zones, self.density, np.log(shares))
        support = weight / (weight + max(settings.alpha, _LEAST_FIRM_WEIGHT))
        final = Locator(
            self.grid,
            surfaces,
            surfaces.information,
            tilts=(None,) * len(self.traits),
            precision=np.float32,
        )
        with progress("Smoothing without the held-out respondents"):
            locators = map_threads(lambda fold: self._without(self.fold == fold, final), self.tried)
        return [*locators, final], np.round(255 * support * self.fade).astype(np.uint8)

    def _is_worth_trying(self, search: SmoothingSearch, narrower: SmoothingSearch) -> bool:
        """Over an atlas's many questions the noise of narrow smoothing cancels, but no bias does.

        It is tried only if the maps lose little by it.
        """
        answered = self.people.sheets.sum() / len(self.people)
        is_atlas = len(self.people) < _LEAST_FOR_NETWORK and answered >= _ATLAS_QUESTIONS
        return bool(
            is_atlas
            and 0 < narrower.loss - search.loss < _MOST_LOSS * (search.baseline - search.loss)
        )

    def _log_errors(self, locators: list[Locator]) -> Floats:
        trials = self._trials(locators, ~self.measuring)
        rough = Calibration.rough(calibration.fit_weights(trials)[0].tolist())
        errors = outcomes([trial.using(calibration=rough) for trial in trials])[1]
        return np.log(errors + self.grid.cell_km)

    def _varies_by_place(self, locators: list[Locator]) -> bool:
        """Whether held-out answers are clearly likelier where they were given than elsewhere.

        This is a score test: without a pattern, each term has a mean of 0.
        """
        terms = []
        for trial in self._trials(locators, np.ones(len(self.people), bool)):
            logs, given = trial.locator.surfaces.log_shares, trial.sheets.tocoo()
            cells, which, sizes = np.unique(trial.cell, return_inverse=True, return_counts=True)
            local = logs[:, cells] - (logs[:, cells] @ sizes / len(trial))[:, None]
            usual = smoothing.answer_counts(trial.sheets)
            usual /= np.maximum(self.questionnaire.per_question(usual), 1)[
                self.questionnaire.question_of
            ]
            local -= self.questionnaire.per_question(usual[:, None] * local, 0)[
                self.questionnaire.question_of
            ]
            terms.append(
                np.bincount(given.row, given.data * local[given.col, which[given.row]], len(trial))
            )
        return _clearly_positive(np.concatenate(terms), _PATTERN_ERRORS)

    def _calibrated(self, locators: list[Locator]) -> tuple[list[Locator], list[Ints32]]:
        """The calibrated locators, and the quizzes of the measuring rows.

        The final locator may learn from those rows too, as they don't measure it.
        """
        choosing = self._trials(locators, ~self.measuring)
        rough = Calibration.rough(calibration.fit_weights(choosing)[0].tolist())
        choosing = [trial.using(calibration=rough) for trial in choosing]
        calibrator = calibration.Calibrator(
            map_threads(lambda t: calibration.at_all_lengths(t, _replayed(t)), choosing)
        )
        tried = [replace(one, calibration=calibrator.calibration) for one in locators[:-1]]
        measuring = self._trials(tried, self.measuring)
        asked_at = map_threads(_replayed, measuring)
        final = calibrator.with_more(list(map(calibration.at_all_lengths, measuring, asked_at)))
        return [*tried, replace(locators[-1], calibration=final)], asked_at

    def _shares(self, rows: Bools, places: Floats) -> Singles:
        sheets, vectors = self.people.sheets[rows], self.vectors[rows]
        smoother = smoothing.Smoother.of(
            self.questionnaire, sheets, vectors, self.people.weights[rows]
        )
        return smoother.shares(self._centred(places), self.smoothing)[0]

    def _without(self, held_out: Bools, final: Locator) -> Locator:
        density = respondent_density(
            self.grid, self.cell[~held_out], self.people.weights[~held_out]
        )
        logs = np.log(self._shares(~held_out, self.grid.vectors))
        return replace(final, surfaces=replace(final.surfaces, density=density, log_shares=logs))

    def _trials(self, locators: list[Locator], rows: Bools) -> list[HeldOutSheets]:
        """These rows of each held-out fold, with the locator that hasn't seen them."""
        columns = (self.people.sheets, self.people.groups, self.cell, self.homes, self.keys)
        trials = [
            HeldOutSheets(locator, *(column[rows & (self.fold == fold)] for column in columns))
            for fold, locator in zip(self.tried, locators, strict=False)
        ]
        return [trial for trial in trials if len(trial)]

    def _with_traits(
        self, locators: list[Locator], kept: list[Bools]
    ) -> tuple[list[Locator], list[Effect]]:
        """Use each trait that clearly helps to predict held-out answers."""

        def likelihood(some: list[Locator]) -> Floats:
            trials = self._trials(some, ~self.measuring)
            return np.concatenate(
                [answer_log_likelihood(t.locator, t.sheets, t.cell, t.groups) for t in trials]
            )

        findings: list[Effect] = []
        for index, trait in enumerate(self.traits):
            tilted = []
            for locator, rows in zip(locators, kept, strict=True):
                sheets, groups = self.people.sheets[rows], self.people.groups[rows]
                tilts: list[Any] = list(locator.tilts)
                tilts[index] = fit_tilt(
                    locator, sheets, self.cell[rows], groups, index, len(trait.groups)
                )
                tilted.append(replace(locator, tilts=tuple(tilts)))
            gains = likelihood(tilted) - likelihood(locators)
            findings.append(
                Effect(trait, tilts[index], float(gains.mean()), _clearly_positive(gains))
            )
            locators = tilted if findings[-1].used else locators
        return locators, findings

    def _with_network(self, locators: list[Locator], kept: list[Bools]) -> list[Locator]:
        """Add the network if the survey is large enough and it clearly helps in the first fold.

        Each fold's locator has a network of its own, and the final one has their mean.
        """
        wanted = self.plan.network
        if wanted is False or (wanted is None and len(self.people) < _LEAST_FOR_NETWORK):
            return locators

        weights, plain = calibration.fit_weights(self._trials(locators[:1], ~self.measuring))

        def trained(fold: int) -> Locator:
            examples = self._examples(kept[fold], _OPINION * weights[0])
            random = np.random.default_rng([self.plan.seed, fold])
            return replace(
                locators[fold], network=train_network(examples, locators[fold], random, advance)
            )

        # Spare threads start on the other networks before it is known that they are wanted.
        with progress("Training the network", PROGRESS_STEPS * len(self.tried)) as advance:
            found = map_threads(trained, self.tried[: thread_count()])
            learned = calibration.fit_weights(self._trials(found[:1], ~self.measuring))[1]
            if not wanted and not _clearly_positive(plain - learned):
                return locators
            found += map_threads(trained, self.tried[len(found) :])
        network = Network.mean([one.network for one in found if one.network])
        return [*found, replace(locators[-1], network=network)]

    def _examples(self, kept: Bools, weight: float) -> TrainingSheets:
        """Use out-of-fold surfaces, to avoid leakage."""
        fold = np.unique(self.keys, return_inverse=True)[1] % _FOLDS
        shares = [self._shares(kept & (fold != f), self.zones.centres) for f in np.unique(fold)]
        opinions = np.log(shares) * np.float32(weight)
        zone = self.zones.of_cell[self.cell]
        return TrainingSheets(self.people.sheets, np.flatnonzero(kept), zone, fold, opinions)

    def _measure(
        self, trials: list[HeldOutSheets], asked_at: list[Ints32], regions: DialectRegions
    ) -> tuple[list[LocationScore], Floats]:
        """Scores for short quizzes and whole sheets, and the typical error around each cell."""
        vectors, cell = (
            np.concatenate([getattr(t, n) for t in trials]) for n in ("vectors", "cell")
        )
        lengths = [n for n in _SCORED_LENGTHS if n < len(self.questionnaire)]
        scores = []
        for asked in (*lengths, None):
            cut = [
                t.keeping(at < asked) if asked else t
                for t, at in zip(trials, asked_at, strict=True)
            ]
            guesses, errors = outcomes(cut)
            locator = trials[0].locator
            scores.append(
                score(
                    locator,
                    guesses,
                    vectors,
                    cell,
                    regions,
                    asked,
                    self.plan.seed,
                    of_training=True,
                )
            )
        near = SphereIndex(vectors).nearest(
            self.grid.vectors, int(np.clip(len(cell) ** 0.5, 1, 40))
        )
        logs = np.log(errors + self.grid.cell_km)[near.rows]
        typical = np.exp(np.bincount(near.queries, near.weights(None, "kernel") * logs))
        return scores, typical - self.grid.cell_km


def _replayed(trial: HeldOutSheets) -> Ints32:
    return replay(trial.locator, trial.sheets, trial.groups, calibration.QUIZ_LENGTHS[-1])


def _clearly_positive(gains: Floats, errors: float = 2) -> bool:
    """Whether the mean is so many standard errors above zero."""
    return bool(gains.mean() > errors * gains.std() / np.sqrt(len(gains)))
