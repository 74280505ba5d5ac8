"""Keywords in context."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Bools
from lect.core.errors import LectError, counted, quoted
from lect.core.messages import working
from lect.core.results import Result, follows_input
from lect.io import ReadOptions, Table, as_table
from lect.io.columns.cells import text_series
from lect.runtime.parallel import map_threads
from lect.text.ngrams import text_shards
from lect.text.tokens import Tokens, normalize, scan, tokenize

_WILDCARD = "zqzq"  # stands for * while the term is tokenized
_MOST_WINDOW, _MOST_WILDCARDS = 200, 4


@working("Searching")
@follows_input
def find_contexts(
    data: Any, term: str, text: str = "text", *, window: int = 5, options: ReadOptions | None = None
) -> "Concordance":
    """Find a word or phrase, in any case, with the words around it.

    Args:
        data: A file, a folder of documents or a frame.
        term: Whole words, in which * stands for any letters, as in 'immigra*'.
        text: The column of texts.
        window: How many words and punctuation marks to show on each side.
        options: How to read a file.

    Returns:
        A row for each match: its `row` from 1, `before`, `match`, `after`, and the other columns.

    Example:
        >>> find_contexts({"text": ["We will cut taxes now."]}, "tax*", window=2).to_frame().row(0)
        (1, 'will cut', 'taxes', 'now.')
    """
    parts = _patterns(term)
    if not parts or not 0 <= window <= _MOST_WINDOW or term.count("*") > _MOST_WILDCARDS:
        raise LectError(
            f"The term needs a word, with at most {_MOST_WILDCARDS} of *; <<window>> is from 0 to "
            f"{_MOST_WINDOW}."
        )
    table = as_table(data, [text], options)
    shards = list(text_shards(table.texts(text)))
    starts = np.cumsum([0, *map(len, shards)]).tolist()
    found = map_threads(
        lambda at: _search(scan(shards[at]), parts, window, starts[at]), range(len(shards))
    )
    rows, *pieces = list(zip(*(hit for hits in found for hit in hits), strict=True)) or [()] * 4
    own = pl.DataFrame(
        [
            pl.Series("row", rows, pl.Int64) + 1,
            *(
                text_series(n, p).cast(pl.String)
                for n, p in zip(("before", "match", "after"), pieces, strict=True)
            ),
        ]
    )
    others = table.frame.drop(table.find_text(text))
    return Concordance(
        term,
        len(table),
        Table(own).adding(others[list(rows)] if rows else others.clear()) if others.width else own,
    )


def _patterns(term: str) -> list[str]:
    patterns: list[str] = []
    for word in normalize(term).split():
        own = tokenize(word.replace("*", _WILDCARD))
        # In a script without spaces, a star stands apart and adds nothing.
        patterns += [part for part in own if part != _WILDCARD or len(own) == 1]
    return ["^" + ".*".join(map(pl.escape_regex, part.split(_WILDCARD))) + "$" for part in patterns]


def _search(
    tokens: Tokens, parts: list[str], window: int, offset: int
) -> list[tuple[int, str, str, str]]:
    _, firsts, kinds = np.unique(tokens.keys(), return_index=True, return_inverse=True)
    words = text_series("", [word.lower() for word in tokens.strings(firsts)])
    places = max(len(kinds) - len(parts) + 1, 0)
    matches: Bools = np.ones(places, bool)
    for step, part in enumerate(parts):
        matches &= words.str.contains(part).to_numpy()[kinds[step : step + places]]
    hits = []
    for first in np.flatnonzero(matches).tolist():
        row, last = int(np.searchsorted(tokens.bounds, first, "right")) - 1, first + len(parts) - 1
        if last < tokens.bounds[row + 1]:
            left, right = (
                max(first - window, tokens.bounds[row]),
                min(last + window, tokens.bounds[row + 1] - 1),
            )
            edges = tokens.starts[left], tokens.starts[first], tokens.ends[last], tokens.ends[right]
            before, match, after = (
                re.sub(r"\s+", " ", tokens.text[a:b]).strip() for a, b in pairwise(edges)
            )
            hits.append((offset + row, before, match, after))
    return hits


@dataclass(frozen=True, repr=False)
class Concordance(Result):
    term: str
    texts: int
    matches: pl.DataFrame

    def main_table(self) -> pl.DataFrame:
        return self.matches

    def to_dict(self) -> dict[str, Any]:
        return {"term": self.term, "count": self.matches.height, "matches": self.matches.to_dicts()}

    def summary(self) -> list[str]:
        found, having = counted(self.matches.height, "time"), self.matches["row"].n_unique()
        return [
            f"{quoted(self.term)} occurs {found}, in {having:,} of {counted(self.texts, 'text')}."
        ]

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"": self.matches[:, :4]}
