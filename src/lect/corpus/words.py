"""Word frequencies, and the words that set groups of texts apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from lect.core.errors import LectError, counted, quoted
from lect.core.messages import note, working
from lect.core.results import Result, follows_input
from lect.corpus.keyness import groups_differ, likelihood_ratio, log_odds, score_test
from lect.io import ReadOptions, as_table
from lect.io.columns.cells import Categories, categories
from lect.io.roles import cluster_column
from lect.stats.evaluation import CHANCE
from lect.text.ngrams import count_and_learn
from lect.text.units import FeatureOptions

MOST_GROUPS = 100
_FEWEST_TEXTS_TESTED = 20


@working("Counting words")
@follows_input
def count_words(
    data: Any,
    text: str = "text",
    *,
    by: str | None = None,
    group: str | None = None,
    top: int = 20,
    length: int = 1,
    min_count: int = 1,
    stop_words: str | Sequence[str] | None = None,
    stem: str | None = None,
    options: ReadOptions | None = None,
) -> "WordCounts":
    """Count words, in lower case and without numbers or punctuation.

    Args:
        data: A file, a folder of documents or a frame.
        text: The column of texts.
        by: A column of groups, each of which is compared with the rest.
        group: A column, such as the document, whose rows count as one text in the test of chance.
            By default it is a repeating id or document; 'none' is none.
        top: How many words to print. The frame has all.
        length: Count phrases of this many adjacent words.
        min_count: Leave out words that are rarer than this.
        stop_words: A language code such as 'en', or a list of words, to leave out. A phrase may
            have them inside.
        stem: A language whose Snowball stemmer to apply.
        options: How to read a file.

    Returns:
        Each word's frequency and, with `by`, its log-odds and likelihood ratio in each group.

    Example:
        >>> count_words({"text": ["To be, or not to be"]}).to_frame()["word", "count"].rows()[:2]
        [('be', 2), ('to', 2)]
    """
    if min(top, min_count) < 1 or not 1 <= length <= 5:
        raise LectError("<<top>> and <<min_count>> are 1 or more, and <<length>> is from 1 to 5.")
    table = as_table(data, [text, by], options)
    features = FeatureOptions((length, length), None, True, stop_words, False, False, "drop", stem)
    counts, words = _count(table.texts(text), features.checked())
    if not len(words):
        raise LectError(f"There are no words to count in {quoted(text)}. Check <<text>>.")
    totals, lengths = (np.asarray(counts.sum(axis=axis)).ravel() for axis in (0, 1))
    kept = np.flatnonzero(totals >= min_count)
    counts, words = counts[:, kept], words.gather(kept)
    columns = {
        "word": words,
        "count": totals[kept].astype(np.int64),
        "texts": counts.getnnz(axis=0),
    }
    overall = pl.DataFrame(columns | {"per_1000": 1000 * totals[kept] / totals.sum()})
    overall = overall.sort("count", "word", descending=[True, False])
    keyness, is_noise = pl.DataFrame(), False
    if by is not None:
        groups = categories(table.column(by), "group")
        units = cluster_column(table, group, [table.find(by)])
        keyness, is_noise = _keyness(
            counts, lengths, words, groups, None if units is None else table.column(units)
        )
    return WordCounts(
        table.source,
        len(table),
        int(totals.sum()),
        len(totals),
        overall,
        keyness,
        is_noise,
        top,
        length,
    )


def _count(texts: Sequence[str], features: FeatureOptions) -> tuple[Any, pl.Series]:
    """Texts by words or phrases. A phrase never closes a gap, so it has no number or punctuation
    inside, and a stop word only between other words."""
    found, vocabulary = count_and_learn(texts, replace(features, words=(1, 1)))
    words = pl.Series("word", vocabulary.names(), pl.String)
    if features.words == (1, 1) or not len(words):
        return found.to_scipy().astype(np.float64), words
    stop_words = features.stop_words or ()
    whole = replace(features, stop_words=None, numbers=True, punctuation=True, urls="keep")
    inner = (
        count_and_learn(stop_words, replace(whole, words=(1, 1)))[1].names() if stop_words else []
    )
    found, vocabulary = count_and_learn(texts, whole)
    phrases, edges = pl.Series("word", vocabulary.names(), pl.String), words.to_list()
    parts = phrases.str.split(" ")
    kept = parts.list.first().is_in(edges) & parts.list.last().is_in(edges)
    kept &= parts.list.eval(pl.element().is_in([*edges, *inner])).list.all()
    return found.to_scipy().astype(np.float64)[:, kept.to_numpy()], phrases.filter(kept)


def _keyness(
    counts: Any, lengths: Any, words: pl.Series, groups: Categories, units: pl.Series | None
) -> tuple[pl.DataFrame, bool]:
    """Also whether the groups can't be told apart."""
    from scipy.sparse import csr_matrix
    from scipy.special import ndtr

    rows = np.flatnonzero((groups.codes >= 0) & (lengths > 0))
    present = np.unique(groups.codes[rows])
    if not 2 <= len(present) <= MOST_GROUPS:
        raise LectError(f"<<by>> needs 2 to {MOST_GROUPS} groups with words, not {len(present):,}.")
    if blank := int((groups.codes < 0).sum()):
        note(f"{counted(blank, 'text has', 'texts have')} no group, and count only in the totals.")
    own = np.full(len(lengths), -1) if units is None else categories(units, exact=True).codes
    keys = np.where(own < 0, -1 - np.arange(len(own)), own.astype(np.int64) * MOST_GROUPS)[rows]
    keys += (own[rows] >= 0) * np.searchsorted(present, groups.codes[rows])
    _, firsts, unit = np.unique(keys, return_index=True, return_inverse=True)
    adding = csr_matrix((np.ones(len(rows)), (unit, rows)), (len(firsts), len(lengths)))
    counts, lengths, codes = adding @ counts, adding @ lengths, groups.codes[rows[firsts]]
    totals, parts = np.asarray(counts.sum(axis=0)).ravel(), []
    used = totals > 0
    counts, totals, words = counts[:, used], totals[used], words.filter(used)
    tests = np.array([score_test(counts, lengths, codes == code) for code in present])
    # A few texts can't show how much texts vary.
    chances, is_tested = 2 * ndtr(-np.abs(tests)), len(codes) >= _FEWEST_TEXTS_TESTED
    for code, own_chances in zip(present.tolist(), chances, strict=True):
        inside, p = codes == code, own_chances if is_tested else None
        ours, sizes = counts.T @ inside, (lengths[inside].sum(), lengths[~inside].sum())
        ratio, z = log_odds(ours, totals - ours, sizes)
        columns = {"group": groups.names[code], "word": words, "count": ours.astype(np.int64)}
        columns |= {"count_elsewhere": (totals - ours).astype(np.int64), "log_odds": ratio, "z": z}
        columns |= {"g2": likelihood_ratio(ours, totals - ours, sizes), "p": p}
        parts.append(
            pl.DataFrame(columns, schema_overrides={"p": pl.Float64}).sort(
                pl.col("z").round(9), "word", descending=[True, False]
            )
        )
    return pl.concat(parts), is_tested and not groups_differ(counts, lengths, codes, chances)


