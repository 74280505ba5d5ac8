"""Positions of texts, and the words that place them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.parameters import worded
from lect.core.results import Estimate, Result
from lect.io import Table
from lect.io.columns.cells import Categories
from lect.scale.uncertainty import is_noise
from lect.stats.evaluation import CHANCE
from lect.stats.intervals import Z95

_WORDS_SHOWN = 10
LEAST_TO_CORRELATE = 8


@dataclass(frozen=True, repr=False)
class Scaling(Result):
    """Arrays have a value per text, in the input's order; NaN where there is none."""

    table: Table
    titles: list[str]
    method: str
    rescale: str
    oriented: bool
    positions: Floats
    errors: Floats
    """The customary standard errors, which take every word as an independent draw."""
    robust_errors: Floats
    """Those that allow for words' coming in bursts. The intervals use them."""
    reliability: float | None
    """The correlation between positions from two random halves of the words."""
    given: Floats
    """The reference texts' scores."""
    left_out: Floats
    """For Wordscores, a reference text's raw position from the other reference texts."""
    words: pl.DataFrame
    """Each word's count and weight: Wordfish's slope, or its Wordscores score."""
    groups: Categories | None
    notes: list[str]

    def main_table(self) -> pl.DataFrame:
        """The input, with `position`, its interval and its standard errors added."""
        return self.table.adding(self.texts().select("low", "high", "robust_se", "position", "se"))

    def texts(self) -> pl.DataFrame:
        """Each text's name, position, standard error and 95% interval."""
        margins = Z95 * self.robust_errors
        frame = pl.DataFrame(
            {
                "text": self.titles,
                "position": self.positions,
                "se": self.errors,
                "robust_se": self.robust_errors,
                "low": self.positions - margins,
                "high": self.positions + margins,
            }
        )
        if not np.isnan(self.given).all():
            frame = frame.with_columns(score=self.given)
        if self.groups is not None:
            names = pl.Series([*self.groups.names, None], dtype=pl.String)
            frame = frame.with_columns(group=names.gather(self.groups.codes))
        return frame.fill_nan(None)

    def by_group(self) -> pl.DataFrame:
        """The mean position in each group."""
        if self.groups is None:
            return pl.DataFrame()
        placed = self.texts().drop_nulls(["group", "position"]).sort("position")
        return (
            placed.group_by("group")
            .agg(pl.col("position").mean(), texts=pl.len())
            .sort("position", "group")
        )

    def top_words(self, most: int = _WORDS_SHOWN) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The words that pull texts furthest down, and up: those both used and far from average."""
        weight, count = pl.col("weight"), pl.col("count")
        lean = weight - (weight * count).sum() / count.sum()
        ranked = self.words.with_columns(pull=lean * count.sqrt()).sort("pull", "word")
        down, up = ranked.filter(pl.col("pull") < 0), ranked.filter(pl.col("pull") > 0).reverse()
        return down.head(most).drop("pull"), up.head(most).drop("pull")

    def validity(self) -> Estimate | None:
        """The correlation of the given scores with positions that didn't use them."""
        blind = self.positions if self.method == "wordfish" else self.left_out
        both = ~np.isnan(blind + self.given)
        if both.sum() < LEAST_TO_CORRELATE or not (
            np.ptp(blind[both]) and np.ptp(self.given[both])
        ):
            return None
        value = float(np.corrcoef(blind[both], self.given[both])[0, 1])
        centre, margin = np.arctanh(value * (1 - 1e-12)), Z95 / np.sqrt(both.sum() - 3)
        return Estimate(value, float(np.tanh(centre - margin)), float(np.tanh(centre + margin)))

    @property
    def is_noise(self) -> bool:
        """Whether the positions neither follow the given scores nor hold from word to word."""
        placed, validity = ~np.isnan(self.positions), self.validity()
        if validity and (validity.low > 0 or self.method == "wordscores"):
            return validity.low <= 0
        placed &= np.isnan(self.given) | (self.method == "wordfish")
        return self.reliability is not None and is_noise(self.reliability, int(placed.sum()))

    def tables(self) -> dict[str, pl.DataFrame]:
        ranked = self.texts().drop_nulls("position").sort("position", "text")
        return {"": ranked.drop("se"), "Groups": self.by_group()}

    def to_dict(self) -> dict[str, Any]:
        down, up = self.top_words()
        return {
            "method": self.method,
            "words": self.words.height,
            "correlation": self.validity(),
            "split_half": self.reliability,
            "is_noise": self.is_noise,
            "positions": self.texts(),
            "groups": self.by_group(),
            "low_words": down,
            "high_words": up,
        }

    def summary(self) -> list[str]:
        placed = int((~np.isnan(self.positions)).sum())
        opening = f"{self.method.title()} placed {placed:,} texts by {self.words.height:,} words"
        if self.method == "wordfish":
            sentences = [f"{opening}, on a scale with mean 0 and standard deviation 1."]
            if not self.oriented:
                sentences.append(
                    worded("Its direction is arbitrary: choose one with <<low>> or <<high>>.")
                )
        else:
            sentences = [f"{opening} from {(~np.isnan(self.given)).sum():,} reference texts."]
            if self.rescale == "none":
                sentences.append(
                    worded("Raw positions bunch near the middle; <<rescale>> spreads them out.")
                )
        if self.is_noise:
            sentences.insert(
                0, f"{CHANCE} No one dimension stands out, so don't rely on the positions."
            )
        if self.reliability is not None:
            sentences.append(
                f"Two random halves of the words give positions that correlate at "
                f"{self.reliability:.2f}."
            )
        # On noise, leaving a reference text out pushes it away from its own score.
        if (validity := self.validity()) and not (self.is_noise and self.method != "wordfish"):
            blind = (
                "Positions" if self.method == "wordfish" else "Left out in turn, reference texts"
            )
            sentences.append(f"{blind} correlate with the given scores at {validity}.")
        for end, words in zip(("Low", "High"), self.top_words(), strict=True):
            if words.height:
                sentences.append(f"{end} end: {', '.join(words['word'])}.")
        return sentences
