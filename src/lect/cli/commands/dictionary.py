from pathlib import Path

from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath
from lect.cli.options import TextColumn
from lect.io import ReadOptions
from lect.text.dictionary import Dictionary


def dictionary(
    *data: Path,
    text: TextColumn = "text",
    dictionary: str,
    output: OptionalOutputPath = None,
    rates: bool = False,
    dictionary_encoding: str | None = None,
    common: CommonOptions = COMMON,
) -> None:
    """Count a dictionary's categories in texts.

    Args:
        data: Tables with the same columns, or folders of texts. They are read a block at a time.
        dictionary: A LIWC (.dic), WordStat (.cat), Lexicoder (.lc3, .lcd), Yoshikoder (.ykd) or
            YAML file, a table of words and categories, a .txt list of words, or 'vader' for
            VADER's sentiment lexicon.
        output: The table to write: the input, and a column for each category.
        rates: Divide each count by the number of words in its text.
        dictionary_encoding: The dictionary's text encoding, such as utf-8 or cp1252.
    """
    with common.run([*data, Path(dictionary)], tables=[output]) as run:
        loaded = Dictionary.load(dictionary, ReadOptions(encoding=dictionary_encoding))
        run.show(loaded.apply_to_files(data, output, text, rates=rates, options=common.reading))
