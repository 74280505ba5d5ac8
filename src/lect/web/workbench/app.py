"""The workbench's routes. All are the owner's, but for the coding page."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from lect.core.parameters import as_field, naming_parameters
from lect.web.api import Body, post
from lect.web.app import FAILURES
from lect.web.guards import Guards, is_host, needs_token, signed_in
from lect.web.pages import coding
from lect.web.settings import Settings
from lect.web.site import Page, Site, static_files
from lect.web.workbench.actions import Actions
from lect.web.workbench.files import Files
from lect.web.workbench.forms import Option
from lect.web.workbench.pages import Pages
from lect.workflows.project.folder import CODEBOOK, ROUND, ROUND_ORIGIN
from lect.workflows.project.steps import OTHERS
from lect.workflows.project.study import Study


def create_workbench(
    study: Study, options: Mapping[str, Mapping[str, Option]], settings: Settings
) -> Starlette:
    files, pages, coders = Files(study.project), Pages(study, options), _CodingPage(study, settings)
    actions = Actions(study, options, files).routes()
    owners = [
        Route("/", partial(_home, pages)),
        *(
            Route(f"/{show.__name__}", show)
            for show in (pages.codebook, pages.code, pages.train, pages.results, pages.tasks)
        ),
        *(Route(f"/{step.name}", partial(pages.task, step.name)) for step in OTHERS),
        *(Route(f"/reproduce.{ending}", pages.script) for ending in ("sh", "py")),
        Route("/files/{name:path}", files.send),
        Route("/api/upload", files.receive, methods=["POST"]),
        *(post(f"/api/{name}", partial(_act, action)) for name, action in actions.items()),
    ]

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        with closing(study), closing(coders):
            yield

    app = Starlette(
        routes=[
            Mount("/static", static_files()),
            Mount("/round", coders),
            Mount("", routes=owners, middleware=[Middleware(_OwnerOnly)]),
        ],
        middleware=[Middleware(Guards, settings)],
        exception_handlers=FAILURES,
        lifespan=lifespan,
    )
    app.state.settings, app.state.mounted, app.state.study = settings, [], study
    return app


def _home(pages: Pages, request: Request) -> Response:
    return signed_in(request) if "token" in request.query_params else pages.data(request)


def _act(action: Callable[[Body], Any], request: Request, body: Body) -> Any:
    return action(body) or {}


class _OwnerOnly:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not is_host(Request(scope)):
            raise needs_token("This project is its owner's. Open the link that `lect app` printed.")
        with naming_parameters(as_field):
            await self.app(scope, receive, send)


class _CodingPage:
    """The round's own page, built again whenever the round or its codebook is another."""

    def __init__(self, study: Study, settings: Settings) -> None:
        self._project, self._settings = study.project, settings
        self._built: dict[tuple[Any, ...], tuple[Page, Router]] = {}
        study.before_moving_round = self.close

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = self._project.path(ROUND)
        if not path.exists():
            raise HTTPException(404, "No coding round is open. Ask the project's owner.")
        version = (
            path.stat().st_ino,
            self._project.stamp(CODEBOOK),
            self._project.stamp(ROUND_ORIGIN),
        )
        if version not in self._built:
            page = await run_in_threadpool(coding.build, None, Site("round", path, self._settings))
            self._built.setdefault(version, (page, Router(page.routes)))
        await self._built[version][1](scope, receive, send)

    def close(self) -> None:
        while self._built:
            self._built.popitem()[1][0].close()
