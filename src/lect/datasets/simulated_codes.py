"""A coding round by simulated coders, on sentences from State of the Union addresses."""

import re

import numpy as np
import polars as pl

from lect.datasets.state_of_the_union import load_state_of_the_union

TOPICS = {
    "economy": r"\b(jobs?|tax(es)?|wages?|deficit|economy|businesses)\b",
    "security": r"\b(troops|military|terrorists?|nuclear|allies|weapons)\b",
    "health": r"\b(health|medicare|doctors?|patients?|cancer|medical)\b",
    "education": r"\b(schools?|teachers?|college|students?|education)\b",
}
# How often each simulated coder reads a sentence as its keywords do.
_CARE = {
    "sim-ada": 0.93,
    "sim-ben": 0.88,
    "sim-cy": 0.85,
    "sim-dee": 0.8,
    "sim-eli": 0.75,
    "sim-fay": 0.35,
}
_CODERS_PER_ITEM = 3
_GOLD_EVERY = 8


def load_simulated_codes(items: int = 240, seed: int = 0) -> pl.DataFrame:
    """Simulated codes of sentences.

    A sentence's topic comes from keywords, and nobody read it. Six simulated coders of unequal
    care repeat that topic or slip, most often from health to education.

    Args:
        items: How many sentences.
        seed: The seed of every random choice.

    Returns:
        A row per code: item, coder, label, text, year and, for some items, gold.

    Example::

        codes = lect.datasets.load_simulated_codes()
    """
    random = np.random.default_rng(seed)
    patterns = [re.compile(pattern, re.IGNORECASE) for pattern in TOPICS.values()]
    sentences = {}
    for year, speech in load_state_of_the_union(2005).select("year", "text").iter_rows():
        for sentence in re.split(r"(?<=[a-z][.?!])\s+", speech):
            if 70 < len(sentence) < 200:
                found = [topic for topic, words in enumerate(patterns) if words.search(sentence)]
                if len(found) == 1:
                    sentences[sentence] = year, found[0]
    texts, topics, rows = sorted(sentences), list(TOPICS), []
    for item, position in enumerate(random.permutation(len(texts))[:items], 1):
        year, topic = sentences[texts[position]]
        gold = None if item % _GOLD_EVERY else topics[topic]
        for coder in sorted(random.choice(list(_CARE), _CODERS_PER_ITEM, replace=False).tolist()):
            label = topics[topic if random.random() < _CARE[coder] else random.integers(4)]
            if label == "health" and random.random() < 0.2:
                label = "education"
            rows.append((item, coder, label, texts[position], year, gold))
    return pl.DataFrame(rows, ["item", "coder", "label", "text", "year", "gold"], orient="row")
