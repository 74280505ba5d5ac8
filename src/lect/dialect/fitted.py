"""Everything that training learns, and its stored form."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bytes, Floats
from lect.dialect.evaluation import LocationScore
from lect.dialect.locate.locator import PRIORS, Calibration, Locator
from lect.dialect.locate.network import Network
from lect.dialect.ranking import Ranking
from lect.dialect.surfaces.area_cells import AreaCells
from lect.dialect.surfaces.legend import LegendEntry, legends
from lect.dialect.surfaces.regions import DialectRegions
from lect.dialect.surfaces.settings import SmoothingSearch
from lect.dialect.surfaces.shares import Surfaces
from lect.dialect.surfaces.zones import Zones
from lect.dialect.survey.questions import Question, Questionnaire
from lect.dialect.survey.traits import Effect, Trait
from lect.geo.grid import Grid
from lect.io.storage.modelfile import ModelFile
from lect.stats.evaluation import NO_BETTER, Evaluation

LEAST_OPACITY = 0.12
NO_DATA_BELOW = 0.3
"""Where the opacity is lower, shares are little more than the overall ones."""


@dataclass(frozen=True)
class FittedDialect:
    locator: Locator
    counts: Floats
    """How many respondents gave each answer."""
    support: Bytes
    """By question and cell, how much of the estimate rests on respondents nearby, from 0 to 255."""
    search: SmoothingSearch
    effects: list[Effect]
    regions: DialectRegions
    ranking: Ranking
    scores: list[LocationScore]
    error_km: Floats
    """The typical error for held-out respondents around each cell."""
    is_noise: bool
    """Whether places fail to predict held-out answers."""
    areas: AreaCells | None = None
    """The cells of each state or polygon, if those were the survey's places."""

    def opacity(self, position: int | None = None) -> Floats:
        """By cell, 1 where a question has respondents enough; by default, on average."""
        support = self.support.mean(axis=0) if position is None else self.support[position]
        return np.asarray(np.clip(LEAST_OPACITY + 1.5 * support / 255, 0, 1))

    @cached_property
    def legends(self) -> list[list[LegendEntry]]:
        opacity = np.array([self.opacity(position) for position in range(len(self.support))])
        return legends(self.locator.surfaces, self.counts, opacity)

    def evaluation(self, source: str = "") -> Evaluation:
        whole = self.scores[-1]
        warnings = []
        if self.is_noise:
            warnings.append(
                f"{NO_BETTER} The answers show no relation to place, so any pattern on the maps "
                "is chance, and so are the dialect regions and the quiz's guesses."
            )
        elif not whole.beats_baseline:
            warnings.append(
                "The answers vary by place, but people are not placed clearly better than by one "
                "guess for everybody."
            )
        return replace(whole.evaluation(source), warnings=warnings)

    def store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        locator, search = self.locator, self.search
        surfaces = locator.surfaces
        panels, arrays = locator.grid.store()
        arrays |= {
            "log_shares": surfaces.log_shares,
            "density": surfaces.density,
            "information": locator.information,
            "counts": self.counts,
            "support": self.support,
            "error_km": self.error_km,
            "regions": self.regions.of_cell,
        }
        arrays |= _arrays_of("zones", surfaces.zones) | _arrays_of(
            "calibration", locator.calibration
        )
        arrays |= _arrays_of("search", search) | _arrays_of("ranking", self.ranking)
        arrays |= _arrays_of("network", locator.network) if locator.network else {}
        arrays |= {f"tilt.{index}": effect.tilt for index, effect in enumerate(self.effects)}
        arrays |= _arrays_of("areas", self.areas) if self.areas else {}
        metadata = {
            "panels": panels,
            "prior": locator.prior,
            "is_noise": self.is_noise,
            "named_for_cities": True,
            "flat_top": locator.calibration.flat_top,
            "questions": [
                {**asdict(question), "variants": sorted(question.variants.items())}
                for question in surfaces.questionnaire
            ],
            "search": {
                "baseline": search.baseline,
                "respondents": search.respondents,
                "narrowed": search.narrowed,
            },
            "traits": [{"trait": e.trait, "gain": e.gain, "used": e.used} for e in self.effects],
            "regions": self.regions.names,
            "scores": [score.store() for score in self.scores],
        }
        return metadata, arrays

    @classmethod
    def restore(cls, stored: ModelFile) -> "FittedDialect":
        metadata = stored.metadata
        grid = Grid.restore(metadata["panels"], stored)
        grid = grid if metadata.get("named_for_cities") else grid.with_suburbs_renamed()
        questionnaire = Questionnaire([_question(entry, stored) for entry in metadata["questions"]])
        cells, questions, answers = len(grid), len(questionnaire), len(questionnaire.question_of)
        stored.require(questions and metadata["prior"] in PRIORS, "its settings are wrong")

        def floats(name: str, *shape: int | None) -> Floats:
            return stored.array(name, np.float64, shape)

        centres = floats("zones.centres", None, 3)
        around = stored.array("zones.around", np.int32, (cells, None), below=len(centres))
        zones = Zones(centres, around, floats("zones.pull", *around.shape))
        log_shares = stored.array("log_shares", np.float32, (answers, cells))
        surfaces = Surfaces(questionnaire, zones, floats("density", cells), log_shares)
        network = None
        if "network.bias" in stored.arrays:
            bias = stored.array("network.bias", np.float32)
            into = stored.array("network.into", np.float32, (answers, len(bias)))
            out = stored.array("network.out", np.float32, (len(bias), len(zones)))
            network = Network(into, bias, out)
        knots = len(floats("calibration.evidence", None))
        names = [str(name) for name in metadata["regions"]]
        dialect_of = stored.array("regions", np.int32, (cells,), below=len(names))
        rows = (None,) * (stored.arrays["calibration.level"].ndim == 2)
        level = floats("calibration.level", *rows, knots).reshape(-1, knots)
        stored.require(len(level) in (1, len(names)), "its calibration doesn't fit its regions")
        by_knot = ("evidence", "surfaces", "network", "blur_km")
        settings = Calibration(
            level=level,
            flat_top=bool(metadata.get("flat_top")),
            **{n: floats(f"calibration.{n}", knots) for n in by_knot},
        )
        effects = []
        for index, entry in enumerate(metadata["traits"]):
            trait = Trait(**entry["trait"])
            stored.require(
                trait.cuts is None or len(trait.cuts) < len(trait.groups), "a trait is off"
            )
            tilt = floats(f"tilt.{index}", len(trait.groups), answers)
            effects.append(Effect(trait, tilt, float(entry["gain"]), bool(entry["used"])))
        tilts = tuple(effect.tilt if effect.used else None for effect in effects)
        information = floats("information", questions)

        ks = stored.array("search.ks", np.int64)
        sigmas, alphas = floats("search.sigmas", None), floats("search.alphas", None)
        losses = floats("search.losses", len(ks), len(sigmas), len(alphas))
        order = stored.array("ranking.order", np.int64, (questions,), below=questions)
        curve = floats("ranking.gains", questions), floats("ranking.errors", questions)
        areas = None
        if "areas.centres" in stored.arrays:
            spots = floats("areas.centres", None, 3)
            unit = stored.array("areas.of_cell", np.int64, (cells,))
            stored.require(-1 <= unit.min() <= unit.max() < len(spots), "its areas are off")
            areas = AreaCells(grid, spots, unit)
        return cls(
            Locator(
                grid, surfaces, information, metadata["prior"], network, settings, tilts, dialect_of
            ),
            floats("counts", answers),
            stored.array("support", np.uint8, (questions, cells)),
            SmoothingSearch(ks, sigmas, alphas, losses, **metadata["search"]),
            effects,
            DialectRegions(dialect_of, names),
            Ranking(questionnaire, order, *curve, questions),
            [LocationScore.restore(entry) for entry in metadata["scores"]],
            floats("error_km", cells),
            bool(metadata.get("is_noise")),
            areas,
        )


def _arrays_of(prefix: str, holder: Any) -> dict[str, NDArray[Any]]:
    values = {field.name: getattr(holder, field.name) for field in fields(holder)}
    return {f"{prefix}.{name}": v for name, v in values.items() if isinstance(v, np.ndarray)}


def _question(entry: dict[str, Any], stored: ModelFile) -> Question:
    question = Question(**{**entry, "variants": dict(entry["variants"])})
    texts = [question.id, question.text, *question.answers, *question.codes]
    size = len(question.answers)
    whole = size == len(question.codes) > 0 and all(isinstance(text, str) for text in texts)
    stored.require(
        whole and set(question.variants.values()) <= set(range(size)), "a question is off"
    )
    return question
