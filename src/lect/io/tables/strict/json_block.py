"""A block of JSON Lines whose records are flat, and all have the same keys and types."""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl

_DIGITS = "(?:0|[1-9][0-9]{0,14})"
_HEX = "[0-9a-fA-F]"
# An escaped surrogate must be half of a pair.
_ESCAPE = (
    rf'\\(?:["\\/bfnrt]|u[0-9a-ceA-CEfF]{_HEX}{{3}}|u[dD][0-7]{_HEX}{{2}}'
    rf"|u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}})"
)
_VALUES = {
    pl.String: rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE})*"',
    pl.Boolean: "true|false",
    pl.Int64: "-?(?:0|[1-9][0-9]{0,17}|[1-8][0-9]{18})",
    pl.Float64: rf"-?{_DIGITS}(?:\.[0-9]{{1,20}})?(?:[eE][-+]?[0-9]{{1,2}})?",
}
_MOST_KEYS = 200
Schema = Mapping[str, Any]


def record_pattern(schema: Schema) -> str | None:
    """A regular expression for whole lines of such records, in which any value may be null."""
    if not 0 < len(schema) <= _MOST_KEYS or not set(schema.values()) <= _VALUES.keys():
        return None
    pairs = []
    for name, dtype in schema.items():
        keys = {json.dumps(name), json.dumps(name, ensure_ascii=False)}
        key = "|".join(sorted(map(_literal, keys)))
        pairs.append(f"(?:{key}): ?(?:{_VALUES[dtype]}|null)")
    return rf"\A(?:\{{{', ?'.join(pairs)}\}}\r?\n)*\z"


def parse_records(block: str, schema: Schema, pattern: str) -> pl.DataFrame | None:
    """The block's rows, or None unless it matches the schema's pattern."""
    try:
        if pl.Series([block]).str.contains(pattern).item():
            return pl.read_ndjson(block.encode(), schema=schema)
    except pl.exceptions.PolarsError:
        pass
    return None


def _literal(text: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)
