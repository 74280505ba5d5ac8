"""The apostrophe that keeps a spreadsheet from calculating a CSV cell, put on and taken off."""

import polars as pl

_OPERAND = r"""(?:[0-9][0-9.,]*%?|(?:\w+!)?\$?[A-Za-z]{1,3}\$?[0-9]+|"[^"]*")"""
_TERM = rf"[\s(+-]*{_OPERAND}[\s)]*"
_NUMBER = r"^'*\s*[+-][0-9.,]+[eE][+-]?[0-9]+\s*$"
# A cell that already has apostrophes gets one more, so that taking one off gives it back.
_FORMULA = (
    r"(?s)^'*\s*(?:=|[+@-](?:.*(?:\w\(|\|)|\s*[A-Z]{2,}\s+\(.*\)\s*$"
    rf"|{_TERM}(?:[-+*/^&<>=]+{_TERM})+$|\$?[A-Z]{{1,3}}\$?[0-9]+\s*$))"
)


def _texts(frame: pl.DataFrame) -> pl.Series:
    texts = [column for column in frame.iter_columns() if column.dtype == pl.String]
    return pl.concat(texts) if texts else pl.Series(dtype=pl.String)


def _changed(frame: pl.DataFrame, change: pl.Expr, only: pl.Expr) -> pl.DataFrame:
    cells = pl.col(pl.String)
    chosen = only & cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
    return frame.with_columns(pl.when(chosen).then(change).otherwise(cells).name.keep())


def guarded(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame whose texts no spreadsheet will calculate.

    >>> guarded(pl.DataFrame({"a": ["=1+1", "@SUM(1)", "-2*3", "-2.5", "@ann hi"]}))["a"].to_list()
    ["'=1+1", "'@SUM(1)", "'-2*3", '-2.5', '@ann hi']
    """
    if not _texts(frame).str.contains(_FORMULA).any():
        return frame
    return _changed(frame, pl.col(pl.String).str.replace("^", "'"), pl.lit(True))


def unguarded(frame: pl.DataFrame) -> pl.DataFrame:
    texts, cells = _texts(frame), pl.col(pl.String)
    if not texts.filter(texts.str.starts_with("'")).str.contains(_FORMULA).any():
        return frame
    return _changed(frame, cells.str.slice(1), cells.str.starts_with("'"))
