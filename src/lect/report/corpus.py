"""The report of a corpus's words."""

import polars as pl
from matplotlib.figure import Figure

from lect.corpus import WordCounts
from lect.report.figures import PALETTE, drawing, shortened
from lect.report.page import Report

_MOST_WORDS, _MOST_GROUPS = 20, 12


def build(result: WordCounts) -> Report:
    report = Report("Words", result.source)
    report.headline(
        {"Texts": result.texts, "Words": result.tokens, "Different words": result.types}
    )
    report.paragraphs(*result.summary())
    if (keys := result.key_words()).height:
        parts = keys.partition_by("group")[:_MOST_GROUPS]
        parts = [part.head(_MOST_WORDS) for part in parts]
        report.heading("What sets each group apart").figure(
            _bars({part["group"][0]: part for part in parts}, "z", "z of the log-odds"),
            "The words that each group uses most above the rest.",
            pl.concat(parts),
        )
    else:
        common = result.frequencies.head(_MOST_WORDS)
        report.figure(_bars({"": common}, "count", "Count"), "The commonest words.", common)
    for title, frame in result.tables().items():
        report.heading(title).table(frame)
    return report


def _bars(parts: dict[str, pl.DataFrame], value: str, name: str) -> Figure:
    columns = min(len(parts), 3 if len(parts) != 4 else 2)
    rows, longest = -(-len(parts) // columns), max(part.height for part in parts.values())
    with drawing(7.5, rows * (0.9 + 0.2 * longest)) as figure:
        grid = figure.subplots(rows, columns, sharex=True, squeeze=False).ravel()
        for at, (axes, (title, part)) in enumerate(zip(grid, parts.items(), strict=False)):
            axes.barh(range(part.height), part[value], 0.75, color=PALETTE[at % len(PALETTE)])
            axes.set_yticks(range(part.height), [shortened(word, 22) for word in part["word"]])
            axes.set(title=shortened(title), ylim=(longest - 0.4, -0.6))
            axes.grid(False, axis="y")
        for axes in grid[len(parts) :]:
            axes.remove()
        figure.supxlabel(name, size=10)
    return figure
