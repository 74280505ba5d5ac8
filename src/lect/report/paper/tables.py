"""Tables as LaTeX, Markdown, Word and CSV. Users' text stays text in each."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO

import polars as pl

from lect.core.errors import LectError
from lect.core.messages import printable
from lect.core.results import format_cell
from lect.io.columns.cells import as_text
from lect.io.paths import PathLike
from lect.io.tables.formulas import guarded

Captioned = Sequence[tuple[str, pl.DataFrame]]
MOST_ROWS = 2000
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"−": "$-$", "±": r"$\pm$", "×": r"$\times$", "²": "$^2$"}
)
_FIGURE = re.compile(r"[-+<]?[\d.,]+%?( \(.*\))?")
_LONG_CELL, _WRITER = 45, "lect"


def _cells(frame: pl.DataFrame) -> tuple[list[list[str]], list[bool]]:
    """The header and rows as text, and which columns hold figures."""
    if frame.height > MOST_ROWS:
        raise LectError(
            f"A table for a paper has at most {MOST_ROWS:,} rows, not {frame.height:,}. Use "
            "<<output>>."
        )
    header = [name.replace("_", " ") for name in frame.columns]
    rows = [
        [printable(" ".join(format_cell(v).split())) for v in row]
        for row in (header, *frame.iter_rows())
    ]
    columns = list(zip(*rows, strict=True))
    return rows, [all(_FIGURE.fullmatch(cell) for cell in column[1:] if cell) for column in columns]


def latex(tables: Captioned) -> bytes:
    parts = ["% Needs \\usepackage{booktabs}"]
    for caption, frame in tables:
        rows, figures = _cells(frame)
        long = [max(map(len, column)) > _LONG_CELL for column in zip(*rows, strict=True)]
        wrapped = f"p{{{0.5 / max(sum(long), 1):.2f}\\linewidth}}"
        sides = "".join(
            "r" if f else wrapped if is_long else "l"
            for f, is_long in zip(figures, long, strict=True)
        )
        head, *body = (
            " & ".join(re.sub(r"(?<![\w.])-(?=\d)", "−", cell).translate(_LATEX) for cell in row)
            + r" \\"
            for row in rows
        )
        titled = [f"\\caption{{{printable(caption).translate(_LATEX)}}}"] * bool(caption)
        lines = [r"\begin{table}", r"\centering", *titled, f"\\begin{{tabular}}{{{sides}}}"]
        lines += [
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        parts.append("\n".join(lines))
    return ("\n\n".join(parts) + "\n").encode("utf-8", "replace")


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", printable(" ".join(text.split())))


def markdown(tables: Captioned) -> bytes:
    parts = []
    for caption, frame in tables:
        rows, figures = _cells(frame)
        head, *body = ("| " + " | ".join(map(markdown_text, row)) + " |" for row in rows)
        rule = "|" + "".join("---:|" if is_figure else "---|" for is_figure in figures)
        parts += [f"**{markdown_text(caption)}**"] * bool(caption) + [
            "\n".join([head, rule, *body])
        ]
    return ("\n\n".join(parts) + "\n").encode("utf-8", "replace")


def word(tables: Captioned) -> bytes:
    import docx
    from docx.enum.text import WD_ALIGN_PARAGRAPH

    def safe(text: str) -> str:
        return re.sub("[\ud800-\udfff\ufffe\uffff]", "?", printable(text))

    document, buffer = docx.Document(), BytesIO()
    document.core_properties.author = document.core_properties.comments = ""
    document.core_properties.last_modified_by = _WRITER
    for caption, frame in tables:
        rows, figures = _cells(frame)
        document.add_paragraph(safe(caption), "Caption")
        table = document.add_table(0, frame.width, "Light Shading")
        for row in rows:
            for cell, text, is_figure in zip(table.add_row().cells, row, figures, strict=True):
                [paragraph] = cell.paragraphs
                paragraph.add_run(safe(text))
                if is_figure:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    document.save(buffer)
    return buffer.getvalue()


def is_unedited(path: PathLike) -> bool:
    """Whether a Word file is as `word` wrote it. Saving it in an editor changes this mark."""
    import docx

    with suppress(Exception):
        return bool(docx.Document(str(path)).core_properties.last_modified_by == _WRITER)
    return False


def csv(frame: pl.DataFrame) -> bytes:
    plain = pl.DataFrame(
        [column if column.dtype.is_numeric() else as_text(column) for column in frame]
    )
    names = guarded(pl.DataFrame({"name": frame.columns}))["name"]
    return (
        guarded(plain)
        .rename(dict(zip(frame.columns, names, strict=True)))
        .write_csv()
        .encode("utf-8-sig")
    )


WRITERS: dict[str, Callable[[Captioned], bytes]] = {".tex": latex, ".md": markdown, ".docx": word}
