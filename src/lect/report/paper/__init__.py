"""Tables and figures for a paper."""

from pathlib import Path
from typing import Any

from lect.core.errors import LectError, check_choice
from lect.core.messages import working
from lect.io.paths import PathLike, atomic_path, check_output, extension

TABLE_FORMATS = (".tex", ".docx", ".md")
FIGURE_FORMATS = ("svg", "pdf", "png")


def check_tables_output(path: PathLike, inputs: Any = ()) -> None:
    check_output(path, inputs)
    if extension(path) not in TABLE_FORMATS:
        raise LectError(
            f"Tables for a paper are LaTeX, Word or Markdown. End {path} in .tex, .docx or .md."
        )
    if extension(path) == ".docx" and Path(path).exists():
        from lect.report.paper.tables import is_unedited

        if not is_unedited(path):
            raise LectError(f"{path} is a document that this would overwrite. Choose another name.")


def check_figures_output(folder: PathLike, kind: str) -> None:
    check_choice("format for figures", kind, FIGURE_FORMATS)
    if not (Path(folder).is_dir() or (Path(folder).parent.is_dir() and not Path(folder).exists())):
        raise LectError(f"Can't write figures in {folder}. Name a folder, new or not.")


def write_tables(subject: Any, path: PathLike) -> None:
    """Write the tables that a result prints, whole, for a paper.

    Args:
        subject: A result, or a fitted model for its evaluation.
        path: A .tex file (which needs booktabs), a .docx or a .md.

    Example::

        lect.write_tables(result, "tables.docx")
    """
    from lect.report.paper.tables import WRITERS

    check_tables_output(path)
    result = subject if hasattr(subject, "paper_tables") else getattr(subject, "evaluation_", None)
    if result is None:
        raise LectError(f"A {type(subject).__name__} has no tables. Pass a model or a result.")
    content = WRITERS[extension(path)](list(result.paper_tables().items()))
    with atomic_path(path, is_table=True) as partial:
        partial.write_bytes(content)


@working("Drawing the figures")
def write_figures(subject: Any, folder: PathLike, format: str = "svg") -> list[Path]:
    """Write each figure of a report, with a CSV file of its data.

    Args:
        subject: A fitted model or a result.
        folder: Where to write figure-1.svg, figure-1.csv and so on, and captions.md.
        format: 'svg', 'pdf' or 'png'.

    Returns:
        The figures' files.

    Example::

        lect.write_figures(result, "figures", "pdf")
    """
    from lect.report.catalogue import build

    check_figures_output(folder, format)
    return build(subject).save_figures(Path(folder), format)
