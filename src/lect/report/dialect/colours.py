"""The maps' colours, and a user's palette."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap, is_color_like, to_hex, to_rgb

from lect.core.arrays import Floats, Singles
from lect.core.errors import LectError, quoted
from lect.dialect.fitted import LEAST_OPACITY
from lect.dialect.surfaces.legend import COLOURS, LegendEntry
from lect.io.columns.cells import comma_list

# Land without data is a grey that is on no colour scale, so it never reads as 0%.
NO_DATA, WATER, ZERO = "#d9d9d9", "#f4f8fb", "#fffbea"
LEFT_OUT = "#efefef"
"""Land outside the polygons that a map is clipped to."""
# Okabe and Ito's colours, in an order that keeps the first few furthest apart; then Paul Tol's.
ANSWER_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#f0d030", "#cc79a7", "#56b4e9"),
    *("#5b2a86", "#7a4a12", "#99bb33", "#b0123c"),
)
REGION_COLOURS = (
    *("#88ccee", "#cc6677", "#ddcc77", "#44aa99", "#332288", "#aa4499", "#117733", "#ee8866"),
    *("#882255", "#999933", "#6699cc", "#7a4a12"),
)
# Each ramp darkens steadily, so that it reads without colour too.
WARM = [ZERO, "#fbd99a", "#f59b52", "#d9502f", "#9c1c3a", "#4d0a36"]
COOL = ["#fbfde0", "#cbe8d0", "#7cc7c0", "#3692ba", "#205ba0", "#16265f"]


def ramp(stops: Sequence[Any]) -> Any:
    return LinearSegmentedColormap.from_list("lect", list(stops))


def shades(colour: str) -> list[str]:
    """The stops of one answer's scale, through its own colour."""
    own, zero = np.array(to_rgb(colour)), np.array(to_rgb(ZERO))
    return [to_hex(tuple(stop)) for stop in (zero, 0.55 * zero + 0.45 * own, own, 0.5 * own)]


def strength(opacity: Floats) -> Floats:
    """How much of its colour a cell shows: none where it has no respondents near."""
    return np.asarray((opacity - LEAST_OPACITY) / (1 - LEAST_OPACITY))


def fade(colours: Floats | Singles, opacity: Floats) -> Floats:
    grey = np.array(to_rgb(NO_DATA))
    return np.asarray(grey + (colours[:, :3] - grey) * strength(opacity)[:, None])


@dataclass(frozen=True)
class Palette:
    colours: Sequence[str] = ()
    """In place of the usual ones, or as the stops of a scale."""
    by_answer: Mapping[str, str] | None = None
    is_scale: bool = False

    @classmethod
    def of(cls, given: str | Sequence[str] | Mapping[str, str] | None) -> "Palette":
        """From a matplotlib colour map's name, a list of colours, or colours by answer."""
        if isinstance(given, str) and given in colormaps:
            named = colormaps[given]
            stops = named(range(named.N)) if named.N <= 20 else named(np.linspace(0, 1, COLOURS))
            return cls([to_hex(stop) for stop in stops], is_scale=named.N > 20)
        items = (
            [f"{a}={c}" for a, c in given.items()]
            if isinstance(given, Mapping)
            else comma_list(given) or []
        )
        pairs = [item.rpartition("=")[::2] for item in items]
        for _, colour in pairs:
            if not is_color_like(colour.strip()):
                raise LectError(
                    f"<<palette>> takes colours, such as #0072b2,orange or pop=teal, or the name "
                    f"of a matplotlib colour map, such as viridis. {quoted(colour)} is neither."
                )
        chosen = [(name.strip(), to_hex(colour.strip())) for name, colour in pairs]
        return cls([c for name, c in chosen if not name], {name: c for name, c in chosen if name})

    def for_entries(self, entries: Sequence[LegendEntry], question: Any) -> list[str]:
        """Colours that are given go to the answers in the legend's order."""
        named = {question.find(name): colour for name, colour in (self.by_answer or {}).items()}
        listed = list(self.colours)
        if self.is_scale:
            listed = [to_hex(c) for c in ramp(listed)(np.linspace(0.1, 0.9, len(entries)))]
        found = [
            next(
                (named[a] for a in entry.answers if a in named),
                listed[rank] if rank < len(listed) else None,
            )
            for rank, entry in enumerate(entries)
        ]
        taken = {*found, *(ANSWER_COLOURS[entry.colour] for entry in entries)}
        spare = (colour for colour in (*ANSWER_COLOURS, *REGION_COLOURS) if colour not in taken)
        usual = [ANSWER_COLOURS[entry.colour] for entry in entries]
        return [
            own or (next(spare) if c in found else c) for own, c in zip(found, usual, strict=True)
        ]

    def stops(self, usual: Sequence[str]) -> list[str]:
        """Those of a colour scale."""
        if len(self.colours) == 1:
            return shades(self.colours[0])
        return list(self.colours or usual)


USUAL = Palette()
