"""Errors that name their cause and a remedy."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib import import_module
from itertools import islice
from typing import Any, SupportsInt

from lect.core.parameters import mentioned, worded


class LectError(ValueError):
    """A mistake in the input or settings. The command prints it and exits with 2."""

    @property
    def parameters(self) -> list[str]:
        """The arguments that the message names, such as `["header_row"]`."""
        return mentioned(super().__str__())

    def __str__(self) -> str:
        return worded(super().__str__())


def quoted(value: object, width: int = 60) -> str:
    """A user's value, quoted and cut to fit in a message."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def listed(values: Collection[object], most: int = 8) -> str:
    """Quoted values for a message.

    >>> listed(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    shown = ", ".join(quoted(value) for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: SupportsInt, noun: str, plural: str = "") -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{int(count):,} {noun if int(count) == 1 else plural or noun + 's'}"


def unknown(what: str, name: object, known: Iterable[str], where: str = "") -> LectError:
    """The error for a name that isn't among the known ones, with the nearest as a hint."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {quoted(by_folded[nearest[0]])}?" if nearest else ""
    place = f" in {where}" if where else ""
    options = listed(by_folded.values(), 12)
    return LectError(f"There is no {what} {quoted(name)}{place}.{hint} Choose from {options}.")


def check_choice(what: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        raise unknown(what, name, known)


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise LectError(
            f"{purpose} needs the '{extra}' extra. In lect's source folder, run: "
            f'pip install ".[{extra}]"'
        ) from error
