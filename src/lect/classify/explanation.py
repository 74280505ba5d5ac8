"""The words behind a prediction, and the labelled texts most like it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.classify.examples import Examples
from lect.classify.methods.fitted import Fitted
from lect.core.results import Result
from lect.text.keys import KeyIndex
from lect.text.ngrams import occurrences
from lect.text.units import make_units

_WORDS_SHOWN = 10


@dataclass(frozen=True, repr=False)
class TextExplanation(Result):
    """A weight is how far a word moves the prediction away from its closest rival, in logits."""

    headline: str
    facts: dict[str, Any]
    pieces: list[tuple[str, float]]
    """The whole text in order, as tokens with their weights and the spaces between them."""
    examples: pl.DataFrame

    def main_table(self) -> pl.DataFrame:
        """Each word with its total weight, strongest first."""
        pieces = pl.DataFrame(self.pieces, {"word": pl.String, "weight": pl.Float64}, orient="row")
        words = pieces.filter(pl.col("weight") != 0).group_by("word").sum()
        return words.sort(-pl.col("weight").abs(), "word")

    def to_dict(self) -> dict[str, Any]:
        words, examples = self.main_table().to_dicts(), self.examples.to_dicts()
        return {**self.facts, "words": words, "examples": examples}

    def summary(self) -> list[str]:
        return [self.headline]

    def tables(self) -> dict[str, pl.DataFrame]:
        words, examples = self.main_table(), self.examples
        if examples.height:
            short = pl.col("text").str.replace_all(r"\s+", " ").str.slice(0, 200)
            examples = examples.with_columns(short)
        return {
            "Words for": words.filter(pl.col("weight") > 0).head(_WORDS_SHOWN),
            "Words against": words.filter(pl.col("weight") < 0).head(_WORDS_SHOWN // 2),
            "Nearest labelled texts": examples,
        }


def weighted_pieces(text: str, fitted: Fitted, label: int, rival: int) -> list[tuple[str, float]]:
    """Share each feature's contribution among the tokens that its occurrences cover."""
    featurizer, row = fitted.featurizer, fitted.featurizer.transform([text])
    contributions = fitted.scorer.contributions(row, label, rival)
    tokens, all_units = make_units([text], featurizer.options)
    # The last entry stands for every n-gram that the model doesn't know.
    index, amounts = KeyIndex(featurizer.vocabulary.keys[row.columns]), np.append(contributions, 0)
    weights = np.zeros(len(tokens.starts))
    for units in all_units:
        keys, first, lengths = occurrences(units)
        entries = index.find(keys)
        repeats = np.bincount(entries + 1)[entries + 1]
        # A space between tokens takes no share.
        visible = np.concatenate([[0], np.cumsum(units.starts >= 0)])
        covered = np.maximum(visible[first + lengths] - visible[first], 1)
        shares = amounts[entries] / repeats / covered
        per_unit = np.zeros(len(units.keys))
        for offset in range(units.sizes[1]):
            reached = lengths > offset
            per_unit += np.bincount(first[reached] + offset, shares[reached], len(per_unit))
        owner = np.searchsorted(tokens.starts, units.starts, "right") - 1
        weights += np.bincount(owner[owner >= 0], per_unit[owner >= 0], len(weights))
    if fitted.embedding is not None:
        from lect.classify.embeddings.occlusion import word_effects

        weights += word_effects(tokens, fitted.embedding, label, rival)
    pieces, done = [], 0
    spans = (part.tolist() for part in (tokens.starts, tokens.ends, weights))
    for start, end, weight in zip(*spans, strict=True):
        pieces += [(tokens.text[done:start], 0.0), (tokens.text[start:end], weight)]
        done = end
    return [piece for piece in [*pieces, (tokens.text[done:], 0.0)] if piece[0]]


def nearest_examples(
    examples: Examples | None, text: str, fitted: Fitted, labels: list[str], count: int
) -> pl.DataFrame:
    if examples is None or count < 1:
        return pl.DataFrame()
    if fitted.embedding is None:
        row = fitted.featurizer.transform([text])
        is_voter = getattr(fitted.scorer, "examples", None) is examples
        found = examples.nearest(fitted.scorer.query(row) if is_voter else row, count)
    else:
        from lect.classify.embeddings.scorers import nearest

        embed = fitted.embedding.embedder.embed
        voters = embed(examples.texts) if examples.vectors is None else examples.vectors
        found = nearest(embed([text], cached=False), voters, count)
    targets, labels = examples.targets[found.rows].tolist(), examples.names or labels
    frame = {
        "label": [labels[target] for target in targets] if labels else targets,
        "distance": found.distances,
        "text": pl.Series([examples.texts[at] for at in found.rows], dtype=pl.String),
    }
    return pl.DataFrame(frame).sort("distance", "text").head(count)
