"""Keeps BLAS to one thread while ours run, since the two kinds would fight over the cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_limits: list[Any] = []


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def single_blas(worthwhile: bool = True) -> Iterator[None]:
    """The limit is the whole process's, so blocks on any threads undo it last in, first out."""
    if not worthwhile:
        yield
        return
    with _lock:
        _limits.append(_controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
