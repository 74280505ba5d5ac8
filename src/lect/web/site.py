"""How a model becomes a page: its module's `build(model, site)` returns a `Page`."""

import mimetypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute
from starlette.staticfiles import StaticFiles

from lect.core.results import jsonable
from lect.web.api import PRIVATE
from lect.web.settings import Settings

_templates = Environment(
    loader=PackageLoader("lect.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def static_files() -> StaticFiles:
    # Windows' registry may map .js to text/plain, which browsers refuse to run.
    for extension, media_type in _TYPES.items():
        mimetypes.add_type(media_type, extension)
    return StaticFiles(packages=[("lect.web", "static")])


def page_html(template: str, data: Any = None, **fields: Any) -> bytes:
    """`data` reaches the page's script as `data` in lect.js."""
    html = _templates.get_template(template).render(data=jsonable(data), **fields)
    return html.encode("utf-8", "replace")


def render(template: str, status: int = 200, data: Any = None, **fields: Any) -> HTMLResponse:
    return HTMLResponse(page_html(template, data, **fields), status, PRIVATE)


@dataclass(frozen=True)
class Site:
    """Where a page stands: its routes are under `/name/`."""

    name: str
    source: Path
    settings: Settings

    @property
    def path(self) -> str:
        return f"/{self.name}/"


@dataclass(frozen=True)
class Page:
    title: str
    blurb: str
    """One sentence for the home page."""
    routes: Sequence[BaseRoute]
    exports: Mapping[str, str] = field(default_factory=dict)
    """For the host, by their captions: relative addresses that call `require_host`."""
    invitation: str = ""
    """A query string without which strangers can't open the page."""
    close: Callable[[], None] = lambda: None
