"""A block of CSV that follows RFC 4180."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lect.core.arrays import Ints
from lect.io.tables.formulas import unguarded

_QUOTE, _RETURN, _NEWLINE = b'"\r\n'


class Rows(NamedTuple):
    frame: pl.DataFrame
    starts: Ints
    """The line of each row, counting from 0."""
    lines: int
    """How many lines they take."""


def parse_strictly(block: str, names: list[str], sep: str, verbatim: bool) -> Rows | None:
    """The rows of some whole lines, or None unless they follow RFC 4180 and have equal widths."""
    if not sep.isascii() or block[0] == "\ufeff" or block[-1] != "\n":
        return None
    content = block.encode()
    codes = np.frombuffer(content, np.uint8)

    def positions(code: int) -> Ints:
        return np.flatnonzero(codes == code) if code in content else np.zeros(0, np.int64)

    # The block ends with a newline, so index -1 serves as what precedes its first cell.
    quotes, newlines, borders = positions(_QUOTE), positions(_NEWLINE), [ord(sep), _NEWLINE, _QUOTE]
    opening, closing = quotes[::2], quotes[1::2]
    if (
        len(opening) != len(closing)
        or not np.isin(codes[opening - 1], borders).all()
        or not np.isin(codes[closing + 1], [*borders, _RETURN]).all()
        or (codes[positions(_RETURN) + 1] != _NEWLINE).any()
    ):
        return None
    last_lines = np.flatnonzero(np.searchsorted(quotes, newlines) % 2 == 0)
    if len(quotes):
        before = np.searchsorted(every := positions(ord(sep)), quotes)
        separators = len(every) - (before[1::2] - before[::2]).sum()
    else:
        separators = np.count_nonzero(codes == ord(sep))
    # polars refuses a long row, so if the separators add up, none is short either.
    if separators != len(last_lines) * (len(names) - 1):
        return None
    try:
        schema = dict.fromkeys(names, pl.String)
        frame = pl.read_csv(content, has_header=False, separator=sep, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if frame.height != len(last_lines):
        return None
    if len(newlines) > frame.height and _may_swallow_rows(frame, sep):
        return None
    if (closing - opening == 1).any():
        frame = frame.select(pl.all().replace("", None))
    if not verbatim and "'" in block:
        frame = unguarded(frame)
    return Rows(frame, np.append(0, last_lines[:-1] + 1), len(newlines))


def _may_swallow_rows(frame: pl.DataFrame, sep: str) -> bool:
    """Whether a cell holds what looks like a numbered row, as between two stray quotes."""
    pattern = rf"\n\d+\x{{{ord(sep):x}}}"
    return frame.width > 1 and bool(pl.concat(frame.get_columns()).str.contains(pattern).any())
