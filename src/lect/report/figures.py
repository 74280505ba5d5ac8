"""The house style of plots, and turning them into SVG and PNG."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import combinations
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text

from lect.core.errors import LectError
from lect.io.paths import PathLike, atomic_path, extension

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5b4a9e", "#8a7f1c")
INK, MUTED, RULE = "#1d2430", "#5f6b7a", "#dde2e8"

_SMALLEST_PIXELS, _PHONE_PIXELS, _PIXELS_PER_INCH = 9, 350, 96

# Only installed fonts may be named, or matplotlib complains at every label.
_CJK_FONTS = {"Noto Sans CJK JP", "Noto Sans CJK SC", "Hiragino Sans", "Microsoft YaHei"}

_STYLE: Any = {
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "font.family": ["sans-serif", *sorted(_CJK_FONTS.intersection(get_font_names()))[:1]],
    "font.size": 10,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, so the browser finds fonts for any script
    "svg.hashsalt": "lect",
    "text.color": INK,
    "text.parse_math": False,  # users' dollar signs are not formulas
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}
# matplotlib's settings are global, and servers draw on several threads.
_drawing = threading.RLock()


@contextmanager
def _house_style() -> Iterator[None]:
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


@contextmanager
def drawing(width: float = 7.0, height: float = 3.6) -> Iterator[Figure]:
    """A figure, sized in inches, to draw on inside the block. Log axes need plain tick labels."""
    with _house_style():
        yield Figure(figsize=(width, height), layout="constrained")


def render(figure: Figure, kind: str, dpi: int = 160) -> bytes:
    """A figure as 'svg', 'png' or 'pdf'."""
    buffer = BytesIO()
    unsigned: dict[str, Any] = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    with _house_style():
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=unsigned if kind == "svg" else None)
    return buffer.getvalue()


def readable_width(figure: Figure) -> int:
    """The fewest pixels across at which its smallest text can be read, or else its full size."""
    sizes = [float(text.get_fontsize()) for text in figure.findobj(Text) if text.get_text()]
    per_inch = 72 * _SMALLEST_PIXELS / min(sizes) if sizes else 0
    return round(figure.get_figwidth() * min(per_inch, _PIXELS_PER_INCH))


def narrow_svg(figure: Figure) -> bytes | None:
    """A plot of one panel laid out anew for a phone; None if it needn't be, or wouldn't fit."""
    (width, height), needed = figure.get_size_inches(), readable_width(figure)
    if needed <= _PHONE_PIXELS or len(figure.axes) != 1 or not figure.axes[0].axison:
        return None
    positions = figure.axes[0].get_position(original=True)
    figure.set_size_inches(width * _PHONE_PIXELS / needed, height)
    try:
        with _house_style():
            warnings.filterwarnings("ignore", "constrained_layout not applied")
            svg = render(figure, "svg")
            return svg if _is_legible(figure) else None
    finally:
        figure.set_size_inches(width, height)
        figure.axes[0].set_position(positions)
        figure.axes[0].set_in_layout(True)


def _is_legible(figure: Figure) -> bool:
    """Whether nothing is cut off, the panel has room, and no labels collide."""
    [axes], drawn = figure.axes, figure.get_tightbbox()
    is_whole = drawn.x0 > -0.05 and drawn.x1 < figure.get_figwidth() + 0.05
    low, high = sorted(axes.get_xlim())
    ticks = [text for text in axes.get_xticklabels() if low <= text.get_position()[0] <= high]
    level = [text for text in (*ticks, *axes.texts) if text.get_text() and not text.get_rotation()]
    boxes = [text.get_window_extent() for text in level]
    collide = any(one.overlaps(other) for one, other in combinations(boxes, 2))
    return is_whole and axes.get_position().width > 0.4 and not collide


def save_figure(figure: Figure, path: PathLike) -> None:
    kind = extension(path).removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise LectError(f"Can't tell which format to draw {path} in. End it in .png, .svg or .pdf.")
    with atomic_path(path) as partial:
        partial.write_bytes(render(figure, kind))


def shortened(label: object, width: int = 24) -> str:
    """A label that fits an axis or legend."""
    text = " ".join(str(label).split())
    return text if len(text) <= width else text[: width - 1] + "…"
