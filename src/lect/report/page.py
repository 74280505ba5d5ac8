"""A report, built block by block and saved as one HTML file. All text is escaped."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from lect import __version__
from lect.core.messages import printable
from lect.core.results import Estimate, format_cell
from lect.io.paths import PathLike, atomic_path, check_page_output
from lect.report.figures import render
from lect.stats.evaluation import says_noise

templates = Environment(
    loader=PackageLoader("lect.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters["cell"] = format_cell


class Report:
    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self._blocks: list[dict[str, Any]] = []

    def _add(self, kind: str, **fields: Any) -> Self:
        self._blocks.append({"kind": kind, **fields})
        return self

    def heading(self, text: str) -> Self:
        return self._add("heading", text=text)

    def paragraphs(self, *texts: str) -> Self:
        return self._add("paragraphs", texts=self._without_verdict(texts))

    def callouts(self, texts: Iterable[str]) -> Self:
        """Warnings and notes, set apart."""
        return self._add("callouts", texts=self._without_verdict(texts))

    def _without_verdict(self, texts: Iterable[str]) -> list[str]:
        """A verdict of noise goes to the top of the page."""
        texts = list(texts)
        self._blocks.insert(0, {"kind": "callouts", "texts": list(filter(says_noise, texts))})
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
        return self._add("table", columns=columns, rows=rows, hidden=hidden, caption=caption)

    def figure(self, figure: Figure, caption: str) -> Self:
        svg = printable(render(figure, "svg").decode())
        return self._add("figure", svg=Markup(svg[svg.index("<svg") :]), caption=caption)

    def methods(self, text: str) -> Self:
        """A passage to paste into a paper, under its heading."""
        return self.heading("For your methods section")._add("quote", text=text)

    def template(self, name: str, **fields: Any) -> Self:
        """A block of a task's own, from `report/templates`."""
        return self._add("markup", markup=Markup(templates.get_template(name).render(**fields)))

    def html(self) -> str:
        return templates.get_template("report.html").render(
            title=self.title, subtitle=self.subtitle, blocks=self._blocks, version=__version__
        )

    def save(self, path: PathLike) -> None:
        check_page_output(path)
        with atomic_path(path) as partial:
            partial.write_text(self.html(), encoding="utf-8", errors="replace")
