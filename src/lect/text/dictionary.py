"""Content-analysis dictionaries: counting categories of words and phrases in texts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from lect.core.arrays import Bools, Bytes, Floats, Ints, Keys
from lect.core.errors import LectError, counted, listed, quoted
from lect.core.messages import progress
from lect.core.results import Result, follows_input
from lect.io import PathLike, ReadOptions, Table, as_table
from lect.io.columns.cells import as_texts
from lect.io.dictionaries import read_dictionary
from lect.io.dictionaries.entries import Category, Condition, DictionaryEntry, Lexicon
from lect.io.dictionaries.nested import read_nested
from lect.io.stream import extend_files
from lect.runtime.kernels import kernel
from lect.runtime.parallel import map_shards
from lect.text.ngrams import text_shards
from lect.text.patterns import Patterns
from lect.text.spellings import scan_for_matching
from lect.text.tokens import EMOJI, word_keys

_COMMONEST = 5
_SHARD_CHARS = 600_000


class MatchCounts(NamedTuple):
    counts: Floats
    """Texts by categories."""
    words: Ints
    """How many words each text has."""
    hits: Ints
    """How often each entry matched."""


class _Rules(NamedTuple):
    """The entries by phrase: phrase i has those in `entries` from bounds[i] up to bounds[i + 1]."""

    bounds: Ints
    entries: Ints
    categories: Ints
    weights: Floats
    conditions: Ints
    """Each entry's condition, or -1."""
    parents: Ints
    next_words: Keys
    after: Bools
    """Conditions by categories."""
    wanted: Bools


