"""Naming a parameter in a message, in the terms of the interface that is in use.

A message writes `<<name>>` or `<<name=value>>`, with the name of the Python argument.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Wording = Callable[[str, str | None], str]
"""From a parameter's name and perhaps a value, to what a user would type."""

_MENTION = re.compile(r"<<([a-z_]+)(?:=(.*?))?>>(?!>)", re.DOTALL)
_READING = ("sep", "encoding", "header_row", "sheet", "decimal", "footer_rows")
_LISTS = ("missing", "keep_value", "exclude", "coders", "labels", "order")
_MAPPINGS = ("missing", "types", "mapping")
_FLAGS = {"types": "type", "mapping": "map", "keep_value": "keep", "interval": "level"}
_TITLES = {
    "sep": "Separator",
    "decimal": "Decimal mark",
    "keep": "Real values",
    "keep_value": "Real values",
    "missing": "Codes for missing",
    "multilabel": "Several labels per text",
    "pretrained": "Use a pretrained model",
    "min_words": "Fewest words",
    "lat": "Latitude",
    "lon": "Longitude",
}


def as_argument(name: str, value: str | None) -> str:
    """As in Python.

    >>> as_argument("folds", "10"), as_argument("sep", ";"), as_argument("types", "age=number")
    ('folds=10', "ReadOptions(sep=';')", "types={'age': 'number'}")
    """
    if value is None:
        typed = "…"
    elif name in _LISTS or name in _MAPPINGS:
        key, _, rest = value.rpartition("=") if name in _MAPPINGS else ("", "", value)
        values = rest.split(",") if name in _LISTS else rest
        typed = repr({key: values} if key else values)
    else:
        typed = value if re.fullmatch(r"\d+(\.\d+)?|True|False", value) else repr(value)
    if name in _READING:
        return f"ReadOptions({name}={typed})"
    name = name.removesuffix("_value")
    return f"`{name}`" if value is None else f"{name}={typed}"


def as_flag(name: str, value: str | None) -> str:
    """As on the command line.

    >>> as_flag("header_row", "0"), as_flag("sep", ";"), as_flag("numeric", "False")
    ('--header-row 0', "--sep ';'", '--classes')
    """
    flag = "--" + _FLAGS.get(name, name).replace("_", "-")
    if name == "numeric":
        return "--classes" if value == "False" else flag
    if value == "False":
        return f"--no-{flag[2:]}"
    if value is None or value == "True":
        return flag
    if name in ("missing", "keep_value"):
        column, equals, codes = value.rpartition("=")
        return " ".join(f"{flag} {shlex.quote(column + equals + c)}" for c in codes.split(","))
    return f"{flag} {repr(value) if value in ('.', ',') else shlex.quote(value)}"


def as_query(name: str, value: str | None) -> str:
    """As in an upload's address. Other parameters are the host's to give, as flags."""
    if name not in (*_READING, "keep_value"):
        return as_flag(name, value)
    return f"?{name.removesuffix('_value')}={'…' if value is None else value}"


def field_title(name: str) -> str:
    return _TITLES.get(name) or _FLAGS.get(name, name).replace("_", " ").capitalize()


def as_field(name: str, value: str | None) -> str:
    """As in a form.

    >>> as_field("header_row", "0"), as_field("multilabel", "False")
    ('“Header row” as 0', '“Several labels per text” as no')
    """
    value = {"True": "yes", "False": "no", ".": "a full stop", ",": "a comma"}.get(
        value or "", value
    )
    return f"“{field_title(name)}”" + (f" as {value}" if value else "")


_wording: ContextVar[Wording] = ContextVar("wording", default=as_argument)


@contextmanager
def naming_parameters(wording: Wording) -> Iterator[None]:
    token = _wording.set(wording)
    try:
        yield
    finally:
        _wording.reset(token)


def worded(message: str) -> str:
    """The message with its parameters named for the interface in use."""
    return _MENTION.sub(lambda mention: _wording.get()(mention[1], mention[2]), message)


def mentioned(message: str) -> list[str]:
    names = (mention[1].removesuffix("_value") for mention in _MENTION.finditer(message))
    return list(dict.fromkeys(names))
