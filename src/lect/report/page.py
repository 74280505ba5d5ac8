"""A report, built block by block and saved as one HTML file. All text is escaped."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from lect.core.errors import counted
from lect.core.messages import printable
from lect.core.provenance import provenance
from lect.core.results import Estimate, format_cell
from lect.io import write_table
from lect.io.paths import PathLike, atomic_path, check_page_output
from lect.report.figures import narrow_svg, readable_width, render, save_figure
from lect.report.paper import tables
from lect.report.paper.figure_data import figure_data
from lect.stats.evaluation import says_noise

templates = Environment(
    loader=PackageLoader("lect.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_NOT_PROSE = re.compile(r"(\bRT )?@\S+|https?:\S+")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]")


def _direction(value: Any) -> str:
    """By most of a text's letters, as on the served pages. dir="auto" goes by the first."""
    letters = "".join(filter(str.isalpha, _NOT_PROSE.sub("", str(value))))
    return "rtl" if 2 * len(_RIGHT_TO_LEFT.findall(letters)) > len(letters) else "ltr"


templates.filters |= {"cell": format_cell, "direction": _direction}

_MOST_ROWS_LINKED, _MOST_POINTS_LINKED = 200, 3000


def _link(content: bytes, media_type: str = "application/octet-stream") -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _narrow_link(figure: Figure) -> str | None:
    svg = narrow_svg(figure)
    return _link(printable(svg.decode()).encode(), "image/svg+xml") if svg else None


def _table_links(caption: str, frame: pl.DataFrame) -> dict[str, tuple[str, str]]:
    if not 0 < frame.height <= tables.MOST_ROWS:
        return {}
    return {
        "LaTeX": ("tex", _link(tables.latex([(caption, frame)]))),
        "Markdown": ("md", _link(tables.markdown([(caption, frame)]))),
        "CSV": ("csv", _link(tables.csv(frame))),
    }


class Report:
    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self._blocks: list[dict[str, Any]] = []
        self._section, self._top = "", 0
        self._tables: list[tuple[str, pl.DataFrame]] = []
        self._figures: list[tuple[Figure, str, pl.DataFrame]] = []
        self.made: dict[str, Any] | None = None

    def _add(self, kind: str, **fields: Any) -> Self:
        self._blocks.append({"kind": kind, **fields})
        return self

    def heading(self, text: str) -> Self:
        return self._add("heading", text=f"{self._section}: {text}" if self._section else text)

    def section(self, name: str) -> Self:
        """A part that repeats for each of several things. Its verdict of noise stays in it."""
        self._section = ""
        self.heading(name)
        self._section, self._top = name, len(self._blocks)
        return self

    def paragraphs(self, *texts: str) -> Self:
        return self._add("paragraphs", texts=self._without_verdict(texts))

    def callouts(self, texts: Iterable[str]) -> Self:
        """Warnings and notes, set apart."""
        return self._add("callouts", texts=self._without_verdict(texts))

    def closing_notes(self, texts: Iterable[str]) -> Self:
        """Those of the notes that the report doesn't give yet, in a last section."""
        said = " ".join(text for block in self._blocks for text in block.get("texts", ()))
        if missing := [text for text in dict.fromkeys(texts) if text not in said]:
            self._section, self._top = "", 0
            self.heading("Notes").callouts(missing)
            count = counted(len(missing), "note")
            self._blocks.insert(0, {"kind": "see_notes", "text": f"{count} on the data and method"})
        return self

    def _without_verdict(self, texts: Iterable[str]) -> list[str]:
        """A verdict of noise goes to the top of the page."""
        texts = list(texts)
        self._blocks.insert(
            self._top, {"kind": "callouts", "texts": list(filter(says_noise, texts))}
        )
        return [text for text in texts if not says_noise(text)]

    def headline(self, figures: Mapping[str, Any]) -> Self:
        """A row of large figures. An `Estimate` shows its interval."""
        cards = [
            (name, value.value, value) if isinstance(value, Estimate) else (name, value, None)
            for name, value in figures.items()
        ]
        return self._add("headline", cards=cards)

    def table(self, frame: pl.DataFrame, caption: str = "", most: int = 200) -> Self:
        columns = [(name, dtype.is_numeric()) for name, dtype in frame.schema.items()]
        rows, hidden = frame.head(most).rows(), max(0, frame.height - most)
        self._tables.append((caption, frame.head(most)))
        return self._add(
            "table",
            columns=columns,
            rows=rows,
            hidden=hidden,
            caption=caption,
            number=len(self._tables),
        )

    def figure(self, figure: Figure, caption: str, data: pl.DataFrame | None = None) -> Self:
        """By default its data is read back from its marks."""
        self._figures.append((figure, caption, figure_data(figure) if data is None else data))
        return self._add("figure", caption=caption, number=len(self._figures))

    def methods(self, text: str) -> Self:
        """A passage to paste into a paper, under its heading."""
        return self.heading("For your methods section")._add("quote", text=text)

    def template(self, name: str, **fields: Any) -> Self:
        """A block of a task's own, from `report/templates`."""
        return self._add("markup", markup=Markup(templates.get_template(name).render(**fields)))

    def html(self) -> str:
        drawn = [printable(render(figure, "svg").decode()) for figure, _, _ in self._figures]
        shown = [
            (caption, frame.head(_MOST_ROWS_LINKED))
            for caption, frame in self._tables
            if frame.width
        ]
        return templates.get_template("report.html").render(
            title=self.title,
            subtitle=self.subtitle,
            blocks=self._blocks,
            svgs=[Markup(svg[svg.index("<svg") :]) for svg in drawn],
            narrow=[_narrow_link(figure) for figure, _, _ in self._figures],
            widths=[readable_width(figure) for figure, _, _ in self._figures],
            data=[
                _link(tables.csv(data)) if 0 < data.height <= _MOST_POINTS_LINKED else None
                for _, _, data in self._figures
            ],
            links=[_table_links(*table) for table in self._tables],
            word=_link(tables.word(shown)) if shown else None,
            made=self.made or provenance(),
        )

    def save_figures(self, folder: Path, kind: str) -> list[Path]:
        if not self._figures:
            return []
        folder.mkdir(exist_ok=True)
        paths = [folder / f"figure-{at + 1}.{kind}" for at in range(len(self._figures))]
        captions = []
        for path, (figure, caption, data) in zip(paths, self._figures, strict=True):
            save_figure(figure, path)
            if data.height:
                write_table(data, path.with_suffix(".csv"))
            captions.append(f"- {path.name}: {tables.markdown_text(caption)}\n")
        with atomic_path(folder / "captions.md") as partial:
            partial.write_text("".join(captions), "utf-8", "replace")
        return paths

    def save(self, path: PathLike) -> None:
        check_page_output(path)
        with atomic_path(path) as partial:
            partial.write_text(self.html(), encoding="utf-8", errors="replace")
