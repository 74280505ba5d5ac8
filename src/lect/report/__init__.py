"""Results as offline HTML, SVG and PNG."""

from typing import Any

from lect.core.messages import working
from lect.io import PathLike

__all__ = ["write_report"]


@working("Drawing the report")
def write_report(subject: Any, path: PathLike) -> None:
    """Write a report, as one HTML file that needs no network.

    Args:
        subject: A fitted model or a result.
        path: The .html file.

    Example::

        lect.write_report(model, "model.html")
    """
    from lect.report.catalogue import build  # it imports every task

    build(subject).save(path)
