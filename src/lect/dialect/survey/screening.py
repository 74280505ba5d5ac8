"""Which rows of a survey are used, and the grid that they get."""

import numpy as np
from numpy.typing import NDArray

from lect.core.errors import LectError
from lect.dialect.survey.respondents import Survey
from lect.geo.grid import Grid
from lect.geo.layout import lay_grid

_LEAST_RESPONDENTS, _LEAST_PLACES = 20, 2
_FEWEST_CELLS, _USUAL_CELLS, _MOST_CELLS = 1200, 2500, 4500
_MOST_SHARES = 5_000_000


def screen(survey: Survey) -> tuple[Grid, NDArray[np.str_]]:
    """The grid, and for each row why it is set aside, or ''."""
    reason = np.select(
        [survey.copies, ~survey.answered, ~survey.places.found, survey.everyone.weights == 0],
        ["copy of an earlier sheet", "no answers", "no place", "no weight"],
        "",
    )
    rows = np.flatnonzero(reason == "")
    spots = survey.places.lat[rows] + 1j * survey.places.lon[rows]
    _check_enough(spots)
    sites, counts = np.unique(spots, return_counts=True)
    # Fewer cells do where there are many answers to map, or few respondents.
    affordable = min(_MOST_SHARES // survey.everyone.sheets.shape[1], max(_USUAL_CELLS, len(rows)))
    cells = int(np.clip(affordable, _FEWEST_CELLS, _MOST_CELLS))
    if survey.places.extents is not None:
        # The centres keep half of the weight, so that a small area with many respondents is mapped.
        around = np.setdiff1d(survey.places.extents.points() @ (1, 1j), sites)
        counts = np.r_[1 + counts * len(around) // len(rows), np.ones(len(around), np.int64)]
        sites = np.r_[sites, around]
    grid = lay_grid(sites.real.copy(), sites.imag.copy(), counts, cells)
    on_map = grid.cells_at(spots.real, spots.imag)[1]
    _check_enough(spots[on_map])
    reason[rows[~on_map]] = "off the map"
    return grid, reason


def _check_enough(spots: NDArray[np.complexfloating]) -> None:
    places = len(np.unique(spots))
    if len(spots) < _LEAST_RESPONDENTS or places < _LEAST_PLACES:
        raise LectError(
            f"A map needs {_LEAST_RESPONDENTS} respondents with a place and an answer, in "
            f"{_LEAST_PLACES} places or more. This survey has {len(spots):,}, in {places:,}."
        )
