"""What must be undone even if a command is stopped in the middle of a kernel."""

import atexit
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


def clean_up_at_exit(action: Callable[[], object]) -> None:
    _pending.append(action)
    atexit.register(action)


def clean_up_now() -> None:
    for action in _pending[::-1]:
        with suppress(OSError):
            action()
