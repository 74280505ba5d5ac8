"""What the quiz's maps show. A layer is a byte for each cell, in base64, for a browser to draw."""

import base64
import gzip
import json
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_hexdigest

from lect.dialect import DialectModel, Location
from lect.dialect.surfaces.legend import LegendEntry

_CACHED_MAPS = 2048
_FULL_SHARE = 0.1
"""A rarer answer stays pale even where it peaks."""
_REGIONAL = 1.25
"""How many times its overall share an answer needs somewhere to be called regional."""
BLUR_CELLS = 1.0
FADE_POWER = 0.6
_COVER_WORDS, _LONGEST_COVER_WORD, _LEAST_COVER_AREA = 5, 18, 0.015


def layer(values: NDArray[Any]) -> str:
    """Values from 0 to 1."""
    return base64.b64encode((values * 255 + 0.5).astype(np.uint8).tobytes()).decode()


def _heat(height: NDArray[Any], edge: NDArray[Any]) -> NDArray[Any]:
    """Heights up to 1 as colours: the region's edge is always halfway, however sharp the peak."""
    logs = np.log(np.maximum(height / edge, 1e-9))
    inside = 1 + logs / np.maximum(-np.log(edge), 1e-3)
    return np.asarray(np.where(logs >= 0, np.minimum(inside, 2), np.exp(FADE_POWER * logs)) / 2)


class Maps:
    def __init__(self, model: DialectModel) -> None:
        self._model, self._grid = model, model.grid
        self._opacity = model.opacity()
        self._per_area = self._grid.area_km2.mean() / self._grid.area_km2
        self._reach = self._grid.blur(np.ones((1, len(self._grid)), np.float32), BLUR_CELLS)[0]
        locator = model.fitted.locator
        members = np.eye(len(locator.calibration.level), dtype=np.float32)[:, locator.level_of]
        self.membership = self._grid.blur(members, BLUR_CELLS) / self._reach
        """How far each cell belongs to each dialect region, so that the edge has no steps."""
        self.of_answers = lru_cache(_CACHED_MAPS)(self._of_answers)
        self.cover: dict[str, Any] = self._cover()
        self.drawing = self._grid.to_dict() | {
            "places": self._grid.places,
            "opacity": layer(self._opacity),
            "cover": self.cover,
        }
        self.base = json.dumps(self.drawing, separators=(",", ":")).encode()
        self.zipped_base = gzip.compress(self.base, 6)
        self.version = xxh32_hexdigest(self.base)

    def _of_answers(self, question_id: str, picks: tuple[int, ...]) -> dict[str, Any] | None:
        """Where people give any of these answers. None if nobody did, and for the pooled rest."""
        model, grid = self._model, self._grid
        span = model.questions.span(model.questions.position(question_id))
        other = model.questions[question_id].other
        known = [i for i in picks if model.fitted.counts[span][i] > 0 and i != other]
        if not known:
            return None
        shares, opacity = model.shares(question_id)[known].sum(axis=0), model.opacity(question_id)
        overall = float(shares @ model.fitted.locator.surfaces.density)
        if grid.cities:
            city = int((shares * opacity)[grid.city_cell].argmax())
            cell, place = int(grid.city_cell[city]), grid.cities[city]
        else:
            cell = int((shares * opacity).argmax())
            place = grid.places[cell]
        top = max(float(shares.max()), _FULL_SHARE)
        return {
            "answers": [model.questions[question_id].answers[i] for i in known],
            "shares": layer(shares / top),
            "top": top,
            "opacity": layer(opacity),
            "place": place if shares[cell] > _REGIONAL * overall else None,
            "share_there": float(shares[cell]),
            "share_overall": overall,
        }

    def smoothed(self, location: Location) -> tuple[NDArray[Any], NDArray[Any]]:
        """The posterior's density without its speckle, and the 80% region's edge at each cell.

        The smoothed region holds as much of the posterior as the model's own region.
        """
        posterior = location.posterior
        # Single precision is faster, as long as no number is tiny.
        density = (posterior * self._per_area + 1e-12).astype(np.float32)
        height = self._grid.blur(density[None], BLUR_CELLS)[0]
        height /= self._reach
        height /= height.max()
        order = np.argsort(-height)
        last = np.searchsorted(posterior[order].cumsum(), location.levels)
        edges = height[order[last.clip(max=len(order) - 1)]]
        return height, np.exp(np.log(edges) @ self.membership)

    def guess(self, location: Location) -> dict[str, Any]:
        height, edge = self.smoothed(location)
        area = self._grid.area_km2
        return {
            "place": location.place,
            "lat": location.lat,
            "lon": location.lon,
            "x": location.x,
            "y": location.y,
            "heat": layer(_heat(height, edge)),
            "area_share": float(area @ (height >= edge) / area.sum()),
        }

    def likeness(self, location: Location) -> dict[str, Any]:
        similarity = location.similarity
        low, high = float(similarity.min()), float(similarity.max())
        # Between the median and the midrange, so that both ends of the colours get some ground.
        middle = float(np.median(similarity)) / 2 + (low + high) / 4
        levels = np.interp(similarity, (low, middle, high), (0, 0.5, 1))
        return {"shares": layer(levels), "scale": [low, middle, high]}

    def _cover(self) -> dict[str, Any]:
        """For the first screen: the question whose short answers best divide the map."""
        model, grid = self._model, self._grid

        def leaders(name: str) -> tuple[float, str, list[int]]:
            entries, shares = entries_of(name)
            if not entries:
                return -1.0, name, []
            areas = np.bincount(shares.argmax(axis=0), self._opacity) / self._opacity.sum()
            largest = np.argsort(-areas, kind="stable")[:_COVER_WORDS]
            kept = [int(i) for i in largest if areas[i] > _LEAST_COVER_AREA or i == largest[0]]
            short = all(len(entries[i].name) <= _LONGEST_COVER_WORD for i in kept)
            told = model.fitted.locator.surfaces.information[model.questions.position(name)]
            return -float(areas[kept] @ np.log(areas[kept])) * told * (1 + 3 * short), name, kept

        def entries_of(name: str) -> tuple[list[LegendEntry], NDArray[Any]]:
            entries, shares = (
                model.fitted.legends[model.questions.position(name)],
                model.shares(name),
            )
            return entries, np.array([shares[entry.answers].sum(axis=0) for entry in entries])

        _, name, kept = max(map(leaders, model.pool_))
        if not kept:
            return {"question": name, "words": []}
        entries, shares = entries_of(name)
        leads = (shares[kept] == shares[kept].max(axis=0)) * self._opacity
        middles = (grid.blur(leads, max(grid.width, grid.height) / 16) * leads).argmax(axis=1)
        words = [
            {
                "answer": entries[i].name,
                "colour": entries[i].colour,
                "shares": layer(shares[i].clip(0, 1)),
                "x": x,
                "y": y,
            }
            for i, (x, y) in zip(kept, grid.xy[middles].tolist(), strict=True)
        ]
        return {"question": name, "words": words}
