"""Declaring the suite's cases, and measuring one side of one case.

A side is a function that takes a `Bench`, prepares its input and returns the work to time: a
callable, a `Process`, or anything else with `measure()`. Each runs in an interpreter of its own, so
that its peak memory is its own.
"""

import os
import resource
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from multiprocessing import get_context
from pathlib import Path

from timing import run_python, timed

# Work is repeated until it has had this long, and its shortest run counts.
BUDGET_SECONDS = 0.6
# A first run that is shorter may be mostly imports and cold caches, so it is never the only one.
# A peer's call may also have worker processes to start.
WARM_SECONDS, PEER_WARM_SECONDS = 3.0, 12.0
START_UP = "Starting takes 0.6 to 1 s: importing NumPy and polars, and loading Numba kernels."


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    scale: int
    """1 at the usual size, and 10 at ten times that."""

    def output(self, name: str) -> Path:
        """A free path for the work to write to."""
        path = self.folder / "outputs" / name
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        return path

    def at(self, scale: int) -> "Bench":
        return Bench(self.data, self.folder, scale)


Side = Callable[[Bench], object]


@dataclass
class Case:
    name: str
    """The command, Python name or route."""
    input: str
    """What it is given at the usual size."""
    ours: Side
    limit: str = ""
    """What holds the row back, if it misses an aim."""
    threads: bool = False
    """Whether to run the largest size on one core as well."""
    task: str = ""
    peers: dict[str, Side] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.name}: {self.input}"

    def peer(self, name: str, side: Side) -> "Case":
        """Add a tool, or a plain script, that does the same job. The fastest one is reported."""
        self.peers[name] = side
        return self


CASES: dict[str, Case] = {}


def case(name: str, input: str, ours: Side, **options) -> Case:
    added = Case(name, input, ours, **options)
    if added.title in CASES:
        raise ValueError(f"Two cases are called {added.title}")
    CASES[added.title] = added
    return added


def made(suffix: str) -> Callable:
    """Turn `write(bench, path, *more)` into `path_of(bench, *more)`, which writes it once."""

    def decorate(write: Callable) -> Callable:
        @wraps(write)
        def path_of(bench: Bench, *more: object) -> Path:
            task = write.__module__.rpartition(".")[2]
            name = "-".join(map(str, (task, write.__name__, *more, bench.scale))) + suffix
            path, draft = bench.folder / name, bench.folder / f"draft-{name}"
            if not path.exists():
                # In another process, which keeps the making out of the measured peak.
                maker = get_context("spawn").Process(
                    target=_write, args=(path_of, bench, draft, *more)
                )
                maker.start()
                maker.join()
                if maker.exitcode:
                    raise SystemExit(f"Making {name} failed")
                shutil.move(draft, path)
            return path

        return path_of

    return decorate


def _write(path_of: Callable, *arguments: object) -> None:
    from lect.core.messages import muted

    with muted():
        path_of.__wrapped__(*arguments)


@dataclass(frozen=True)
class Process:
    """A whole run of Python, from start to exit."""

    arguments: tuple

    def measure(self) -> dict:
        return _best(lambda: run_python(*self.arguments)[:2])


def command(*arguments: object) -> Process:
    return Process(("-m", "lect", *arguments))


def script(function: Callable, *arguments: object) -> Process:
    """A user's script that calls a function of `peers/`. Its arguments arrive as text."""
    name = function.__name__
    source = f"import sys; from {function.__module__} import {name}; {name}(*sys.argv[1:])"
    return Process(("-c", source, *arguments))


def measure(work: object, is_peer: bool) -> dict:
    """The work's seconds, and its process's peak megabytes, the input included."""
    if not callable(work):
        return work.measure()
    warm = PEER_WARM_SECONDS if is_peer else WARM_SECONDS
    return _best(lambda: (timed(work)[0], _peak_megabytes()), warm)


def gain_from_cores(work: Callable) -> dict:
    """How many times as fast all cores are as one: at the whole work, and at its threaded parts."""
    from threadpoolctl import threadpool_limits

    from lect.runtime import parallel

    threaded = []

    class TimedTeam(parallel._ThreadTeam):
        def __enter__(self):
            self.start = time.perf_counter()
            return self

        def __exit__(self, *error):
            super().__exit__(*error)
            threaded.append(time.perf_counter() - self.start)

    def once() -> tuple[float, float]:
        threaded.clear()
        return timed(work)[0], sum(threaded)

    def on(cores: set[int]) -> tuple[float, float]:
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), cores)
        with threadpool_limits(len(cores)):
            # A first run also pays for fresh memory, which one thread and several draw apart.
            first = once()
            return min(first, *(once() for _ in range(1 if first[0] > WARM_SECONDS else 3)))

    parallel._ThreadTeam, every = TimedTeam, os.sched_getaffinity(0)
    (one, _), (many, shared) = on({min(every)}), on(every)
    return {"threads": one / many, "kernels": (one - (many - shared)) / shared}


def _best(once: Callable[[], tuple[float, float]], warm: float = WARM_SECONDS) -> dict:
    seconds, megabytes = once()
    spent = 0.0 if seconds < warm else BUDGET_SECONDS
    for _ in range(1000):
        if spent >= BUDGET_SECONDS:
            break
        again = once()[0]
        seconds, spent = min(seconds, again), spent + again
    return {"seconds": seconds, "megabytes": megabytes}


def _peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1024**2 if sys.platform == "darwin" else 1024)
