"""The contexts, counts and parts of the mixture behind some suggestions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.errors import quoted
from lect.core.results import Result
from lect.nextword.components import mixture
from lect.nextword.ngrams.vocabulary import BREAK, UNKNOWN
from lect.nextword.predictor import PART_NAMES, MixturePredictor
from lect.nextword.profile import personal
from lect.nextword.search import first_from
from lect.nextword.suggestions import Suggestions

_CONTEXT_NAMES = {BREAK: "(line start)", UNKNOWN: "(rare word)"}
_COUNTS = {"word": pl.String, "context": pl.String, "count": pl.Int64, "context_count": pl.Int64}


@dataclass(frozen=True, repr=False)
class SuggestionExplanation(Result):
    typed: str
    corrected: bool
    suggestions: pl.DataFrame
    """Each word, its score, and the share of that score which each part gave."""
    counts: pl.DataFrame
    """How often the training text has each word after each context that the model kept."""

    def main_table(self) -> pl.DataFrame:
        return self.suggestions

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def summary(self) -> list[str]:
        typed = quoted(self.typed)
        if self.suggestions.is_empty():
            return [f"No word to suggest starts with {typed}, or nearly does."]
        if self.corrected:
            return [f"No word starts with {typed}. These are one key away."]
        return [
            f"The likeliest words that start with {typed}."
            if self.typed
            else "The likeliest next words."
        ]

    def tables(self) -> dict[str, pl.DataFrame]:
        return {
            "Scores, and each part's share of them": self.suggestions,
            "Counts in the training text": self.counts,
        }


def explain(predictor: MixturePredictor, found: Suggestions) -> SuggestionExplanation:
    situation, evidence = found.situation, found.evidence
    names = [*PART_NAMES, *personal.PART_NAMES]
    amounts = np.zeros((len(found.words), len(names)))
    for row, number in zip(amounts, found.numbers, strict=True):
        parts = situation.weights * predictor.parts(situation, number)
        row[: len(parts)] = parts
        if evidence is not None:
            row *= evidence.weights[0]
            row[len(parts) :] = evidence.weights[1:] * mixture.shares_of(number, *evidence.recalled)
    shares = {
        name: (column / found.scores).round(3)
        for name, column in zip(names, amounts.T, strict=True)
        if column.any()
    }
    words = pl.Series(found.words, dtype=pl.String)
    suggestions = pl.DataFrame({"word": words, "score": found.scores, **shares})
    return SuggestionExplanation(
        found.cursor.typed, found.corrected, suggestions, _counts(predictor, found)
    )


def _counts(predictor: MixturePredictor, found: Suggestions) -> pl.DataFrame:
    index, history, rows = predictor.index, found.cursor.history.tolist(), []
    tokens = int(index.counts(np.arange(len(predictor.vocabulary))).sum())
    for word, number in zip(found.words, found.numbers, strict=True):
        for start, stop, _, length, context in found.situation.runs.tolist():
            entry = first_from(index.words, start, stop, number)
            if entry < stop and index.words[entry] == number:
                before = history[len(history) - length :]
                names = [_CONTEXT_NAMES.get(at, predictor.vocabulary.words[at]) for at in before]
                count, total = index.counts(np.array([entry, max(context, 0)])).tolist()
                total = total if length else tokens
                rows.append((word, " ".join(names) or "(anywhere)", count or None, total or None))
    return pl.DataFrame(rows, _COUNTS, orient="row")
