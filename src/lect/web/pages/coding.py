"""The coding page. A coder sees their own item and last code, and never another coder's."""

from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from lect.coders.rounds.round import Coder, CodingRound
from lect.web.api import Body, download, post, reply
from lect.web.guards import carries, is_host, needs_token, require_host, set_cookie
from lect.web.site import Page, Site, render

_INVITATION_COOKIE, _CODER_COOKIE = "lect_round", "lect_coder"


def build(model: None, site: Site) -> Page:
    coding = _Coding(CodingRound(site.source), site)
    return Page(
        "Code texts",
        f"Label {coding.round.settings['items']:,} texts, one key each, alone or as a team.",
        [
            Route("/", coding.page),
            Route("/progress", coding.progress),
            Route("/export", coding.export),
            post("/api/join", coding.join),
            post("/api/leave", coding.leave),
            post("/api/current", coding.current),
            post("/api/code", coding.code),
            post("/api/undo", coding.undo),
        ],
        exports={"Progress and codes": "progress"},
        invitation=f"?token={coding.token}",
        close=coding.round.close,
    )


class _Coding:
    def __init__(self, coding_round: CodingRound, site: Site) -> None:
        self.round, self.site, self.token = coding_round, site, coding_round.settings["token"]

    def _known(self, request: Request) -> Coder | None:
        key = request.query_params.get("key") or request.cookies.get(_CODER_COOKIE)
        return self.round.coder_with(key) if key else None

    def _require_invitation(self, request: Request) -> None:
        invited = carries(request, self.token, _INVITATION_COOKIE)
        if not (invited or is_host(request) or self._known(request)):
            raise needs_token("This round is by invitation. Open the link that its host sent you.")

    def _coder(self, request: Request) -> Coder:
        self._require_invitation(request)
        if (coder := self._known(request)) is None:
            raise HTTPException(403, "Give your name first. Reload the page to do so.")
        return coder

    def page(self, request: Request) -> Response:
        self._require_invitation(request)
        coder, book = self._known(request), self.round.codebook
        if request.query_params:
            # The secrets move to cookies, and out of the address bar.
            response: Response = RedirectResponse(self.site.path, 303)
            set_cookie(request, response, _INVITATION_COOKIE, self.token, self.site.path)
            if coder:
                set_cookie(request, response, _CODER_COOKIE, coder.key, self.site.path)
            return response
        return render(
            "coding.html",
            data={"joined": coder is not None, "canRejoin": is_host(request)},
            labels=list(zip(book.labels.items(), book.keys(), strict=True)),
            instructions=book.instructions,
            coders=self.round.settings["coders"],
        )

    def join(self, request: Request, body: Body) -> Response:
        self._require_invitation(request)
        coder = self.round.join(body.text("name", 60), again=is_host(request))
        response = reply(self.round.current(coder) | {"key": coder.key})
        set_cookie(request, response, _CODER_COOKIE, coder.key, self.site.path)
        return response

    def leave(self, request: Request, body: Body) -> Response:
        response = reply({})
        response.delete_cookie(_CODER_COOKIE, self.site.path)
        return response

    def current(self, request: Request, body: Body) -> Any:
        return self.round.current(self._coder(request))

    def code(self, request: Request, body: Body) -> Any:
        coder, item = self._coder(request), body.integer("item", 1, self.round.settings["items"])
        label = None if body.get("skip", bool, False) else body.text("label", 1000)
        return self.round.code(coder, item, label)

    def undo(self, request: Request, body: Body) -> Any:
        return self.round.undo(self._coder(request))

    def progress(self, request: Request) -> Response:
        require_host(request)
        return render(
            "coding_progress.html",
            coders=self.round.coders(),
            plan=self.round.settings,
            file=self.site.source.name,
            public=self.site.settings.public,
        )

    def export(self, request: Request) -> Response:
        require_host(request)
        return download(request, self.round.to_frame(), f"{self.site.name}-codes")
