"""The process that does one job of `lect app`: a line of JSON in, and such lines out."""

import json
import os
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from cyclopts import CycloptsError

from lect.cli import app
from lect.cli.common import receiver
from lect.core.cleanup import clean_up_now
from lect.core.errors import LectError
from lect.core.messages import listening
from lect.core.parameters import as_field, naming_parameters
from lect.core.provenance import running
from lect.core.results import Result, format_cell, jsonable

_ROWS_SHOWN, _REPORT_SECONDS = 60, 0.2


class _Reporter:
    def __init__(self, stream: IO[str]) -> None:
        self._stream, self._lock, self._last = stream, threading.Lock(), ("", 0.0)

    def say(self, **fields: Any) -> None:
        with self._lock:
            print(json.dumps(jsonable(fields)), file=self._stream, flush=True)

    def note(self, message: str) -> None:
        """Notes come with the result."""

    def progress(self, description: str, done: float, total: float | None) -> None:
        if description != self._last[0] or time.monotonic() > self._last[1] + _REPORT_SECONDS:
            self._last = description, time.monotonic()
            self.say(doing=description, share=done / total if total else None)


def _answer(result: Result, notes: list[str]) -> dict[str, Any]:
    tables = [
        {
            "title": title,
            "columns": frame.columns,
            "rows": [list(map(format_cell, row)) for row in frame.head(_ROWS_SHOWN).iter_rows()],
            "more": max(frame.height - _ROWS_SHOWN, 0),
        }
        for title, frame in result.tables().items()
        if not frame.is_empty()
    ]
    shown = {"summary": result.summary(), "tables": tables, "notes": notes}
    return {"shown": shown, "figures": result.to_dict()}


def _do(work: Mapping[str, Any]) -> Any:
    if "chore" in work:
        from lect.workflows.project.chores import CHORES
        from lect.workflows.project.folder import Project

        return CHORES[work["chore"]](Project("."), **work["arguments"])
    answers: list[dict[str, Any]] = []
    receiver.set(lambda result, notes: answers.append(_answer(result, notes)))
    with running(work["arguments"]):
        app(work["arguments"], exit_on_error=False, print_error=False)
    return answers[-1]


def _end_with_the_server() -> None:
    while os.read(0, 1024):
        pass
    clean_up_now()
    os._exit(1)


def main() -> None:
    reporter, sys.stdout = _Reporter(sys.stdout), sys.stderr
    if not (line := sys.stdin.readline()):  # the server has ended
        return
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    with suppress(AttributeError):  # Windows has no nice
        os.nice(3)
    with naming_parameters(as_field), listening(reporter):
        try:
            reporter.say(answer=_do(json.loads(line)))
        except LectError as error:
            reporter.say(error=str(error), parameters=error.parameters)
        except (CycloptsError, OSError) as error:
            reporter.say(error=str(error))
        except MemoryError:
            reporter.say(error="This machine ran out of memory. Use fewer rows.")
        except KeyboardInterrupt:
            return
        except Exception as error:
            reporter.say(error=f"This is a fault of lect's: {error!r}. The terminal has more.")
            raise


if __name__ == "__main__":
    main()
