"""The suite's cases, a module for each task.

These modules import only the standard library and `lect` itself at the top, so that no side's peak
memory includes the libraries of another.
"""

from importlib import import_module
from importlib.util import find_spec

from harness import CASES

TASKS = (
    "general",
    "classify",
    "texts",
    "coders",
    "tables",
    "dialect",
    "quiz",
    "nextword",
)


def load() -> None:
    for task in TASKS:
        if find_spec(f"cases.{task}"):
            import_module(f"cases.{task}")
        for case in CASES.values():
            case.task = case.task or task
