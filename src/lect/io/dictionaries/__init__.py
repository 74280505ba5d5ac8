"""Reading content-analysis dictionaries, in the format of the file's extension."""

import re
from importlib.util import find_spec
from pathlib import Path

from lect.core.errors import LectError
from lect.io.dictionaries.entries import Lexicon, numbered_lines
from lect.io.dictionaries.liwc import read_liwc
from lect.io.dictionaries.nested import read_yaml
from lect.io.dictionaries.outlines import read_lexicoder, read_wordstat
from lect.io.dictionaries.tables import read_dictionary_table
from lect.io.dictionaries.yoshikoder import read_yoshikoder
from lect.io.options import ReadOptions
from lect.io.paths import PathLike, existing, extension, open_text, read_text

MAX_CHARS = 50_000_000
READERS = {
    ".dic": read_liwc,
    ".cat": read_wordstat,
    ".lc3": read_lexicoder,
    **dict.fromkeys((".ykd", ".lcd", ".xml"), read_yoshikoder),
    **dict.fromkeys((".yml", ".yaml"), read_yaml),
}


def read_dictionary(path: PathLike, options: ReadOptions | None = None) -> Lexicon:
    """Read a dictionary file, or VADER's lexicon if `path` is "vader"."""
    if str(path).lower() == "vader" and not Path(path).is_file():
        return _read_vader()
    lexicon, options = Lexicon(str(path)), options or ReadOptions()
    reader = READERS.get(extension(existing(path)))
    if reader is None:
        read_dictionary_table(Path(path), options, lexicon)
        return lexicon
    with open_text(path, options.encoding) as stream:
        text = stream.read(MAX_CHARS + 1)
    if len(text) > MAX_CHARS:
        raise LectError(f"{path} is over the limit of {MAX_CHARS:,} characters. Split it.")
    if text.strip():
        reader(text, lexicon)
    return lexicon


def _read_vader() -> Lexicon:
    package = find_spec("vaderSentiment")
    assert package is not None and package.origin is not None
    text = read_text(Path(package.origin).with_name("vader_lexicon.txt"), "utf-8")
    rows = (line.split("\t") for _, line in numbered_lines(text))
    # As in VADER, texts are looked up in lower case, and the last of two ratings holds.
    scores = {word: float(score) for word, score, *_ in rows if word == word.lower()}
    lexicon = Lexicon("VADER")
    for word, score in scores.items():
        lexicon.add_signed(re.sub(r"[*?]", r"\\\g<0>", word), score, None, typed=False)
    return lexicon
