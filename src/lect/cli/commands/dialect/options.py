"""Groups of flags that several dialect commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter


@Parameter(name="*", group="Places")
@dataclass(frozen=True, kw_only=True)
class PlaceOptions:
    lat: str | None = None
    """The column of latitudes."""
    lon: str | None = None
    """The column of longitudes."""
    zip: str | None = None
    """The column of US ZIP codes."""
    place: str | None = None
    """The column of towns, such as 'Portland, OR', or of states. County, state and country columns
    add to it."""
    sites: Path | None = None
    """The coordinates of the survey's places or postcodes: a table, KML or GeoJSON."""


@Parameter(name="*", group="Layout")
@dataclass(frozen=True, kw_only=True)
class LayoutOptions:
    long: str | None = None
    """In a table with a row per answer, the columns of the question and the answer: item,form."""
    respondent: str | None = None
    """In a long table, the column that tells respondents apart."""
    counts: list[str] | None = None
    """A question's columns of counts or percentages by place: drink=pop,soda. Repeat it for more.
    In a long table, the column of counts."""
    weight: Annotated[str | None, Parameter(name=["--weight", "--survey-weight"])] = None
    """The column of survey weights; beside --counts, of each place's number of respondents."""


@Parameter(name="*", group="Age and gender")
@dataclass(frozen=True, kw_only=True)
class TraitColumns:
    age: str | None = None
    """The column of ages or age groups."""
    gender: str | None = None
    """The column of genders."""


@Parameter(name="*", group="Age and gender")
@dataclass(frozen=True, kw_only=True)
class TraitOptions:
    age: str | None = None
    """An age or age group, if the model was trained with ages."""
    gender: str | None = None
    """A gender, if the model was trained with genders."""


@Parameter(name="*", group="The map")
@dataclass(frozen=True, kw_only=True)
class StyleOptions:
    title: str | None = None
    """The map's title."""
    palette: str | None = None
    """Colours in the legend's order (teal,#d55e00) or by answer (pop=teal), or a matplotlib
    colour map (viridis)."""
    width: float | None = None
    """The figure's width in inches."""
    height: float | None = None
    """Its height in inches."""
    crop: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """West,south,east,north in degrees; names of states, countries or your --areas; or none."""
    labels: list[str] | None = None
    """How many towns to name; or a town, repeated for more."""
    areas: str | None = None
    """Polygons to clip to and outline: a file, states (of the US) or countries."""

    @property
    def keywords(self) -> dict[str, Any]:
        labels = self.labels[0] if self.labels and len(self.labels) == 1 else self.labels
        return asdict(self) | {"labels": labels}


PLACES, LAYOUT, STYLE = PlaceOptions(), LayoutOptions(), StyleOptions()
TRAIT_COLUMNS, GROUP = TraitColumns(), TraitOptions()
