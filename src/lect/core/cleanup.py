"""What must be undone even if a command is stopped in the middle of a kernel."""

import atexit
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_pending: list[Callable[[], object]] = []


@contextmanager
def cleaning_up(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` after the block, or at `clean_up_now`. It may be called by both."""
    _pending.append(action)
    try:
        yield
    finally:
        action()
        _pending.remove(action)


@contextmanager
def pausing_collection() -> Iterator[None]:
    """Hold off Python's search for cycles while a block makes many lists or dicts, and no cycle."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def clean_up_at_exit(action: Callable[[], object]) -> None:
    _pending.append(action)
    atexit.register(action)


def clean_up_now() -> None:
    for action in _pending[::-1]:
        with suppress(OSError):
            action()
