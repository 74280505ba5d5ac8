"""The coding page. A coder sees only their own codes; an adjudicator sees others' too."""

from functools import partial
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from lect.coders.rounds.answers import shortcut_keys
from lect.coders.rounds.roster import Coder
from lect.coders.rounds.round import CodingRound
from lect.io.codebook import ONE_OF, ORDINAL
from lect.web.api import Body, download, post, reply
from lect.web.guards import carries, is_host, needs_token, require_host, set_cookie
from lect.web.site import Page, Site, render

_INVITATION_COOKIE, _CODER_COOKIE = "lect_round", "lect_coder"


def build(model: None, site: Site) -> Page:
    coding = _Coding(CodingRound(site.source), site)
    return Page(
        "Code texts",
        f"Label {coding.round.settings['items']:,} texts, alone or as a team.",
        [
            Route("/", coding.page),
            Route("/adjudicate", partial(coding.page, ruling=True)),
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

    def page(self, request: Request, ruling: bool = False) -> Response:
        self._require_invitation(request)
        coder, book = self._known(request), self.round.codebook
        if request.query_params:
            # The secrets move to cookies, and out of the address bar.
            response: Response = RedirectResponse(self.site.path + "adjudicate" * ruling, 303)
            set_cookie(request, response, _INVITATION_COOKIE, self.token, self.site.path)
            if coder:
                set_cookie(request, response, _CODER_COOKIE, coder.key, self.site.path)
            return response
        questions, settings = book.questions, self.round.settings
        has_form = len(questions) > 1 or questions[0].kind not in (ONE_OF, ORDINAL)
        asked = [{"name": q.name, "kind": q.kind, "when": q.when} for q in questions]
        data = {"joined": coder is not None, "canRejoin": is_host(request), "ruling": ruling}
        instructions = [book.instructions, "" if has_form else questions[0].description]
        return render(
            "coding.html",
            data=data | {"questions": asked},
            questions=[(question, shortcut_keys(question)) for question in questions],
            has_form=has_form,
            ruling=ruling,
            may_rule=is_host(request) or (coder is not None and self.round.may_rule(coder)),
            instructions="\n\n".join(filter(None, instructions)),
            coders=settings["coders"]
            and [*dict.fromkeys([*settings["coders"], *(settings["adjudicators"] or ())])],
        )

    def _is_ruling(self, request: Request, body: Body, coder: Coder) -> bool:
        """An adjudicator sees other coders' codes, so the host must be or have named them."""
        ruling: bool = body.get("ruling", bool, False)
        if ruling and not (is_host(request) or self.round.may_rule(coder)):
            raise HTTPException(403, "Only the host and this round's adjudicators may rule.")
        return ruling

    def join(self, request: Request, body: Body) -> Response:
        self._require_invitation(request)
        name = body.text("name", 60)
        # Refused before the name is taken.
        self._is_ruling(request, body, Coder(0, name, ""))
        coder = self.round.join(name, again=is_host(request))
        response = reply(self._state(request, body, coder) | {"key": coder.key})
        set_cookie(request, response, _CODER_COOKIE, coder.key, self.site.path)
        return response

    def leave(self, request: Request, body: Body) -> Response:
        response = reply({})
        response.delete_cookie(_CODER_COOKIE, self.site.path)
        return response

    def current(self, request: Request, body: Body) -> Any:
        return self._state(request, body, self._coder(request))

    def _state(self, request: Request, body: Body, coder: Coder) -> dict[str, Any]:
        return self.round.current(coder, ruling=self._is_ruling(request, body, coder))

    def code(self, request: Request, body: Body) -> Any:
        coder, item = self._coder(request), body.integer("item", 1, self.round.settings["items"])
        if body.get("skip", bool, False):
            return self.round.code(coder, item, None)
        answers = body.get("answers", dict, None)
        return self.round.code(
            coder, item, body.text("label", 1000) if answers is None else answers
        )

    def undo(self, request: Request, body: Body) -> Any:
        coder = self._coder(request)
        return self.round.undo(coder, ruling=self._is_ruling(request, body, coder))

    def progress(self, request: Request) -> Response:
        require_host(request)
        return render(
            "coding_progress.html",
            coders=self.round.coders(),
            disputes=self.round.disputes(),
            plan=self.round.settings,
            file=self.site.source.name,
            public=self.site.settings.public,
        )

    def export(self, request: Request) -> Response:
        require_host(request)
        return download(request, self.round.to_frame(), f"{self.site.name}-codes")
