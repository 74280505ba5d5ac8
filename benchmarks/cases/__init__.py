"""The suite's cases, a module for each task.

These modules import only the standard library and `lect` itself at the top, so that no side's peak
memory includes the libraries of another.
"""

from importlib import import_module

from harness import CASES

TASKS = ("classify", "texts", "coders", "tables", "dialect", "nextword", "files")


def load() -> None:
    for task in TASKS:
        import_module(f"cases.{task}")
        for case in CASES.values():
            case.task = case.task or task
