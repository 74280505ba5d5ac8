"""The application: a home page, and each model's page under its file's name."""

import re
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route

import lect
from lect.core.errors import LectError
from lect.core.messages import logger
from lect.io import PathLike
from lect.io.storage.database import is_database
from lect.io.storage.modelfile import is_model_file
from lect.web.api import reply
from lect.web.guards import Guards, is_host, signed_in
from lect.web.settings import Settings
from lect.web.site import Page, Site, render, static_files

_STOCK_CAUSES = {
    "Not Found": "There is nothing at this address.",
    "Method Not Allowed": "This address doesn't take that method. The API mostly takes POST.",
}


@dataclass(frozen=True)
class Mounted:
    kind: str
    site: Site
    page: Page


def create_app(sources: Sequence[PathLike], settings: Settings | None = None) -> Starlette:
    """An ASGI application for these models, questions files and coding rounds, warmed up."""
    settings = settings or Settings()
    if not sources:
        raise LectError("Name at least one model to serve. `lect demo --serve` makes some.")
    mounted: list[Mounted] = []
    with ExitStack() as stack:
        for source in map(Path, sources):
            name = _free_name(source, {"api", "static", *(m.site.name for m in mounted)})
            mounted.append(_mount(Site(name, source, settings)))
            stack.callback(mounted[-1].page.close)
        pages = stack.pop_all()

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        with pages:
            yield

    app = Starlette(
        routes=[
            *(Mount(f"/{m.site.name}", routes=m.page.routes) for m in mounted),
            Mount("/static", static_files()),
            Route("/", _home),
            Route("/api/models", _models),
        ],
        middleware=[Middleware(Guards, settings)],
        exception_handlers=FAILURES,
        lifespan=lifespan,
    )
    app.state.settings, app.state.mounted = settings, mounted
    return app


def _free_name(source: Path, taken: set[str]) -> str:
    name = base = re.sub(r"[^a-z0-9]+", "-", source.stem.lower()).strip("-") or "model"
    count = 1
    while name in taken:
        name = f"{base}-{(count := count + 1)}"
    return name


def _mount(site: Site) -> Mounted:
    model: Any = None
    if is_database(site.source):
        kind = "coding-round"
    elif is_model_file(site.source) or site.source.suffix == ".lect":
        model = lect.load(site.source)
        kind = model.kind
    else:
        kind = "questions"
    return Mounted(kind, site, _page_builder(kind)(model, site))


def _page_builder(kind: str) -> Callable[[Any, Site], Page]:
    """Only the tasks that are served are imported. A file that is no model is `site.source`."""
    build: Callable[[Any, Site], Page]
    if kind in ("dialect", "questions"):
        from lect.web.quiz import build
    elif kind == "next-word":
        from lect.web.pages.typing_page import build
    elif kind == "coding-round":
        from lect.web.pages.coding import build
    elif kind.startswith("text-"):
        from lect.web.pages.classifier import build
    else:
        from lect.web.pages.table import build
    return build


async def _home(request: Request) -> Response:
    state = request.app.state
    if "token" in request.query_params:
        return signed_in(request)
    if not is_host(request) and [m.kind for m in state.mounted] in (["dialect"], ["questions"]):
        # This page is in English, and a quiz may not be.
        return RedirectResponse(state.mounted[0].site.path, 303)
    return render("home.html", mounted=state.mounted, is_host=is_host(request))


async def _models(request: Request) -> Response:
    listing = [
        {"name": m.site.name, "kind": m.kind, "title": m.page.title, "url": m.site.path}
        for m in request.app.state.mounted
    ]
    return reply({"models": listing})


async def _failure(request: Request, error: Exception) -> Response:
    status, cause, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        cause = _STOCK_CAUSES.get(error.detail, error.detail)
    elif isinstance(error, sqlite3.OperationalError):
        logger.error("Could not store a visitor's answer: %s", error)
        status, cause = 503, f"The server could not store that ({error}). Tell the host."
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        response: Response = render("error.html", status, cause=cause)
    else:
        response = reply({"error": cause}, status)
    response.headers.update(headers or {})
    return response


FAILURES: dict[Any, Any] = dict.fromkeys(
    (LectError, HTTPException, ClientDisconnect, sqlite3.OperationalError), _failure
)
