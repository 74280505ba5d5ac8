"""A model as the compact tables that static/quiz-score.js reads. They hold no respondent's row.

The file is deflated: a 32-bit length, a JSON header of that length, then the arrays.
"""

import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.core.results import jsonable
from lect.dialect import DialectModel
from lect.dialect.locate.locator import FLAT_TOP_WIDTH
from lect.web.quiz.maps import BLUR_CELLS, FADE_POWER, Maps

_FINEST_STEP = 0.01
"""Log shares are rounded to this, or to 256 steps of their range."""
_OPACITY_STEP = 5


def deflated(content: bytes) -> bytes:
    return zlib.compress(content, 6)


def compact_json(value: Any) -> bytes:
    return json.dumps(jsonable(value), separators=(",", ":")).encode()


def score_tables(model: DialectModel, maps: Maps, positions: list[int]) -> bytes:
    """For the questions at these positions."""
    locator, grid = model.fitted.locator, model.grid
    surfaces, spans = locator.surfaces, [model.questions.span(p) for p in positions]
    answers = np.concatenate([np.arange(span.start, span.stop) for span in spans])
    logs = surfaces.log_shares[answers]
    low, step = logs.min(axis=1), np.maximum(np.ptp(logs, axis=1) / 255, _FINEST_STEP)
    opacity = np.array([model.fitted.opacity(position) for position in positions])
    floats = {
        "low": low,
        "step": step,
        "information": locator.information[positions],
        "log_prior": np.log(locator.prior_shares),
        "density": surfaces.density,
        "lat": grid.lat,
        "lon": grid.lon,
    }
    arrays: dict[str, NDArray[Any]] = {
        "levels": _differences((logs - low[:, None]) / step[:, None]),
        "opacity": _differences(np.round(opacity * 255 / _OPACITY_STEP) * _OPACITY_STEP),
        "membership": _differences(255 * maps.membership),
        "panel": grid.panel.astype(np.uint8),
        "around": surfaces.zones.around.astype("<u2"),
        "pull": np.round(65535 * surfaces.zones.pull).astype("<u2"),
        "city_cell": grid.city_cell.astype("<u2"),
        "nearest_city": np.array(grid.nearest_city if grid.cities else [], "<u2"),
    }
    if network := locator.network:
        floats["bias"] = network.bias
        for name, weights in (("into", network.into[answers]), ("out", network.out)):
            floats[f"{name}_step"] = np.abs(weights).max(axis=1) / 127 + 1e-12
            arrays[name] = np.round(weights / floats[f"{name}_step"][:, None]).astype(np.int8)
    header = {
        "starts": np.cumsum([0, *(span.stop - span.start for span in spans)]),
        "zones": len(surfaces.zones),
        "calibration": vars(locator.calibration),
        "panel_km2": [panel.cell_km**2 for panel in grid.panels],
        "flat_top_width": FLAT_TOP_WIDTH,
        "blur_cells": BLUR_CELLS,
        "fade_power": FADE_POWER,
    }
    return _packed(header, arrays | {name: v.astype("<f4") for name, v in floats.items()})


def _differences(levels: NDArray[Any]) -> NDArray[np.uint8]:
    """Neighbouring cells are alike, so their differences compress well."""
    return np.diff(np.round(levels).astype(np.uint8).ravel(), prepend=np.uint8(0))


def _packed(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> bytes:
    """Each array starts at a multiple of 4, as a browser's typed arrays must."""
    body, layout = bytearray(), {}
    for name, array in arrays.items():
        layout[name] = (array.dtype.name, len(body), array.size)
        body += array.tobytes() + bytes(-array.nbytes % 4)
    text = compact_json({**header, "arrays": layout})
    text += b" " * (-len(text) % 4)
    return deflated(len(text).to_bytes(4, "little") + text + body)
