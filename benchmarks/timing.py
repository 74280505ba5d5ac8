"""What every benchmark shares: the data folder, timing, peak memory and the table of ratios."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")
# A child's peak memory starts at its parent's size, so a small parent launches it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print(chr(0), time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder of benchmark data")
    return arguments


def timed(work: Callable[[], Value], repeats: int = 1) -> tuple[float, Value]:
    """The shortest of some runs in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def run_python(*arguments: object) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output of a fresh interpreter with these arguments."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *command], stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    output, _, usage = done.stdout.rpartition("\0")
    seconds, kilobytes = map(float, usage.split())
    return seconds, kilobytes / 1024, output


def print_ratio(task: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{task:<46} lect {ours:9.4g} s   {peer:<24} {theirs:9.4g} s  {theirs / ours:7.1f}x")
    sys.stdout.flush()
