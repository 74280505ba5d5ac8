"""From answer sheets to a posterior over the map, a best guess, a region and the next question.

Sheets come here as dense rows, a block at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lect.core.arrays import Bools, Floats, Integers, Ints, Ints32, Singles
from lect.core.errors import check_choice
from lect.dialect.locate.network import Network
from lect.dialect.surfaces.shares import Surfaces, summed
from lect.dialect.survey.answers import Sheets
from lect.geo.grid import Grid
from lect.stats.calibration import softmax

PRIORS = ("respondents", "population", "flat")
REGION_COVERAGE = 0.8
FLAT_TOP_WIDTH = 0.9
_WIDTH_STEP = 1.2
_LEAST_WIDTH = 0.4
_FINE_REACH = 3
_PANEL_BITS = 7
"""Room for the main map and up to seven insets."""
_REGION_CELLS = (400, 1200)


@dataclass(frozen=True)
class Calibration:
    """Settings that depend on how much the answered questions can tell: their `evidence`."""

    evidence: Floats
    surfaces: Floats
    """The weight of the surfaces' log likelihood."""
    network: Floats
    level: Floats
    """The posterior mass up to which a cell is taken, so that the region holds 80% of speakers.
    It has a row for each dialect region, or one for all."""
    blur_km: Floats
    flat_top: bool = True
    """Whether the blur is nearly a disc. It is a plain Gaussian in files of format version 1."""

    @classmethod
    def rough(cls, weights: Sequence[float] = (1.0,)) -> "Calibration":
        """The same weights for any evidence, which is enough to choose questions."""
        surfaces, network = [*weights, 0.0][:2]
        return cls.of([[1.0, surfaces, network, 1.0, REGION_COVERAGE]])

    @classmethod
    def of(cls, knots: Sequence[Sequence[float]]) -> "Calibration":
        """From each knot's evidence, two weights, blur and levels."""
        rows = np.array(knots).T.copy()
        return cls(rows[0], rows[1], rows[2], rows[4:], rows[3])

    def levels(self, evidence: Floats) -> Floats:
        """A row per speaker, and a column for each row of `level`."""
        return np.column_stack([self.at(row, evidence) for row in self.level])

    def at(self, setting: Floats, evidence: Floats) -> Floats:
        return np.interp(np.log(evidence + 1e-9), np.log(self.evidence + 1e-9), setting)