@dataclass(frozen=True, repr=False)
class WordCounts(Result):
    source: str
    texts: int
    tokens: int
    types: int
    frequencies: pl.DataFrame
    """word, count, texts and per_1000, the commonest first."""
    keyness: pl.DataFrame
    """For each group and word: its counts, log_odds and its z, g2, and p with texts as units."""
    is_noise: bool
    """Whether the groups' words differ no more than their texts do."""
    top: int
    length: int = 1

    def main_table(self) -> pl.DataFrame:
        return self.frequencies if self.keyness.is_empty() else self.keyness

    def key_words(self) -> pl.DataFrame:
        """The `top` words that most set each group apart."""
        if self.keyness.is_empty():
            return self.keyness
        return self.keyness.filter(pl.col("z") > 0, pl.int_range(pl.len()).over("group") < self.top)

    def to_dict(self) -> dict[str, Any]:
        sizes = {"texts": self.texts, "tokens": self.tokens, "types": self.types}
        tables = {"words": self.frequencies.head(self.top), "keyness": self.key_words()}
        return {
            **sizes,
            **{name: frame.to_dicts() for name, frame in tables.items()},
            "is_noise": self.is_noise,
        }

    def summary(self) -> list[str]:
        lines = [f"{CHANCE} The groups' words differ no more than their texts do."] * self.is_noise
        lines.append(
            f"{counted(self.texts, 'text')}, with {self.tokens:,} "
            f"{'words' if self.length == 1 else 'phrases'}, {self.types:,} of them different."
        )
        if not self.keyness.is_empty():
            lines.append(
                "z and G² rank the words, but take each use as independent; p allows for uses that "
                "share a text or group."
            )
        return lines

    def tables(self) -> dict[str, pl.DataFrame]:
        groups = (
            self.key_words().partition_by("group", as_dict=True, include_key=False)
            if self.keyness.height
            else {}
        )
        return {"The commonest words": self.frequencies.head(self.top)} | {
            f"Words that set {key[0]} apart": frame for key, frame in groups.items()
        }