class Dictionary:
    """Categories of words and phrases, to count in texts.

    `*` in an entry stands for any run of characters in a word, and `?` for one. Case is ignored.
    Where entries overlap in a text, only the longest counts. A category includes those inside it.

    Args:
        categories: For each name, a list of entries, entries with their weights, or further
            categories.

    Example:
        >>> mood = Dictionary({"good": ["win*"], "bad": {"not win": 1, "rout": 2}})
        >>> mood.count(["Winners win.", "We did not win: a rout"]).tolist()
        [[2.0, 0.0], [0.0, 3.0]]
    """

    def __init__(self, categories: Mapping[str, Any] | Lexicon) -> None:
        if isinstance(categories, Lexicon):
            lexicon = categories
        elif isinstance(categories, Mapping):
            read_nested(categories, lexicon := Lexicon("The dictionary"))
        else:
            raise LectError(
                f"A Dictionary is made from a dict of categories, not {quoted(categories)}. "
                "For a file, call Dictionary.load."
            )
        if not lexicon.entries:
            raise LectError(f"{lexicon.source} has no entries. Check its format and extension.")
        self.source = lexicon.source
        self.categories = [".".join(path) for path in lexicon.categories]
        """Every category's name; `outer.inner` where one is inside another."""
        if twice := [name for name, uses in Counter(self.categories).items() if uses > 1]:
            raise LectError(f"{self.source} has two categories called {listed(twice)}. Rename one.")
        # Of two entries that give one match to one category, the first sets the weight.
        self._entries = sorted(lexicon.entries.values(), key=_vagueness)
        self._patterns = Patterns([entry.pattern for entry in self._entries])
        self._rules = _compile_rules(self._entries, list(lexicon.categories), self._patterns)

    @classmethod
    def load(cls, path: PathLike, options: ReadOptions | None = None) -> Self:
        """Read a dictionary file.

        Args:
            path: LIWC (.dic), WordStat (.cat), Lexicoder (.lc3, .lcd), Yoshikoder (.ykd), YAML, a
                table of words and categories, or a list of words. "vader" gives VADER's lexicon.
            options: How to read a file.

        Returns:
            The dictionary.

        Example::

            lect.Dictionary.load("LIWC2015.dic")
        """
        return cls(read_dictionary(path, options))

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return (
            f"<Dictionary of {counted(len(self), 'entry', 'entries')} in {listed(self.categories)}>"
        )

    def count(self, texts: Any) -> Floats:
        """Count the categories in some texts.

        Args:
            texts: A list or series of texts.

        Returns:
            The summed weights of the matches, with a row per text and a column per category.

        Example::

            mood.count(["Winners win."])
        """
        return self.tally(as_texts(texts)).counts

    @follows_input
    def apply(self, data: Any, text: str = "text", *, rates: bool = False) -> "DictionaryCounts":
        """Count the categories in a table's texts.

        Args:
            data: A file's path or a data frame.
            text: The column of texts.
            rates: Divide each count by the number of words in its text.

        Returns:
            The counts. Their `to_frame()` is the table with a column added for each category.

        Example::

            lect.Dictionary.load("vader").apply("tweets.csv")
        """
        table, result = as_table(data, [text]), DictionaryCounts.empty(self)
        columns, tally = _count_batch((self, text, rates), table)
        result.add(tally)
        result.frame = table.adding(columns)
        return result

    def apply_to_files(
        self,
        sources: Sequence[PathLike],
        output: PathLike | None,
        text: str = "text",
        *,
        rates: bool = False,
        options: ReadOptions | None = None,
    ) -> "DictionaryCounts":
        """Do as `apply` for files of any size, in constant memory.

        Args:
            sources: The files.
            output: The table to write, if any.
            text: The column of texts.
            rates: Divide each count by the number of words in its text.
            options: How to read a file.

        Returns:
            The totals by category.

        Example::

            mood.apply_to_files(["tweets.csv"], "counted.csv")
        """
        job, result = (self, text, rates), DictionaryCounts.empty(self)
        extend_files(sources, output, _count_batch, job, [text], options, "Counting", result.add)
        return result

    def explain(self, text: str) -> pl.DataFrame:
        """List the entries that match a text.

        Args:
            text: The text.

        Returns:
            A frame of entry, category, weight and matches, commonest first.

        Example::

            mood.explain("Winners win.")
        """
        return self.matched(self.tally([text]).hits)

    def tally(self, texts: Sequence[str]) -> MatchCounts:
        """Count the categories, words and entries in some texts.

        Args:
            texts: A list of texts.

        Returns:
            The counts, the texts' lengths and each entry's matches.

        Example::

            mood.tally(["Winners win."]).counts
        """
        counts, words = np.empty((len(texts), len(self.categories))), np.empty(len(texts), np.int64)
        hits, done = np.zeros(len(self), np.int64), 0
        with progress("Counting", len(texts)) as advance:
            for part in map_shards(Dictionary._tally_shard, self, text_shards(texts, _SHARD_CHARS)):
                rows = slice(done, done + len(part.words))
                counts[rows], words[rows], done = part.counts, part.words, rows.stop
                hits += part.hits
                advance(len(part.words))
        return MatchCounts(counts, words, hits)

    def columns(self, tally: MatchCounts, rates: bool = False) -> pl.DataFrame:
        """Lay counts out as a column per category.

        Args:
            tally: What `tally` gave.
            rates: Divide each count by the number of words in its text.

        Returns:
            A frame, of whole numbers unless there are fractional weights.

        Example::

            mood.columns(mood.tally(texts))
        """
        if rates:
            values = tally.counts / np.maximum(tally.words, 1)[:, None]
        elif (self._rules.weights % 1).any():
            values = tally.counts.round(10)
        else:
            values = tally.counts.astype(np.int64)
        return pl.DataFrame(values, self.categories, orient="row")

    def matched(self, hits: Ints) -> pl.DataFrame:
        """List the entries that have matches.

        Args:
            hits: The number of matches of each entry.

        Returns:
            A frame as from `explain`.

        Example::

            mood.matched(mood.tally(texts).hits)
        """
        rows = [
            (entry.pattern, ".".join(entry.category), entry.weight, count)
            for entry, count in zip(self._entries, hits.tolist(), strict=True)
            if count
        ]
        schema = {"entry": str, "category": str, "weight": float, "matches": int}
        frame = pl.DataFrame(rows, schema, orient="row")
        return frame.sort(["matches", "entry", "category"], descending=[True, False, False])

    def _tally_shard(self, texts: Sequence[str]) -> MatchCounts:
        tokens = scan_for_matching(texts)
        keys = tokens.keys()
        found = self._patterns.find(tokens, keys)
        return MatchCounts(*_add_up(*found, tokens.bounds, tokens.kinds, keys, self._rules))


