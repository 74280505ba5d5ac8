"""What every benchmark shares: the data folder, timing, peak memory and the table of ratios."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")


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
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, output


def print_ratio(task: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{task:<46} lect {ours:9.4g} s   {peer:<24} {theirs:9.4g} s  {theirs / ours:7.1f}x")
    sys.stdout.flush()
