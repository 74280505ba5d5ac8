"""What a next-word model holds, and how it did on held-out lines."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from lect.core.results import Estimate, Result
from lect.nextword.evaluation import TypingScores


@dataclass(frozen=True, repr=False)
class Description(Result):
    """A model that was imported, or has no corpus, has no facts of training."""

    method: str
    ngrams: list[int]
    """How many are kept, by order."""
    model_mb: float
    lines: int | None = None
    tokens: int | None = None
    distinct_ngrams: int | None = None
    least_counts: list[int] | None = None
    """By order from 2, how often an n-gram had to occur to be kept."""
    least_word_count: int | None = None
    weights: dict[str, float] | None = None
    """Each part's mean weight in the mixture."""
    held_out: dict[str, Any] | None = None
    pretrained: dict[str, Any] | None = None
    """The language model's name, revision and hash."""
    pretrained_weight: float | None = None
    """Its mean weight, if there was enough text to fit one. The other parts share the rest."""

    @property
    def holds(self) -> str:
        """What the model gives away of its training text."""
        if self.least_counts is None and self.pretrained:
            return "It holds a list of English words, and no text."
        if self.least_counts is None:
            return "It holds the words and phrases of the ARPA file."
        phrases = f"It holds phrases of up to {len(self.ngrams)} tokens from its text"
        private = "E-mail addresses, URLs and long numbers are left out."
        if min(self.least_counts) == 1:
            return f"{phrases}, even those seen once, so passages can be pieced together. {private}"
        least = self.least_word_count or 1
        words = f"words seen at least {least} times" if least > 1 else "words even if seen once"
        return (
            f"{phrases}, each seen at least {min(self.least_counts)} times, and {words}. {private}"
        )

    def estimate(self, name: str) -> Estimate:
        assert self.held_out is not None
        return Estimate(**self.held_out[name])

    @property
    def warnings(self) -> list[str]:
        return TypingScores.restore(self.held_out).warnings if self.held_out else []

    def _pretrained_lines(self) -> list[str]:
        if self.pretrained is None:
            return []
        weight = self.pretrained_weight
        weighed = "its default weight" if weight is None else f"a mean weight of {weight:.0%}"
        return [
            f"It mixes in the language model {self.pretrained['name']}, at {weighed}. The file "
            "names that model and doesn't hold it."
        ]

    def main_table(self) -> pl.DataFrame:
        columns: dict[str, Any] = {"order": range(1, len(self.ngrams) + 1), "n-grams": self.ngrams}
        if self.least_counts is not None:
            columns["least count"] = [None, *self.least_counts]
        return pl.DataFrame(columns)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "next-word",
            **vars(self),
            "holds": self.holds,
            "is_noise": bool(self.warnings),
            "warnings": self.warnings,
        }

    def summary(self) -> list[str]:
        model = f"next-word model of order {len(self.ngrams)} and {self.model_mb:.1f} MB"
        if self.lines is None and self.pretrained:
            opening = f"A next-word model of {self.ngrams[0]:,} English words, without a corpus."
            return [opening, *self._pretrained_lines(), self.holds]
        if self.lines is None:
            return [f"A {model}, from an ARPA file.", self.holds]
        name = (
            self.method.title()
            if "kneser" in self.method
            else self.method.title().replace("-", " ")
        )
        lines = [f"A {name} {model}, from {self.tokens:,} tokens on {self.lines:,} lines."]
        if self.held_out is None:
            lines.append("There was too little text to hold any out, so it has no score.")
        else:
            lines.append(
                f"Of {self.held_out['words']:,} held-out words, {self.estimate('top3'):.1%} were "
                "among its three suggestions. The three commonest words get "
                f"{self.estimate('baseline_top3').value:.1%}."
            )
        if self.weights:
            shares = ", ".join(f"{part} {weight:.0%}" for part, weight in self.weights.items())
            lines.append(f"Mean weights in the mixture: {shares}.")
        return [*self.warnings, *lines, *self._pretrained_lines(), self.holds]
