"""Orange's .tab files: a row of names, a row of types and a row of flags."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from lect.io.exports.base import Header, Row
from lect.io.roles import PARADATA, WEIGHT
from lect.io.table import Variable, unique_names

_DISCRETE = ("d", "discrete", "categorical")
_TYPES = (*_DISCRETE, "c", "continuous", "numeric", "s", "string", "text", "t", "time", "basket")
_FLAG = r"(?:class|c|meta|m|ignore|i|weight|w|-dc \S+|[^\s=]+=(?:\\ |\S)*)"
_FLAGS = re.compile(rf"\s*(?:{_FLAG}(?:\s+{_FLAG})*)?\s*")
_PREFIXED = re.compile(r"([cmiw]?[CDTS]|[cmiw])#(.+)")
_ROLES = {"i": PARADATA, "ignore": PARADATA, "m": PARADATA, "meta": PARADATA}
_ROLES |= {"w": WEIGHT, "weight": WEIGHT}


def header(rows: Sequence[Row]) -> Header | None:
    if any("#" in (cell or "") for cell in rows[0][:100]):
        found = [_PREFIXED.fullmatch(cell or "") for cell in rows[0]]
        if any(match and match[1][-1].isupper() for match in found):
            names = [m[2] if m else cell for m, cell in zip(found, rows[0], strict=True)]
            codes = [match[1] if match else "" for match in found]
            kinds = ["d" if "D" in code else "" for code in codes]
            return _header(names, kinds, [code.rstrip("CDTS") for code in codes], 1)
    if len(rows) < 3 or not len(rows[1]) == len(rows[0]) >= len(rows[2]):
        return None
    kinds, flags = ([(cell or "").strip() for cell in row] for row in rows[1:3])
    typed = [kind.lower() in _TYPES for kind in kinds]
    listed = all(
        is_type or not kind or " " in kind for is_type, kind in zip(typed, kinds, strict=True)
    )
    if not any(typed) or not listed or not all(map(_FLAGS.fullmatch, flags)):
        return None
    # One letter in each of two rows may be answers, such as c and m.
    is_spelled_out = any(len(word) > 1 for word in (*flags, *(k for k in kinds if k in _TYPES)))
    if not is_spelled_out and (len(kinds) < 3 or all(flags)):
        return None
    return _header(rows[0], kinds, flags, 3)


def _header(cells: Row, kinds: list[str], flags: list[str], rows: int) -> Header:
    names, variables = unique_names(cells), {}
    for name, kind, flag in zip_longest(names, kinds, flags, fillvalue=""):
        words = flag.split()
        is_listed = kind.lower() not in _TYPES and " " in kind
        variables[name] = Variable(
            aliases=(("label",) if {"class", "c"} & set(words) else ()),
            role=next((_ROLES[word] for word in words if word in _ROLES), None),
            level="nominal" if is_listed or kind.lower() in _DISCRETE else None,
            missing=("?", "~"),
        )
    return Header(names, rows, "Orange", variables)
