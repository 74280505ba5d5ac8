"""The house style of plots, and turning them into SVG and PNG."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from lect.core.errors import LectError
from lect.io.paths import PathLike, atomic_path, extension

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5b4a9e", "#8a7f1c")
INK, MUTED, RULE = "#1d2430", "#5f6b7a", "#dde2e8"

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
