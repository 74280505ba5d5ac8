"""How much each word moves an embedding's score, by leaving it out."""

import numpy as np

from lect.classify.embeddings.scorers import EmbeddingScorer
from lect.core.arrays import Floats
from lect.runtime.parallel import spans
from lect.text.tokens import Tokens

_PASSAGE = 40
_MOST_TOKENS_EMBEDDED = 4000


def word_effects(tokens: Tokens, scorer: EmbeddingScorer, label: int, rival: int) -> Floats:
    """For each token, what `label` loses to `rival` without it.

    A long text is taken a passage at a time, and its words in runs, so that time stays linear.
    """
    count, text = len(tokens.starts), tokens.text
    effects = np.zeros(count)
    if not count or scorer.embedder.identity is None:
        return effects
    runs = int(np.clip(_MOST_TOKENS_EMBEDDED // count, 2, _PASSAGE))
    versions: list[str] = []
    places = []
    for first, last in spans(count, -(-count // -(-count // _PASSAGE))):
        start, end, whole = tokens.starts[first], tokens.ends[last - 1], len(versions)
        versions.append(text[start:end])
        for a, b in spans(last - first, -(-(last - first) // runs)):
            places.append(
                (
                    slice(first + a, first + b),
                    whole,
                    len(versions),
                    (last - first) / count / (b - a),
                )
            )
            versions.append(
                f"{text[start : tokens.starts[first + a]]} {text[tokens.ends[first + b - 1] : end]}"
            )
    vectors = scorer.embedder.embed(versions, cached=False)
    scores = scorer.score(vectors)
    leads = scores[label] - (scores[rival] if label != rival else 0)
    leads[~vectors.any(axis=1)] = 0
    for run, whole, without, share in places:
        effects[run] = share * (leads[whole] - leads[without])
    return effects
