"""Authorship and scaling, on simulated writers and on shuffled real sentences."""

from functools import cache

import numpy as np
import polars as pl

import lect
from benchmarks.validity import CI95, NOISE, SIGNAL, design, holds
from benchmarks.validity.texts import WORDS, ZIPF


def books(random, styles, each, parts):
    """A book's words lean by its author's style, and by a topic of its own."""
    rows = []
    for author, style in enumerate(styles):
        for book in range(each):
            odds = ZIPF * np.exp(style + random.normal(0, 0.3, len(WORDS)))
            for words in random.choice(WORDS, (parts, 600), p=odds / odds.sum()):
                rows.append((f"{author} {book}", " ".join(words), f"author {author}"))
    return pl.DataFrame(rows, ["book", "text", "author"], orient="row")


def attribution(title, each, parts, strength, aims, short_runs=0):
    @design("authors", title, aims, short_runs)
    def run(random):
        styles = random.normal(0, strength, (3, len(WORDS)))
        known, new = books(random, styles, each, parts), books(random, styles, 150, 1)
        found = lect.attribute_authors(pl.concat([known, new.with_columns(author=None, book=None)]))
        truth = (found.unknown()["nearest"] == new["author"]).mean()
        return {"accuracy": holds(found.accuracy, truth), "called noise": found.is_noise}


attribution("Three authors, 12 texts each", 12, 1, 0.2, {"accuracy": CI95, "called noise": SIGNAL})
attribution("Three authors, 6 books each, in 5 parts", 6, 5, 0.15, {"accuracy": CI95}, 10)
attribution("The same, with no style", 6, 5, 0, {"called noise": NOISE}, 10)


def speeches(random, positions, strength, burstiness, length=3000):
    slopes = np.random.default_rng(1).normal(0, strength, len(WORDS))
    odds = ZIPF * np.exp(np.outer(positions, slopes))
    if burstiness:
        odds *= random.gamma(1 / burstiness, burstiness, odds.shape)
    counts = random.poisson(length * odds / odds.sum(axis=1, keepdims=True))
    return pl.DataFrame(counts, list(WORDS), orient="row").with_row_index("name")


def wordfish(title, texts, burstiness, short_runs=0):
    @design("scale", f"Wordfish, {title}", {"position": CI95, "called noise": SIGNAL}, short_runs)
    def run(random):
        truth = np.sort(random.normal(size=texts))
        truth = (truth - truth.mean()) / truth.std(ddof=1)
        counts = speeches(random, truth, 0.3, burstiness)
        found = lect.scale_texts(counts, wide=True, low="0", high=str(texts - 1))
        covered = found.texts().select(pl.lit(pl.Series(truth)).is_between("low", "high"))
        return {"position": covered.mean().item(), "called noise": found.is_noise}


wordfish("20 texts, independent words", 20, 0)
wordfish("20 texts, words in bursts", 20, 0.1, 10)
wordfish("8 texts, words in bursts", 8, 0.1)


@design("scale", "Wordscores, 20 texts, words in bursts", {"position": CI95})
def wordscores(random):
    truth = np.r_[-2, 2, random.normal(size=20)]
    counts = speeches(random, truth, 0.3, 0.1)
    scores = pl.Series([-1, 1] + [None] * 20)
    found = lect.scale_texts(counts.with_columns(score=scores), score="score", wide=True)
    # The truth is the position of an endless text by the same writer.
    endless = (
        speeches(random, truth, 0.3, 0, 10**9).select(found.words["word"].to_list()).to_numpy()
    )
    expected = pl.Series(endless @ found.words["weight"].to_numpy() / endless.sum(axis=1))
    return {
        "position": found.texts()
        .select(pl.lit(expected).is_between("low", "high"))[2:]
        .mean()
        .item()
    }


@cache
def sentences():
    passages = lect.datasets.load_state_of_the_union(since=1990)["text"]
    return passages.str.split(". ").explode().to_numpy()


@design("scale", "Wordfish, real sentences dealt at random", {"called noise": NOISE}, short_runs=10)
def shuffled(random):
    dealt = random.choice(sentences(), (random.integers(5, 30), 100), replace=False)
    return {"called noise": lect.scale_texts({"text": list(map(". ".join, dealt))}).is_noise}
