from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import lect
from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath, OutputPath, stop_word_list
from lect.cli.options import ReportPath, TextColumn
from lect.core.results import Facts

app = App(name="corpus")


@app.command(sort_key=0)
def words(
    data: Path,
    /,
    *,
    text: TextColumn = "text",
    by: str | None = None,
    group: str | None = None,
    top: int = 20,
    length: int = 1,
    min_count: int = 1,
    stop_words: str | None = None,
    stem: str | None = None,
    output: OptionalOutputPath = None,
    report: ReportPath = None,
    common: CommonOptions = COMMON,
) -> None:
    """Count words, and find those that set groups apart.

    Args:
        data: A table or a folder of documents.
        by: A column of groups, each of which is compared with the rest.
        group: A column, such as the document, whose rows count as one text in the test of chance.
        top: How many words to print.
        length: Count phrases of this many words.
        min_count: Leave out words that are rarer than this.
        stop_words: Words to leave out: a language code such as en, or a file of words.
        stem: Stem words in this language, such as english.
        output: A table of all the words to write.
    """
    with common.run([data], tables=[output], report=report) as run:
        result = lect.count_words(
            data, text, by=by, group=group, top=top, length=length, min_count=min_count,
            stop_words=stop_word_list(stop_words), stem=stem, options=common.reading,
        )  # fmt: skip
        run.export(result)
        run.table(result.main_table(), output)
        run.report(result, report)
        run.show(result)


@app.command(sort_key=1)
def context(
    data: Path,
    term: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    text: TextColumn = "text",
    window: int = 5,
    output: OptionalOutputPath = None,
    common: CommonOptions = COMMON,
) -> None:
    """Show a word or phrase in its contexts.

    Args:
        data: A table or a folder of documents.
        term: Whole words, in any case. * stands for any letters, as in 'immigra*'.
        window: How many words and punctuation marks to show on each side.
        output: A table of all the matches to write, with their rows' other columns.
    """
    with common.run([data], tables=[output]) as run:
        result = lect.find_contexts(data, term, text, window=window, options=common.reading)
        run.export(result)
        run.table(result.main_table(), output)
        run.show(result)


@app.command(sort_key=2)
def split(
    data: Path,
    /,
    *,
    output: OutputPath,
    text: TextColumn = "text",
    into: str = "paragraph",
    size: int = 100,
    min_words: int = 1,
    common: CommonOptions = COMMON,
) -> None:
    """Cut documents into passages, which keep their source and its other columns.

    Args:
        data: A table or a folder of documents.
        output: The table to write, with a row per passage.
        into: paragraph, sentence or window.
        size: The words in a window.
        min_words: Join a shorter passage, such as a heading, to the next.
    """
    with common.run([data], tables=[output]) as run:
        passages = lect.split_texts(
            data, text, into, size=size, min_words=min_words, options=common.reading
        )
        run.table(passages, output)
        counts = {"documents": passages["document"].n_unique(), "passages": passages.height}
        run.show(Facts(f"Split the documents into {into}s.", counts))
