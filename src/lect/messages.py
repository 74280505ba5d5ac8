"""Notes and progress: what the library tells its user on the side, on stderr."""

import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

logger = logging.getLogger("lect")
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())
_muted: ContextVar[bool] = ContextVar("muted", default=False)
_in_progress: ContextVar[bool] = ContextVar("in_progress", default=False)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PROGRESS_DELAY_SECONDS = 1.5


def printable(text: str) -> str:
    """Replace control characters, so that users' text can't drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


def note(message: str) -> None:
    """Tell the user about something lect decided or noticed, through the `lect` logger."""
    if _muted.get():
        return
    collectors = _collectors.get()
    if not any(message in notes for notes in collectors):
        logger.warning("Note: %s", printable(message))
    for notes in collectors:
        if message not in notes:
            notes.append(message)


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Gather the notes made inside the block, each once."""
    notes: list[str] = []
    token = _collectors.set((*_collectors.get(), notes))
    try:
        yield notes
    finally:
        _collectors.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """Drop notes, for work that repeats what has been reported already."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


class _Bar:
    """Counts work from the start, and appears only once the work has proved slow."""

    def __init__(self, description: str, total: float | None) -> None:
        self.description, self.total, self.done = description, total, 0.0
        self.display: Any = None

    def show(self) -> None:
        if not sys.stderr.isatty():
            logger.info("%s…", self.description)
            return
        from rich.console import Console
        from rich.progress import Progress, TimeElapsedColumn

        columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
        display = Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        self.task = display.add_task(self.description, total=self.total, completed=int(self.done))
        display.start()
        self.display = display

    def advance(self, amount: float = 1) -> None:
        self.done += amount
        if self.display is not None:
            self.display.update(self.task, completed=self.done)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar if the block is slow, and yield `advance(amount=1)`. The outermost bar wins."""
    bar = _Bar(description, total)
    if _in_progress.get() or _muted.get():
        yield bar.advance
        return
    token = _in_progress.set(True)
    timer = threading.Timer(_PROGRESS_DELAY_SECONDS, bar.show)
    timer.daemon = True
    timer.start()
    try:
        yield bar.advance
    finally:
        _in_progress.reset(token)
        timer.cancel()
        timer.join()
        if bar.display is not None:
            bar.display.stop()
