"""Results as offline HTML, SVG and PNG."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from lect.errors import LectError
from lect.io import PathLike
from lect.messages import working

__all__ = ["write_report"]


@working("Drawing the report")
def write_report(subject: Any, path: PathLike) -> None:
    """Write a trained model or a result as one HTML file that needs no network."""
    # Each task's report is `build` in the module here that has the task's name.
    root, _, rest = type(subject).__module__.partition(".")
    name = f"lect.report.{rest.partition('.')[0]}"
    if root != "lect" or find_spec(name) is None:
        raise no_report(subject)
    import_module(name).build(subject).save(path)


def no_report(subject: object) -> LectError:
    return LectError(f"A {type(subject).__name__} has no report. Pass a model or a result.")