@dataclass(frozen=True)
class Locator:
    grid: Grid
    surfaces: Surfaces
    information: Floats
    """What each question adds to the evidence."""
    prior: str = "respondents"
    network: Network | None = None
    calibration: Calibration = field(default_factory=Calibration.rough)
    tilts: tuple[Floats | None, ...] = ()
    """For each trait that matters, how each of its groups favours each answer."""
    dialect_of: Ints32 | None = None
    """Each cell's dialect region."""
    precision: type = np.float64
    """That of dense sheets. Training's single precision is faster, but there a row's rounding may
    depend on the rows that come with it."""

    @cached_property
    def level_of(self) -> Ints32:
        """For each cell, its row of the calibration's levels."""
        if self.dialect_of is None or len(self.calibration.level) == 1:
            return np.zeros(len(self.grid), np.int32)
        return self.dialect_of

    @cached_property
    def _variants(self) -> dict[tuple[str, tuple[int, ...]], "Locator"]:
        return {}

    def adapted(self, groups: Ints32, prior: str | None = None) -> "Locator":
        """The locator for people in these groups, one for each trait, and perhaps another prior."""
        prior = self.prior if prior is None else prior
        key = tuple(-1 if t is None else int(g) for t, g in zip(self.tilts, groups, strict=False))
        if prior == self.prior and max(key, default=-1) < 0:
            return self
        if (prior, key) not in self._variants:
            factors = [
                t[g] for t, g in zip(self.tilts, key, strict=True) if t is not None and g >= 0
            ]
            surfaces = self.surfaces.tilted(np.prod(factors, axis=0)) if factors else self.surfaces
            self._variants[prior, key] = replace(
                self.with_prior(prior), surfaces=surfaces, tilts=()
            )
        return self._variants[prior, key]

    def with_prior(self, prior: str) -> "Locator":
        check_choice("prior", prior, PRIORS)
        return replace(self, prior=prior)

    def by_group(self, groups: Ints32) -> Iterator[tuple["Locator", Ints]]:
        """Each locator that these rows need, with its rows."""
        matters = np.array([tilt is not None for tilt in self.tilts], bool)
        if not matters.any():
            yield self, np.arange(len(groups))
            return
        kinds, kind = np.unique(np.where(matters, groups, -1), axis=0, return_inverse=True)
        for index, combination in enumerate(kinds):
            yield self.adapted(combination), np.flatnonzero(kind == index)

    @cached_property
    def prior_shares(self) -> Floats:
        if self.prior == "respondents":
            return self.surfaces.density
        shares = self.grid.area_km2 / self.grid.area_km2.sum()
        if self.prior == "population" and self.grid.population.any():
            # The gazetteer counts towns only, so some weight goes around them and everywhere.
            around = self.grid.blur(self.grid.population[None], 1.0)[0]
            towns = self.grid.population / self.grid.population.sum()
            shares = 0.6 * towns + 0.35 * around / around.sum() + 0.05 * shares
        return np.asarray(shares)

    @cached_property
    def _log_priors(self) -> tuple[Singles, Floats]:
        by_zone = self.surfaces.zones.total(self.prior_shares)
        return np.log(self.prior_shares).astype(np.float32), np.log(by_zone)

    @cached_property
    def _answer_information(self) -> Floats:
        return self.information[self.surfaces.questionnaire.question_of]

    def dense(self, sheets: Sheets) -> Floats:
        return np.asarray(sheets.toarray(), self.precision)

    def evidence(self, sheets: Floats) -> Floats:
        return sheets @ self._answer_information

    def terms(self, sheets: Floats) -> list[Singles]:
        """By cell, the log likelihood from the surfaces, and the network's if there is one."""
        terms = [summed(sheets, self.surfaces.log_shares)]
        return terms + ([self.surfaces.zones.spread(self.network(sheets))] if self.network else [])

    def _weighed(self, sheets: Floats) -> tuple[Floats, Floats | None]:
        """The sheets scaled by the surfaces' weight, and the network's weighted term by zone."""
        evidence, settings = self.evidence(sheets), self.calibration
        scaled = sheets * settings.at(settings.surfaces, evidence).astype(sheets.dtype)[:, None]
        if self.network is None:
            return scaled, None
        weight = settings.at(settings.network, evidence) * (evidence > 0)
        return scaled, self.network(sheets) * weight.astype(sheets.dtype)[:, None]

    def posterior(self, sheets: Floats) -> Singles:
        scaled, learned = self._weighed(sheets)
        logits = summed(scaled, self.surfaces.log_shares)
        logits += self._log_priors[0]
        if learned is not None:
            logits += self.surfaces.zones.spread(learned)
        return softmax(logits, axis=1)

    def beliefs(self, sheets: Floats) -> Floats:
        """The posterior by zone."""
        scaled, learned = self._weighed(sheets)
        logits = summed(scaled, self.surfaces.zone_tables(sheets.dtype)[1])
        logits += self._log_priors[1].astype(sheets.dtype)
        return softmax(logits if learned is None else logits + learned, axis=1)

    def guess(self, posterior: Singles, evidence: Floats) -> tuple[Ints, Floats, Floats]:
        """The peak of each blurred posterior: its cell, unit vector and position on the page."""
        grid = self.grid
        widths = self.calibration.at(self.calibration.blur_km, evidence) / grid.cell_km
        steps = np.round(np.log(np.maximum(widths, _LEAST_WIDTH)) / np.log(_WIDTH_STEP))
        peak, single = np.empty(len(posterior), np.int64), posterior + np.float32(1e-12)
        # The median error is least where a disc of that radius holds the most mass.
        flat = self.calibration.flat_top
        scale = FLAT_TOP_WIDTH if flat else 1
        for step in np.unique(steps):
            rows = steps == step
            peak[rows] = grid.blur(single[rows], float(scale * _WIDTH_STEP**step), flat).argmax(
                axis=1
            )
        # The mass just around the peak places the guess more finely than a cell.
        near = grid.around(peak, _FINE_REACH)
        squares = ((grid.xy[near] - grid.xy[peak, None]) ** 2).sum(axis=2)
        pull = np.exp(-2 * squares / np.clip(widths, 1, _FINE_REACH)[:, None] ** 2)
        pull *= np.take_along_axis(single, near, axis=1) * (near >= 0)
        pull /= pull.sum(axis=1, keepdims=True)
        vectors, xy = (np.einsum("ij,ijk->ik", pull, p[near]) for p in (grid.vectors, grid.xy))
        return peak, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), xy

    def _ranks(self, posterior: Singles) -> Ints32:
        """Each cell's density, as the bits of its float, which sort as it does.

        The lowest bits give way to the cell's panel, so that sorted ranks still tell their areas.
        """
        ranks = (posterior / self._relative_areas[self.grid.panel]).view(np.int32)
        ranks &= ~_PANEL_BITS
        ranks |= self.grid.panel
        return ranks

    @cached_property
    def _relative_areas(self) -> Singles:
        return np.array([(p.cell_km / self.grid.cell_km) ** 2 for p in self.grid.panels], "f4")

    def mass_before(self, posterior: Singles, cell: Integers) -> Floats:
        """The posterior mass of the cells that a region would take before each `cell`."""
        ranks = self._ranks(posterior)
        higher = ranks > ranks[np.arange(len(cell)), cell, None]
        return np.asarray((posterior * higher).sum(axis=1), float)

    def covers(self, mass_before: Floats, evidence: Floats, cell: Integers) -> Bools:
        """Whether each speaker's 80% region holds that cell."""
        levels = self.calibration.levels(evidence)[np.arange(len(cell)), self.level_of[cell]]
        return np.asarray(mass_before <= levels)

    def region(self, posterior: Singles, evidence: Floats) -> Bools:
        """The densest cells, as far as it takes to hold 80% of each dialect region's speakers."""
        levels = self.calibration.levels(evidence).astype(np.float32)
        ranks = self._ranks(posterior)
        falling = np.sort(ranks, axis=1)[:, ::-1]
        edges, rows = np.empty(levels.shape, np.int32), np.arange(len(ranks))
        # Most regions are small, so most rows are settled by their first cells.
        for count in (*(n for n in _REGION_CELLS if n < len(self.grid)), len(self.grid)):
            first = falling[rows, :count]
            mass = first.view(np.float32) * self._relative_areas[first & _PANEL_BITS]
            running = mass.cumsum(axis=1)
            last = np.array(
                [running[i].searchsorted(levels[r], "right") for i, r in enumerate(rows)]
            )
            last = last.reshape(len(rows), levels.shape[1]).astype(np.int64)
            edges[rows] = falling[rows[:, None], last.clip(max=count - 1)]
            rows = rows[last.max(axis=1) == count]
        return np.asarray(ranks >= edges.take(self.level_of, axis=1))

    def replay(self, sheets: Floats, steps: int, pool: Bools | None = None) -> Ints:
        """For each sheet and question, at which step the adaptive order asks it, else `steps`.

        Questions that a sheet leaves blank are passed over.
        """
        questionnaire = self.surfaces.questionnaire
        unasked = questionnaire.per_question(sheets) > 0
        unasked &= True if pool is None else pool
        asked_at = np.full(unasked.shape, steps)
        for step in range(steps):
            rows = np.flatnonzero(unasked.any(axis=1))
            if not len(rows):
                break
            known = sheets[rows] * (asked_at[rows] < step).take(questionnaire.question_of, axis=1)
            gains = self.surfaces.information_gain(self.beliefs(known))
            best = np.where(unasked[rows], gains, -1).argmax(axis=1)
            asked_at[rows, best], unasked[rows, best] = step, False
        return asked_at
