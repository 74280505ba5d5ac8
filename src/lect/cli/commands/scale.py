from pathlib import Path

from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath, stop_word_list
from lect.cli.options import TextColumn
from lect.io import write_table
from lect.scale import scale_texts


def scale(
    data: Path,
    /,
    *,
    text: TextColumn = "text",
    method: str | None = None,
    score: str | None = None,
    output: OptionalOutputPath = None,
    report: Path | None = None,
    words_output: Path | None = None,
    name: str | None = None,
    by: str | None = None,
    low: str | None = None,
    high: str | None = None,
    rescale: str = "none",
    word: str | None = None,
    count: str | None = None,
    wide: bool = False,
    min_df: int = 1,
    stop_words: str | None = None,
    stem: str | None = None,
    common: CommonOptions = COMMON,
) -> None:
    """Place texts on a scale with Wordfish or Wordscores.

    Args:
        data: A table or folder of texts, or a table of word counts.
        method: wordfish, which needs no labels, or wordscores, the default if --score is given.
        score: The column with the reference texts' scores, blank for the others. Wordfish uses it
            only to turn the scale the same way.
        output: The table to write: a row per text, with position and se added.
        report: An HTML report to write, with the plots of positions and words.
        words_output: A table to write with every word's weight.
        name: The column that names the texts.
        by: A column of groups, such as parties, to average by and to colour the plot.
        low: For Wordfish, the name of a text to put below --high, or below the middle.
        high: The name of a text to put above --low, or above the middle.
        rescale: For Wordscores: none; lbg to give the other texts the spread of the reference
            scores; or mv to put the outermost reference texts at their scores.
        word: For a table with a row per text and word, the column of words.
        count: For such a table, the column of counts.
        wide: The table has a row per text and a column of counts per word.
        min_df: Use only words that at least this many texts have.
        stop_words: Words to leave out: a language code such as en, or a file of words.
        stem: A language, such as english, whose stemmer to apply.
    """
    with common.run([data], tables=[output, words_output], report=report) as run:
        result = scale_texts(
            data,
            text,
            method,
            score,
            name=name,
            by=by,
            low=low,
            high=high,
            rescale=rescale,
            word=word,
            count=count,
            wide=wide,
            min_df=min_df,
            stop_words=stop_word_list(stop_words),
            stem=stem,
            options=common.reading,
        )
        if output is not None:
            write_table(result.main_table(), output, result.table)
        run.table(result.words, words_output)
        run.report(result, report)
        run.show(result)
