"""Finding the rows of a labelled file in the corpus that they were drawn from."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from lect.core.arrays import Ints
from lect.core.errors import LectError, counted, listed, quoted
from lect.core.hashing import mix
from lect.core.messages import note
from lect.io.columns.cells import as_series, as_text, fold
from lect.io.roles import check_ids, usual_column
from lect.io.table import Table, is_unnamed

_AMBIGUOUS_SHARE = 0.02


def locate(
    corpus: Table, apart: Table, rows: Ints, text: str, label: str, traits: Sequence[str]
) -> Ints:
    """Each labelled row's place in the corpus, by its id or else by its text.

    Args:
        traits: The columns on which the result depends, so that copies of a text must not be
            mistaken for each other where these differ.
    """
    has_texts = all(table.match(text) or table.text_column for table in (apart, corpus))
    taken = [apart.find(label), *([apart.find_text(text)] if has_texts else [])]
    # A column with no name holds row numbers, which R gives anew to each file.
    names = [
        name
        for name in apart.frame.drop(taken).columns
        if not is_unnamed(name) and corpus.match(name) and _ids(corpus, name).is_unique().all()
    ]
    # A spreadsheet rounds fractions, such as predicted probabilities.
    names = [n for n in names if not _ids(corpus, n).str.contains(r"^-?\d*[.,]\d+(e-?\d+)?$").any()]
    if not has_texts:
        theirs, ours = usual_column(corpus, "item"), usual_column(apart, "item")
        if not names and theirs and ours and _ids(corpus, theirs).is_unique().all():
            apart, names = apart.with_frame(apart.frame.rename({ours: theirs})), [theirs]
        return _by_id(corpus, apart, rows, names, text)
    known, wanted = _texts(corpus, text), _texts(apart, text).gather(rows)
    for name in names:
        places = _places(corpus, apart, rows, [name])
        if (places >= 0).all() and known.gather(places).equals(wanted):
            return places
    return _by_text(corpus, apart, rows, known, wanted, traits, taken)


def _texts(table: Table, text: str) -> pl.Series:
    return fold(as_series(table.texts(text)))  # spreadsheets change line ends and spaces


def _ids(table: Table, name: str) -> pl.Series:
    # Spreadsheets drop leading zeros.
    return fold(as_text(table.column(name))).str.replace(r"^0+([0-9]+)$", "${1}").alias(name)


def _places(corpus: Table, apart: Table, rows: Ints, names: list[str]) -> Ints:
    """-1 for an id that the corpus lacks, or that came before."""
    wanted, known = (pl.DataFrame([_ids(t, name) for name in names]) for t in (apart, corpus))
    place_of = {key: place for place, key in enumerate(known.iter_rows())}
    return np.array([place_of.pop(key, -1) for key in wanted[rows].iter_rows()], np.int64)


def _by_id(corpus: Table, apart: Table, rows: Ints, names: list[str], text: str) -> Ints:
    if not names:
        raise LectError(
            f"{apart.source} has no column {quoted(text)}, and no id that differs in every row of "
            f"{corpus.source}. Keep the sample's texts or ids beside its labels."
        )
    for name in names:
        check_ids(apart.frame[name])
    places = _places(corpus, apart, rows, names)
    if len(lost := rows[places < 0]):
        key = [_ids(apart, name)[int(lost[0])] for name in names]
        raise LectError(
            f"Row {lost[0] + 1:,} of {apart.source} labels {listed(key)}, which is labelled twice "
            f"or is not in {listed(names)} of {corpus.source}. Keep the sample's ids as they "
            "were, with one label each."
        )
    note(f"The rows of {apart.source} are found by {listed(names)}.")
    return places


def _by_text(
    corpus: Table,
    apart: Table,
    rows: Ints,
    theirs: pl.Series,
    ours: pl.Series,
    traits: Sequence[str],
    taken: Sequence[str],
) -> Ints:
    """Copies of a text that are alike in the shared columns pair off at random."""

    def keyed(table: Table, rows: Ints, texts: pl.Series, names: Sequence[str]) -> pl.DataFrame:
        cells = {f"trait {name}": _ids(table, name).gather(rows).fill_null("") for name in names}
        frame = pl.DataFrame({"row": rows, "text": texts, **cells})[np.argsort(mix(rows))]
        return frame.with_columns(copy=pl.int_range(pl.len()).over("text", *cells))

    everything = np.arange(len(corpus))
    # A spreadsheet may also have respelled the traits, if they are dates or fractions.
    others = [
        n for n in apart.frame.columns if corpus.match(n) and n not in taken and not is_unnamed(n)
    ]
    plain = [
        n
        for n in others
        if not (apart.frame[n].dtype.is_nested() or corpus.column(n).dtype.is_nested())
    ]
    own = list(filter(apart.match, traits))
    for shared in (list(dict.fromkeys([*own, *plain])), own, []):
        known, wanted = keyed(corpus, everything, theirs, shared), keyed(apart, rows, ours, shared)
        pairs = wanted.join(known, known.columns[1:], "left").sort("row")
        if not pairs["row_right"].has_nulls():
            break
    else:
        lost = pairs.filter(pl.col("row_right").is_null()).row(0, named=True)
        is_there = lost["text"] in theirs
        problem = "more often than" if is_there else "that is not in"
        raise LectError(
            f"Row {lost['row'] + 1:,} of {apart.source} labels a text {problem} {corpus.source}"
            f"{' has it' * is_there}: {quoted(lost['text'])}. Keep the sample's texts as "
            "they were, with one label each, or add the columns item and coder."
        )
    places = pairs["row_right"].to_numpy()
    for name in (name for name in traits if name not in shared):
        varies = (
            keyed(corpus, everything, theirs, [*shared, name])
            .sort("row")
            .select(pl.col(f"trait {name}").n_unique().over(known.columns[1:-1]) > 1)
        )
        if (doubtful := int(varies.to_series().gather(places).sum())) > _AMBIGUOUS_SHARE * len(
            rows
        ):
            raise LectError(
                f"In {apart.source}, {counted(doubtful, 'text')} can't be told from copies in "
                f"{corpus.source} that differ in {quoted(name)}. Keep the corpus's id, or that "
                "column, beside the labels."
            )
    return places
