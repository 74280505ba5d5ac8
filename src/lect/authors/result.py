"""The verdicts of an attribution, their evidence and their accuracy on the known texts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from typing import Any

import numpy as np
import polars as pl

from lect.authors.delta import MEASURES, RULES, Styles
from lect.authors.fit import FitTest
from lect.core.arrays import Bools, Floats, Ints
from lect.core.errors import LectError
from lect.core.estimator import DEFAULT_SEED
from lect.core.results import Estimate, Result, with_intervals
from lect.io import Table
from lect.runtime.parallel import map_threads, spans
from lect.stats.evaluation import CHANCE
from lect.stats.metrics import ClusterBootstrap

NONE_OF_THESE = "none of these"
TOO_SHORT = "too short"
METHOD_NAMES = {
    ("cosine", "centroid"): "Cosine Delta by centroid",
    ("cosine", "nearest"): "Cosine Delta by nearest text",
    ("burrows", "centroid"): "Burrows's Delta by centroid",
    ("burrows", "nearest"): "Burrows's Delta by nearest text",
}
_DECIDING_WORDS = 5


@dataclass(frozen=True, repr=False)
class Attribution(Result):
    """A verdict on every text. A known text's is reached as if its author were unknown."""

    table: Table
    titles: list[str]
    places: Ints
    """For each row of the table, its place among the distinct texts; -1 if it has no words."""
    authors: list[str]
    words: list[str]
    lengths: Floats
    too_short: Bools
    styles: Styles
    sizes: Ints
    method: tuple[str, str]
    choices: Ints
    """Distinct texts by measures by rules by sizes: the nearest author."""
    distances: Floats
    """Distinct texts by authors."""
    test: FitTest
    none_below: float
    notes: list[str]

    @cached_property
    def ranking(self) -> Ints:
        """For each distinct text, its nearest author and the next."""
        return np.argsort(self.distances, axis=1, kind="stable")[:, :2]

    @cached_property
    def testable(self) -> Bools:
        """The known texts whose author has another work."""
        styles = self.styles
        return np.asarray(np.append(styles.texts_by, 0)[styles.authors] > styles.parts)

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """The columns that are added to the table."""
        winners, rivals = self.ranking.T
        fit, names = self.test.p_values(winners), pl.Series(self.authors, dtype=pl.String)
        lead = np.take_along_axis(self.distances, self.ranking, axis=1)
        distinct = pl.DataFrame(
            {
                "predicted": names.gather(winners).set(
                    pl.Series(fit < self.none_below), NONE_OF_THESE
                ),
                "nearest": names.gather(winners),
                "runner_up": names.gather(rivals),
                "distance": lead[:, 0].round(4),
                "margin": (lead[:, 1] - lead[:, 0]).round(4),
                "steadiness": (winners == self.choices.T).mean(axis=(0, 1, 2)).round(4),
                "fit": pl.Series(fit.round(6)).fill_nan(None),
                "deciding_words": list(
                    chain(*map_threads(self._deciding_words, spans(len(fit), 32)))
                ),
            }
        )
        short = pl.Series(self.too_short)
        distinct = distinct.with_columns(
            distinct["predicted"].set(short & bool(self.none_below), TOO_SHORT),
            *(distinct[name].set(short, None) for name in ("steadiness", "fit", "deciding_words")),
        )
        judged = np.append(self.testable | (self.styles.authors < 0), False)[self.places]
        return distinct.select(
            pl.all().gather(pl.Series(self.places).set(pl.Series(~judged), None))
        )

    @cached_property
    def _scores(self) -> dict[str, Estimate]:
        truth, right = self.styles.authors[self.testable], self._right()[self.testable]
        # Each text is also in the others' centroids, which matters as far as verdicts are luck.
        luck = min(2 * (1 - right.mean()) / (1 - 1 / len(self.authors)), 1)
        works = self.styles.works[self.testable].astype(np.uint64)
        resampler = ClusterBootstrap(works, DEFAULT_SEED, training_variance=luck)
        drawn = resampler.class_metrics(truth, self.ranking[self.testable, 0], len(self.authors))
        return {n: resampler.share(drawn[n], len(truth)) for n in ("accuracy", "balanced_accuracy")}

    @property
    def accuracy(self) -> Estimate:
        """The share of known texts that are nearest their own author when left out."""
        return self._scores["accuracy"]

    @property
    def is_noise(self) -> bool:
        """Whether the authors' texts are recognised no more often than guessing would."""
        tested = np.unique(self.styles.authors[self.testable])
        return self._scores["balanced_accuracy"].low <= 1 / len(tested)

    @property
    def baseline(self) -> float:
        """The accuracy of always naming the most prolific author."""
        return float(np.bincount(self.styles.authors[self.testable]).max() / self.testable.sum())

    def rejections(self) -> tuple[int, int]:
        """How many known texts get "none of these": as they are, and with their author withheld."""
        winners, rivals = self.ranking.T
        others = np.where(winners == self.styles.authors, rivals, winners)
        rejected = [self.test.p_values(to) < self.none_below for to in (winners, others)]
        judged = self.testable & ~self.too_short
        return int(rejected[0][judged].sum()), int(rejected[1][judged].sum())

    def accuracy_by_setting(self) -> pl.DataFrame:
        """Leave-one-out accuracy for each measure, rule and vocabulary size."""
        right = (self.styles.authors == self.choices.T).T[self.testable].mean(axis=0)
        settings = product(MEASURES, RULES, self.sizes.tolist())
        frame = pl.DataFrame(list(settings), ["measure", "rule", "words"], orient="row")
        return frame.with_columns(accuracy=right.ravel())

    def by_author(self) -> pl.DataFrame:
        own, count = self.styles.authors, len(self.authors)
        right = np.bincount(own[self._right()], minlength=count)
        given = self.unknown()["predicted"].to_list()
        return pl.DataFrame(
            {
                "author": self.authors,
                "known": self.styles.texts_by,
                "right when left out": pl.Series(right).set(
                    pl.Series(np.bincount(own[self.testable], minlength=count) == 0), None
                ),
                "attributed": [given.count(author) for author in self.authors],
            }
        )

    def unknown(self) -> pl.DataFrame:
        """The verdicts on the texts with no author. `row` counts from 0."""
        wanted = np.append(self.styles.authors < 0, False)[self.places]
        titled = self.verdicts.select(pl.Series("text", self.titles), pl.all())
        return titled.with_row_index("row").filter(wanted)

    def explain(self, row: int, words: int = 15) -> pl.DataFrame:
        """The words that most favour a row's nearest author over the next, with rates per 1,000
        words. `pull` is a word's part in the lead by cosine Delta. Rows count from 0."""
        if not 0 <= row < len(self.places) or self.places[row] < 0:
            raise LectError(f"There is no row {row} with words. Rows count from 0.")
        place = self.places[row]
        [pulls], [rates] = self.styles.pulls(place[None], self.ranking[[place]], self.sizes)
        top = np.argsort(-pulls, kind="stable")[:words]
        names = [f"in {self.authors[author]}" for author in self.ranking[place]]
        return pl.DataFrame(
            {
                "word": [self.words[word] for word in top],
                "in this text": 1000 * self.styles.rates[place, top],
                **dict(zip(names, 1000 * rates[:, top], strict=True)),
                "pull": pulls[top],
            }
        )

    def main_table(self) -> pl.DataFrame:
        """The input, with the verdicts added."""
        return self.table.adding(self.verdicts)

    def tables(self) -> dict[str, pl.DataFrame]:
        shown = self.unknown().select("text", "predicted", "steadiness", "fit", "deciding_words")
        return {"Texts of unknown authorship": shown, "Authors": self.by_author()}

    def to_dict(self) -> dict[str, Any]:
        rejected, withheld = self.rejections()
        return {
            "measure": self.method[0],
            "rule": self.method[1],
            "sizes": self.sizes,
            "tested": int(self.testable.sum()),
            "correct": int(self._right().sum()),
            **with_intervals({"accuracy": self.accuracy}),
            "baseline": self.baseline,
            "is_noise": self.is_noise,
            "none_of_these": {"known": rejected, "with_author_withheld": withheld},
            "authors": self.by_author().rename({"right when left out": "correct"}),
            "settings": self.accuracy_by_setting(),
            "verdicts": self.unknown(),
        }

    def summary(self) -> list[str]:
        tested, (rejected, withheld) = int(self.testable.sum()), self.rejections()
        span = " to ".join(f"{size:,}" for size in sorted({self.sizes[0], self.sizes[-1]}))
        how = "a work at a time" if self.styles.parts.max() > 1 else "in turn"
        sentences = [
            f"{METHOD_NAMES[self.method]}, on the {span} commonest words.",
            f"Left out {how}, {self._right().sum():,} of {tested:,} known texts are nearest "
            f"their own author: {self.accuracy}.",
            f"Always naming the most prolific author scores {self.baseline:.3f}.",
        ]
        if self.is_noise:
            sentences.insert(
                0,
                f"{CHANCE} Known texts go to their own author no more often than guessing "
                "would have it, so don't rely on the verdicts.",
            )
        if self.none_below and self.test.freedom > 0:
            sentences.append(
                f"The answer is '{NONE_OF_THESE}' for {rejected:,} of them, and for {withheld:,} "
                "when their own author is withheld."
            )
        if self.unknown().is_empty():
            sentences.append("No text has a blank label, so there is none to attribute.")
        return sentences

    def _right(self) -> Bools:
        return np.asarray(self.ranking[:, 0] == self.styles.authors)

    def _deciding_words(self, span: tuple[int, int]) -> list[str]:
        """Each with + if the nearest author uses it more than the next, or else with −."""
        places = np.arange(*span)
        pulls, rates = self.styles.pulls(places, self.ranking[places], self.sizes)
        tops = np.argsort(-pulls, kind="stable")[:, :_DECIDING_WORDS].tolist()
        return [
            ", ".join(self.words[word] + "−+"[int(more[word])] for word in top if pull[word] > 0)
            for top, pull, more in zip(tops, pulls, rates[:, 0] > rates[:, 1], strict=True)
        ]