@dataclass(repr=False)
class DictionaryCounts(Result):
    """Totals over the texts counted, and the entries behind them."""

    dictionary: Dictionary
    totals: Floats
    texts_with: Ints
    hits: Ints
    texts: int = 0
    unmatched: int = 0
    words: int = 0
    frame: pl.DataFrame | None = None
    """The input with the counts added, unless it was streamed to a file."""

    @classmethod
    def empty(cls, dictionary: Dictionary) -> Self:
        size, hits = len(dictionary.categories), np.zeros(len(dictionary), np.int64)
        return cls(dictionary, np.zeros(size), np.zeros(size, np.int64), hits)

    def add(self, tally: MatchCounts) -> None:
        self.totals += tally.counts.sum(axis=0)
        self.texts_with += np.count_nonzero(tally.counts, axis=0)
        self.hits += tally.hits
        self.texts += len(tally.words)
        self.unmatched += int((~tally.counts.any(axis=1)).sum())
        self.words += int(tally.words.sum())

    def by_category(self) -> pl.DataFrame:
        """Each category's total, the texts that have it, and its commonest entries."""
        commonest: dict[str, dict[str, int]] = {name: {} for name in self.dictionary.categories}
        for entry, category, _, count in self.dictionary.matched(self.hits).iter_rows():
            for name, found in commonest.items():
                if len(found) < _COMMONEST and f"{category}.".startswith(f"{name}."):
                    found.setdefault(entry.lower(), count)
        whole = not (self.totals % 1).any()
        return pl.DataFrame(
            {
                "category": list(commonest),
                "count": self.totals.astype(np.int64) if whole else self.totals.round(6),
                "texts": self.texts_with,
                "commonest": [
                    ", ".join(f"{entry} ({count:,})" for entry, count in found.items())
                    for found in commonest.values()
                ],
            }
        )

    def main_table(self) -> pl.DataFrame:
        return self.by_category() if self.frame is None else self.frame

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"": self.by_category()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "texts": self.texts,
            "words": self.words,
            "texts_without_match": self.unmatched,
            "categories": self.by_category().to_dicts(),
        }

    def summary(self) -> list[str]:
        entries = counted(len(self.dictionary), "entry", "entries")
        matched = counted(self.texts - self.unmatched, "text has", "texts have")
        return [
            f"Looked for {entries} in {counted(self.texts, 'text')} of "
            f"{counted(self.words, 'word')}. {matched} a match."
        ]


def _count_batch(
    job: tuple[Dictionary, str, bool], batch: Table
) -> tuple[pl.DataFrame, MatchCounts]:
    dictionary, text, rates = job
    tally = dictionary.tally(batch.texts(text))
    return dictionary.columns(tally, rates), tally


def _vagueness(entry: DictionaryEntry) -> tuple[int, int, int, str, float]:
    """Sorts exact entries first, then those that spell out more, then the innermost."""
    wild = entry.pattern.count("*") + entry.pattern.count("?")
    return wild > 0, wild - len(entry.pattern), -len(entry.category), entry.pattern, entry.weight


def _compile_rules(
    entries: list[DictionaryEntry], categories: list[Category], patterns: Patterns
) -> _Rules:
    number = {category: position for position, category in enumerate(categories)}
    tests: dict[Condition, int] = {}
    conditions = [tests.setdefault(e.condition, len(tests)) if e.condition else -1 for e in entries]
    after = np.zeros((len(tests), len(categories)), np.bool_)
    for test, row in tests.items():
        after[row, [number[category] for category in test.after]] = True
    order = np.argsort(patterns.phrase_of, kind="stable")
    return _Rules(
        np.searchsorted(patterns.phrase_of[order], np.arange(patterns.phrases + 1)),
        order,
        np.array([number[entry.category] for entry in entries]),
        np.array([entry.weight for entry in entries], np.float64),
        np.array(conditions),
        np.array([number.get(category[:-1], -1) for category in categories]),
        word_keys([test.next_word for test in tests]),
        after,
        np.array([test.wanted for test in tests], np.bool_),
    )


@kernel
def _add_up(
    starts: Ints,
    ends: Ints,
    phrases: Ints,
    texts: Ints,
    kinds: Bytes,
    keys: Keys,
    rules: _Rules,
) -> tuple[Floats, Ints, Ints]:
    """Add each match to each of its categories, and to those around them, once."""
    bounds, entries, categories, weights, conditions, parents, next_words, after, wanted = rules
    counts, words = np.zeros((len(texts) - 1, len(parents))), np.zeros(len(texts) - 1, np.int64)
    hits, fitting = np.zeros(len(weights), np.int64), np.empty(len(weights), np.int64)
    last_end = np.full(len(parents), -1, np.int64)
    row = 0
    for text in range(len(words)):
        length = 0
        for kind in kinds[texts[text] : texts[text + 1]]:
            length += kind < EMOJI
        words[text] = length
        while row < len(starts) and starts[row] < texts[text + 1]:
            start, end, count = starts[row], ends[row], 0
            while row < len(starts) and starts[row] == start:
                for index in range(bounds[phrases[row]], bounds[phrases[row] + 1]):
                    entry = entries[index]
                    test = conditions[entry]
                    if test >= 0:
                        holds = end < texts[text + 1] and keys[end] == next_words[test]
                        for other in range(len(parents)):
                            if after[test, other] and last_end[other] == start > texts[text]:
                                holds = True
                        if holds != wanted[test]:
                            continue
                    place = count
                    while place and fitting[place - 1] > entry:
                        fitting[place] = fitting[place - 1]
                        place -= 1
                    fitting[place] = entry
                    count += 1
                row += 1
            for place in range(count):
                entry = fitting[place]
                category = categories[entry]
                hits[entry] += last_end[category] != end
                while category >= 0 and last_end[category] != end:
                    counts[text, category] += weights[entry]
                    last_end[category] = end
                    category = parents[category]
    return counts, words, hits
