from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from lect.cli.common import COMMON, Common, OptionalOutput
from lect.errors import LectError, listed
from lect.io import ReadOptions, Table, read_batches, write_batches
from lect.io.write import check_table_output
from lect.messages import progress
from lect.parallel import map_shards
from lect.text.dictionary import Dictionary, DictionaryCounts


def dictionary(
    *data: Path,
    text: str = "text",
    dictionary: str,
    output: OptionalOutput = None,
    rates: bool = False,
    dictionary_encoding: str | None = None,
    common: Common = COMMON,
) -> None:
    """Count a dictionary's categories in texts.

    Args:
        data: Tables with the same columns, or folders of texts. They are read a block at a time.
        text: The column of texts.
        dictionary: A LIWC (.dic), WordStat (.cat), Lexicoder (.lc3, .lcd), Yoshikoder (.ykd) or
            YAML file, a table of words and categories, or 'vader' for VADER's sentiment lexicon.
        output: The table to write: the input, and a column for each category.
        rates: Divide each count by the number of words in its text.
        dictionary_encoding: The dictionary's text encoding, such as utf-8 or cp1252.
    """
    if not data:
        raise LectError("Name at least one file of texts.")
    with common.run([*data, Path(dictionary)], [output]) as run:
        if output is not None:
            check_table_output(output)
        loaded = Dictionary.load(dictionary, ReadOptions(encoding=dictionary_encoding))
        result = DictionaryCounts.empty(loaded)
        waiting: deque[Table] = deque()

        def texts() -> Iterator[list[str]]:
            for table in _batches(data, text, common.reading):
                waiting.append(table)
                yield table.texts(text)

        def counted() -> Iterator[pl.DataFrame]:
            for tally in map_shards(Dictionary.tally, loaded, texts()):
                table = waiting.popleft()
                result.add(tally)
                advance(len(table))
                yield table.adding(loaded.columns(tally, rates))

        with progress("Counting") as advance:
            if output is None:
                for _ in counted():
                    pass
            else:
                write_batches(counted(), output)
        run.show(result)


def _batches(paths: tuple[Path, ...], text: str, options: ReadOptions) -> Iterator[Table]:
    first = None
    for path in paths:
        for table in read_batches(path, [text], options):
            first = first or table
            if table.frame.columns != first.frame.columns:
                raise LectError(
                    f"{path} has the columns {listed(table.frame.columns)}, but {first.source} has "
                    f"{listed(first.frame.columns)}. Count them in separate runs."
                )
            yield replace(table, source=first.source)
