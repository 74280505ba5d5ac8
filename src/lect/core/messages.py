"""Notes and progress: what the library tells its user on the side, on stderr."""

import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Protocol

from lect.core.cleanup import cleaning_up
from lect.core.parameters import worded

logger = logging.getLogger("lect")
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())
_muted: ContextVar[bool] = ContextVar("muted", default=False)
_quiet: ContextVar[bool] = ContextVar("quiet", default=False)
_in_progress: ContextVar[bool] = ContextVar("in_progress", default=False)
_listener: ContextVar["Listener | None"] = ContextVar("listener", default=None)
_display: ContextVar["_Display | None"] = ContextVar("display", default=None)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PROGRESS_DELAY_SECONDS = 1.3
_REDRAW_SECONDS = 0.1


def printable(text: str) -> str:
    """Replace control characters, so that users' text can't drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


class Listener(Protocol):
    """Receives notes and progress, perhaps from several threads. See `listening`."""

    def note(self, message: str) -> None:
        """Receive something that lect decided or noticed."""

    def progress(self, description: str, done: float, total: float | None) -> None:
        """Receive how far the current step has come. Some steps have no `total`."""


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send a block's notes and progress to a listener, and not to stderr.

    Args:
        listener: An object with the methods of `Listener`.

    Returns:
        A context manager.

    Example::

        with lect.listening(status_bar):
            model.fit(texts, labels)
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def note(message: str) -> None:
    """Tell the user about something lect decided or noticed, through the `lect` logger."""
    if _muted.get():
        return
    collectors = _collectors.get()
    if not _quiet.get():
        message = worded(message)  # a worker's notes are worded where they are shown
        if not any(message in notes for notes in collectors):
            if (listener := _listener.get()) is None:
                logger.warning("Note: %s", printable(message))
            else:
                listener.note(message)
    for notes in collectors:
        if message not in notes:
            notes.append(message)


@contextmanager
def collect_notes(quietly: bool = False) -> Iterator[list[str]]:
    """Gather the notes made inside the block, each once; `quietly`, without logging them."""
    notes: list[str] = []
    quiet_token = _quiet.set(quietly or _quiet.get())
    token = _collectors.set((*_collectors.get(), notes))
    try:
        yield notes
    finally:
        _collectors.reset(token)
        _quiet.reset(quiet_token)


@contextmanager
def muted() -> Iterator[None]:
    """Drop notes, for work that repeats what has been reported already."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


class _Step:
    def __init__(self, description: str, total: float | None) -> None:
        self.description, self.total, self.done = description, total, 0.0
        self.listener: Listener | None = None

    def advance(self, amount: float = 1) -> None:
        self.done += amount
        if self.listener is not None:
            self.listener.progress(self.description, self.done, self.total)


class _Display(threading.Thread):
    """Shows whichever step is current, once the work has proved slow."""

    def __init__(self, step: _Step) -> None:
        super().__init__(daemon=True)
        self.step, self.ended = step, threading.Event()

    def run(self) -> None:
        said = set()
        while not self.ended.wait(_PROGRESS_DELAY_SECONDS):
            if sys.stderr.isatty():
                self._draw()
            elif "ipykernel" in sys.modules:
                self._overwrite()
            elif (description := self.step.description) not in said:
                said.add(description)
                logger.info("%s…", description)

    def end(self) -> None:
        self.ended.set()
        self.join()

    def _overwrite(self) -> None:
        """A notebook can go back to the start of a line, but knows no other cursor move."""
        width = 0
        while not self.ended.wait(_REDRAW_SECONDS):
            step = self.step
            line = f"{step.description}… " + (f"{step.done / step.total:.0%}" if step.total else "")
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
        print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)

    def _draw(self) -> None:
        from rich.console import Console
        from rich.progress import Progress, TimeElapsedColumn

        columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
        console = Console(stderr=True, soft_wrap=True)
        with Progress(
            *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
        ) as bars:
            while not self.ended.is_set():
                step = self.step
                task = bars.add_task(step.description, total=step.total)
                while step is self.step and not self.ended.wait(_REDRAW_SECONDS):
                    bars.update(task, completed=step.done, refresh=True)
                bars.remove_task(task)


@contextmanager
def _showing(step: _Step) -> Iterator[None]:
    if _muted.get() or _in_progress.get():
        yield
        return
    if (listener := _listener.get()) is not None:
        step.listener = listener
        step.advance(0)
        yield
        return
    display = _display.get()
    with ExitStack() as stack:
        if display is None:
            display = _Display(step)
            display.start()
            stack.enter_context(cleaning_up(display.end))
            stack.callback(_display.reset, _display.set(display))
        stack.callback(setattr, display, "step", display.step)
        display.step = step
        yield


@contextmanager
def working(description: str) -> Iterator[None]:
    """Show that a slow block is under way. A `progress` inside it takes over while it lasts."""
    with _showing(_Step(description, None)):
        yield


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar if the block is slow, and yield `advance(amount=1)`. The outermost bar wins."""
    step = _Step(description, total)
    with _showing(step):
        token = _in_progress.set(True)
        try:
            yield step.advance
        finally:
            _in_progress.reset(token)
