"""The contexts, counts and parts of the mixture behind some suggestions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.errors import quoted
from lect.core.results import Result
from lect.nextword.components import mixture
from lect.nextword.ngrams.vocabulary import BREAK, UNKNOWN
from lect.nextword.predictor import PART_NAMES
from lect.nextword.profile import personal
from lect.nextword.search import first_from
from lect.nextword.suggestions.completions import Suggestion
from lect.nextword.suggestions.query import Query
from lect.nextword.suggestions.ranking import RankedWords

_CONTEXT_NAMES = {BREAK: "(line start)", UNKNOWN: "(rare word)"}
_COUNTS = {"word": pl.String, "context": pl.String, "count": pl.Int64, "context_count": pl.Int64}


@dataclass(frozen=True, repr=False)
class SuggestionExplanation(Result):
    typed: str
    corrected: bool
    """Whether any suggestion corrects what was typed."""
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
        if self.suggestions.is_empty() and not self.typed:
            return ["No word is offered here."]
        if self.suggestions.is_empty():
            return [f"No word to suggest starts with {typed}, or nearly does."]
        if self.corrected:
            return [f"The likeliest words that start with {typed}, or that it may be a slip for."]
        return [
            f"The likeliest words that start with {typed}."
            if self.typed
            else "The likeliest next words."
        ]

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {"Scores, and each part's share of them": self.suggestions}
        if self.counts["count"].is_not_null().any():
            tables["Counts in the training text"] = self.counts
        return tables


def explain(ranking: RankedWords, offered: list[tuple[str, Suggestion]]) -> SuggestionExplanation:
    """`offered` are the words as `suggest` gives them: from the ranking, or a writer's entries."""
    query, by_word = ranking.query, {found.word: found for found in ranking.candidates}
    situation, evidence = query.situation, query.evidence
    names = [*PART_NAMES, *personal.PART_NAMES, "pretrained model", "elision", "as typed"]
    names.append("your entries")
    shares, scores, numbered = np.zeros((len(offered), len(names))), [], []
    for row, (word, suggestion) in zip(shares, offered, strict=True):
        found = by_word.get(suggestion.text) if suggestion.kind != "entry" else None
        scores.append(suggestion.probability if found is None else found.score)
        if found is None or found.number < 0:
            row[names.index("your entries" if found is None else found.source)] = 1
        else:
            numbered.append((word, found.number))
            parts = situation.weights * query.predictor.parts(situation, found.number)
            row[: len(parts)] = query.model_weight * parts
            if evidence is not None:
                own = evidence.weights[1:] * mixture.shares_of(found.number, *evidence.recalled)
                row[len(parts) : len(parts) + len(own)] = own
        pretrained = found.pretrained_share if found else 0.0
        row *= (1 - pretrained) / row.sum()
        row[names.index("pretrained model")] = pretrained
    frame = pl.DataFrame(
        {
            "word": pl.Series([word for word, _ in offered], dtype=pl.String),
            "score": pl.Series(scores, dtype=pl.Float64),
            **{
                n: column.round(3)
                for n, column in zip(names, shares.T, strict=True)
                if column.any()
            },
        }
    )
    corrected = any(suggestion.kind == "correction" for _, suggestion in offered)
    return SuggestionExplanation(query.cursor.typed, corrected, frame, _counts(query, numbered))


def _counts(query: Query, numbered: list[tuple[str, int]]) -> pl.DataFrame:
    predictor, history, rows = query.predictor, query.cursor.history.tolist(), []
    index = predictor.index
    tokens = int(index.counts(np.arange(len(predictor.vocabulary))).sum())
    for word, number in numbered:
        for start, stop, _, length, context in query.situation.runs.tolist():
            entry = first_from(index.words, start, stop, number)
            if entry < stop and index.words[entry] == number:
                before = history[len(history) - length :]
                names = [_CONTEXT_NAMES.get(at, predictor.vocabulary.words[at]) for at in before]
                count, total = index.counts(np.array([entry, max(context, 0)])).tolist()
                total = total if length else tokens
                rows.append((word, " ".join(names) or "(anywhere)", count or None, total or None))
    return pl.DataFrame(rows, _COUNTS, orient="row")
