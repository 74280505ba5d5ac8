"""What became of a survey's rows and columns, and what was learned from them."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from lect.core.errors import counted, listed
from lect.core.results import Result
from lect.dialect.evaluation import km
from lect.dialect.fitted import FittedDialect
from lect.stats.evaluation import says_noise


@dataclass(frozen=True, repr=False)
class TrainingSummary(Result):
    fitted: FittedDialect
    respondents: int
    set_aside: dict[str, int]
    other_columns: dict[str, str]
    source: str
    unresolved: dict[str, int] = field(default_factory=dict)
    """Places as respondents typed them. Like `ambiguous`, they are not saved with the model."""
    ambiguous: dict[str, int] = field(default_factory=dict)
    areas: dict[str, int] = field(default_factory=dict)

    def main_table(self) -> pl.DataFrame:
        """The scores on held-out respondents."""
        return pl.DataFrame(
            {
                "questions": "all" if score.asked is None else f"{score.asked}, adaptive",
                "median_km": score.median_km.value,
                "low": score.median_km.low,
                "high": score.median_km.high,
                "mean_km": score.mean_km.value,
                "coverage_80": score.coverage_80.value,
            }
            for score in self.fitted.scores
        )

    def unlocated(self) -> pl.DataFrame:
        tallies = {
            "not known": self.unresolved,
            "ambiguous": self.ambiguous,
            "too wide": self.areas,
        }
        rows = [(*entry, problem) for problem, tally in tallies.items() for entry in tally.items()]
        return pl.DataFrame(rows, ["place", "rows", "problem"], orient="row")

    def tables(self) -> dict[str, pl.DataFrame]:
        return {
            "On held-out respondents, with the median's 95% interval": self.main_table(),
            "Places that could not be resolved": self.unlocated(),
        }

    def to_dict(self) -> dict[str, Any]:
        fitted = self.fitted
        return {
            **fitted.evaluation().to_dict(),
            "held_out": fitted.scores[-1].respondents,
            "respondents": self.respondents,
            "quizzes": [score.evaluation() for score in fitted.scores[:-1]],
            "set_aside": self.set_aside,
            "unresolved": self.unresolved,
            "ambiguous": self.ambiguous,
            "areas": self.areas,
            "questions": [question.id for question in fitted.locator.surfaces.questionnaire],
            "other_columns": self.other_columns,
            **asdict(fitted.search.best),
            "log_loss": fitted.search.loss,
            "baseline_log_loss": fitted.search.baseline,
            "network": fitted.locator.network is not None,
            "traits": {e.trait.name: {"used": e.used, "gain": e.gain} for e in fitted.effects},
            "cells": len(fitted.locator.grid),
            "cell_km": fitted.locator.grid.cell_km,
            "source": self.source,
        }

    def summary(self) -> list[str]:
        lines = [*self.about_data(), *self.about_method(), *self.fitted.evaluation().summary()]
        return sorted(lines, key=says_noise, reverse=True)

    def about_data(self) -> list[str]:
        ids = [question.id for question in self.fitted.locator.surfaces.questionnaire]
        lines = [f"Data: {self.source}"] if self.source else []
        lines.append(
            f"{self.respondents:,} respondents and {counted(len(ids), 'question')}: "
            f"{listed(ids, 6)}."
        )
        grid = self.fitted.locator.grid
        densest = int(self.fitted.locator.surfaces.density.argmax())
        lines.append(
            f"They are densest near {grid.places[densest]} "
            f"(latitude {grid.lat[densest]:.1f}, longitude {grid.lon[densest]:.1f})."
        )
        if self.set_aside:
            reasons = "; ".join(f"{reason}: {n:,}" for reason, n in self.set_aside.items())
            lines.append(f"Rows set aside: {reasons}.")
        roles = (
            f"{listed([n for n, r in self.other_columns.items() if r == role], 12)} ({role})"
            for role in Counter(self.other_columns.values())
        )
        return [*lines, f"Not taken for questions: {'; '.join(roles)}."]

    def about_method(self) -> list[str]:
        search = self.fitted.search
        best, helps = search.best, self.fitted.locator.network is not None
        lines = [
            f"Smoothing: k = {best.k:,}, sigma = {km(best.sigma_km)}, alpha = {best.alpha:g}, at a "
            f"leave-one-out log loss of {search.loss:.3f} (overall shares: {search.baseline:.3f}).",
            f"The locator uses the surfaces{' and a network' if helps else ' alone'}.",
        ]
        for effect in self.fitted.effects:
            verdict = "adjusts the prediction" if effect.used else "shows no clear gain"
            lines.append(
                f"{effect.trait.name.capitalize()} ({', '.join(effect.trait.groups)}) {verdict}."
            )
        return lines
