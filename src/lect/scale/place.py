"""From a table of texts or of counts to positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, check_choice, listed, quoted, unknown
from lect.core.messages import collect_notes, note, working
from lect.core.results import follows_input
from lect.io import ReadOptions, Table, as_table
from lect.io.columns.cells import categories, codes_among
from lect.scale.corpus import DocumentTermMatrix, from_long_counts, from_texts, from_wide_counts
from lect.scale.result import LEAST_TO_CORRELATE, Scaling
from lect.scale.uncertainty import split_half
from lect.scale.wordfish import fit_wordfish, rough_positions
from lect.scale.wordscores import RESCALINGS, fit_wordscores
from lect.text.units import FeatureOptions

METHODS = ("wordfish", "wordscores")


@working("Scaling the texts")
@follows_input
def scale_texts(
    data: Any,
    text: str = "text",
    method: str | None = None,
    score: str | None = None,
    *,
    name: str | None = None,
    by: str | None = None,
    low: str | None = None,
    high: str | None = None,
    rescale: str = "none",
    word: str | None = None,
    count: str | None = None,
    wide: bool = False,
    min_df: int = 1,
    stop_words: str | Sequence[str] | None = None,
    stem: str | None = None,
    options: ReadOptions | None = None,
) -> Scaling:
    """Place texts on one scale, each with a standard error.

    Args:
        data: A file's path, a folder of texts or a data frame.
        text: The column of texts.
        method: 'wordfish', which needs no labels, or 'wordscores', the default if `score` is given.
        score: The column with the reference texts' scores, blank for the others. Wordfish uses it
            only to turn the scale the same way.
        name: The column that names the texts. By default, the first whose cells all differ; in
            a table of counts, the first.
        by: A column of groups, such as parties, to average by and to colour the plot.
        low: For Wordfish, the name of a text to put below `high`, or below the middle.
        high: The name of a text to put above `low`, or above the middle.
        rescale: For Wordscores: 'none'; 'lbg' to give the other texts the spread of the reference
            scores; or 'mv' to put the outermost reference texts at their scores.
        word: With `count`, for a table with a row per text and word: the column of words.
        count: The column of counts.
        wide: The table has a row per text and a column of counts per word.
        min_df: Use only words that at least this many texts have.
        stop_words: A language code such as 'en', or a list of words, to leave out of texts.
        stem: A language whose Snowball stemmer to apply to texts.
        options: How to read a file.

    Returns:
        Each text's position and standard error, and the words that mark each end.

    Example::

        print(lect.scale_texts("manifestos/", low="labour", high="conservative"))
    """
    method = method or ("wordscores" if score else "wordfish")
    check_choice("method", method, METHODS)
    check_choice("rescaling", rescale, RESCALINGS)
    if method == "wordscores" and not score:
        raise LectError(
            "Wordscores needs <<score>>: a column with the reference texts' scores, blank for the "
            "others. Without one, use <<method=wordfish>>."
        )
    if method == "wordscores" and (low or high):
        raise LectError(
            "Wordscores takes its direction from <<score>>, not from <<low>> or <<high>>."
        )
    if method == "wordfish" and rescale != "none":
        raise LectError("<<rescale>> is for Wordscores. Leave it out, or give a <<score>> column.")
    if (word is None) != (count is None) or (wide and word):
        raise LectError(
            "For a table of counts, give either both <<word>> and <<count>>, or <<wide>>."
        )
    if (word or wide) and (stop_words or stem or text != "text"):
        raise LectError(
            "<<text>>, <<stop_words>> and <<stem>> work on texts. Leave them out for counts."
        )
    with collect_notes() as notes:
        table = as_table(
            data, [word, count, name, score, by, None if word or wide else text], options
        )
        if word and count:
            rest = table.frame.drop(table.find(word), table.find(count)).columns
            corpus = from_long_counts(table, name or next(iter(rest), "name"), word, count)
            _check_steady(table, corpus, [score, by])
        elif wide:
            corpus = from_wide_counts(table, name or table.frame.columns[0], [score, by])
        else:
            if table.match(text) is None and table.match("count"):
                raise LectError(
                    f"{table.source} has no column {quoted(text)}. If it is a table of counts, "
                    "choose its <<name>>, <<word>> and <<count>> from "
                    f"{listed(table.frame.columns)}."
                )
            features = FeatureOptions(
                (1, 1), None, stop_words=stop_words, numbers=False, punctuation=False, stem=stem
            )
            corpus = from_texts(table, text, name, [score, by], features.checked())
        given = corpus.table.numbers(score) if score else np.full(len(corpus.titles), np.nan)
        rows, columns = _usable(corpus, min_df, linked=method == "wordfish")
        counts = corpus.counts[rows][:, columns]
        words = pl.DataFrame({"word": pl.Series(corpus.words, dtype=pl.String).gather(columns)})
        words = words.with_columns(count=np.asarray(counts.sum(axis=0), np.int64).ravel())
        positions, errors, robust, left_out = np.full((4, len(given)), np.nan)
        if score and (distinct := len(np.unique(given[rows][~np.isnan(given[rows])]))) < 2:
            raise LectError(
                f"Column {quoted(score)} needs different scores on at least 2 texts with words, "
                f"but has {distinct}. Fill in the reference texts' scores."
            )
        reliability: float | None
        if method == "wordfish":
            fish = fit_wordfish(counts)
            positions[rows], errors[rows], robust[rows] = fish[:3]
            reliability = split_half(
                counts, words["word"].to_list(), lambda part, _: rough_positions(part)
            )
            sign = _direction(positions, corpus.titles, given, low, high)
            positions *= sign
            words = words.with_columns(weight=sign * fish.weights, frequency=fish.frequencies)
        else:
            scores = fit_wordscores(counts, given[rows], rescale)
            positions[rows], errors[rows], robust[rows] = scores[:3]
            reliability = _wordscores_reliability(
                counts[np.isnan(given[rows])], words, scores.scores
            )
            left_out[rows[~np.isnan(given[rows])]] = scores.left_out
            words = words.with_columns(weight=scores.scores).drop_nans()
        if unplaced := int(np.isnan(positions).sum()):
            note(f"{unplaced:,} of the texts share no word with the rest, and get no position.")
        groups = categories(corpus.table.column(by), "group") if by else None
    oriented = bool(score or low or high)
    words = words.sort("weight", "word")
    return Scaling(
        corpus.table, corpus.titles, method, rescale, oriented,
        positions, errors, np.maximum(errors, robust), reliability, given, left_out, words, groups,
        notes,
    )  # fmt: skip


def _wordscores_reliability(counts: Any, words: pl.DataFrame, scores: Floats) -> float | None:
    """For the texts with no score, if there are enough of them to correlate."""
    if counts.shape[0] < LEAST_TO_CORRELATE:
        return None
    known = ~np.isnan(scores)

    def place(part: Any, columns: Any) -> Floats:
        lengths = np.asarray(part.sum(axis=1)).ravel()
        return np.asarray(part @ scores[known][columns] / np.where(lengths, lengths, np.nan))

    return split_half(counts[:, known], words["word"].filter(known).to_list(), place)


def _check_steady(table: Table, corpus: DocumentTermMatrix, columns: list[str | None]) -> None:
    for column in filter(None, columns):
        if table.find(column) not in corpus.table.frame.columns:
            raise LectError(f"Column {quoted(column)} changes within a text. Give each one value.")


def _usable(corpus: DocumentTermMatrix, min_df: int, linked: bool) -> tuple[Any, Any]:
    """The texts, in their content's order, and the words that have counts.

    Wordfish needs them `linked`: a text that shares no word with the rest would become the scale.
    """
    columns = np.flatnonzero(corpus.counts.getnnz(axis=0) >= max(min_df, 1))
    counts = corpus.counts[corpus.order][:, columns]
    kept = counts.getnnz(axis=1) > 0
    if linked and kept.any():
        from scipy.sparse import bmat
        from scipy.sparse.csgraph import connected_components

        parts = connected_components(bmat([[None, counts], [counts.T, None]]))[1]
        main = parts == np.bincount(parts[: len(kept)], kept).argmax()
        kept, columns = main[: len(kept)], columns[main[len(kept) :]]
    if kept.sum() < 2 + linked:
        raise LectError(
            f"This method needs at least {2 + linked} texts with words{' in common' * linked}, but "
            f"has {kept.sum()}. Add texts{', or lower <<min_df>>' * (min_df > 1)}."
        )
    return corpus.order[kept], columns


def _direction(
    positions: Floats, titles: list[str], given: Floats, low: str | None, high: str | None
) -> int:
    """1, or -1 to turn the scale around. Left alone, its longer tail points up."""

    def position(title: str | None) -> float:
        if title is None:
            return 0.0
        row = titles.index(title) if title in titles else int(codes_among([title], titles)[0])
        if row < 0:
            raise unknown("text", title, titles)
        return float(positions[row])

    if low is not None or high is not None:
        lean = position(high) - position(low)
        if not abs(lean) > 0:
            raise LectError(
                "<<low>> and <<high>> need two different texts with words. Choose others."
            )
    elif np.isnan(given).all():
        lean = np.nansum(positions**3)
    else:
        lean = np.nansum((given - np.nanmean(given + 0 * positions)) * positions)
    return -1 if lean < 0 else 1
