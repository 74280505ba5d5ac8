"""The coding page. A coder sees only their own codes; an adjudicator sees others' too."""

from functools import partial
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from lect.coders.rounds.answers import shortcut_keys
from lect.coders.rounds.roster import Coder, name_keys, new_secret
from lect.coders.rounds.round import CodingRound
from lect.core.errors import LectError, quoted
from lect.io.codebook import ONE_OF, ORDINAL
from lect.web.api import Body, download, post, reply, shared_address
from lect.web.guards import carries, is_host, needs_token, require_host, set_cookie
from lect.web.settings import is_loopback
from lect.web.site import Page, Site, render


def build(model: None, site: Site) -> Page:
    coding = _Coding(CodingRound(site.source), site)
    return Page(
        f"Code texts: {site.name}",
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
            post("/api/reset", coding.reset),
            post("/api/remove", coding.remove),
            post("/api/invitation", coding.change_invitation),
        ],
        exports={"Progress and codes": "progress"},
        invitation=f"?token={coding.round.settings['token']}",
        close=coding.round.close,
    )


def _check_shown(body: Body, coder: Coder) -> None:
    """Tabs share a cookie, so each says which coder it shows."""
    if body.get("coder", str, coder.name) != coder.name:
        raise HTTPException(
            409, f"This browser now codes as {quoted(coder.name)}, so nothing was changed."
        )


def _public_address(request: Request) -> str:
    """The host's own way in, if others can use it too: it tells a proxy's scheme and port."""
    settings, name = request.app.state.settings, request.url.hostname or ""
    names = [allowed.lower() for allowed in settings.allow_host]
    if name in names or not (names or is_loopback(name) or name in ("0.0.0.0", "::")):
        return f"{request.url.scheme}://{request.url.netloc}"
    return shared_address(settings, request.scope["server"][1])


class _Coding:
    def __init__(self, coding_round: CodingRound, site: Site) -> None:
        self.round, self.site = coding_round, site
        # Cookies ignore ports, so two rounds of one name on one machine would share theirs.
        self.invitation_cookie = f"lect_round{coding_round.settings['id']}"
        self.coder_cookie = f"lect_coder{coding_round.settings['id']}"

    def _key(self, request: Request) -> str:
        return request.query_params.get("key") or request.cookies.get(self.coder_cookie, "")

    def _is_invited(self, request: Request) -> bool:
        return carries(request, self.round.settings["token"], self.invitation_cookie)

    def _admit(self, request: Request) -> Coder | None:
        """The coder who asks, or None for an invited visitor who hasn't joined."""
        coder = self.round.coder_with(self._key(request))
        if not (coder or is_host(request) or self._is_invited(request)):
            raise needs_token("This round is by invitation. Ask its host for a current link.")
        return coder

    def _coder(self, request: Request, body: Body) -> Coder:
        if (coder := self._admit(request)) is None:
            raise HTTPException(403, "You are not signed in. Reload the page to give your name.")
        _check_shown(body, coder)
        return coder

    def _remember(self, request: Request, response: Response, key: str) -> Response:
        set_cookie(request, response, self.coder_cookie, key, self.site.path)
        return response

    def page(self, request: Request, ruling: bool = False) -> Response:
        coder, book = self._admit(request), self.round.codebook
        if request.query_params:
            # The secrets move to cookies, and out of the address bar.
            response: Response = RedirectResponse(self.site.path + "adjudicate" * ruling, 303)
            if self._is_invited(request):
                token = self.round.settings["token"]
                set_cookie(request, response, self.invitation_cookie, token, self.site.path)
            return self._remember(request, response, coder.key) if coder else response
        questions, settings = book.questions, self.round.settings
        has_form = len(questions) > 1 or questions[0].kind not in (ONE_OF, ORDINAL)
        asked = [{"name": q.name, "kind": q.kind, "when": q.when} for q in questions]
        data = {"joined": coder is not None, "canRejoin": is_host(request), "ruling": ruling}
        instructions = [book.instructions, "" if has_form else questions[0].description]
        response = render(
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
        # A browser has its key before it joins, so a lost reply can't lock it out.
        return response if coder else self._remember(request, response, new_secret())

    def _is_ruling(self, request: Request, body: Body, coder: Coder) -> bool:
        """An adjudicator sees other coders' codes, so the host must be or have named them."""
        ruling: bool = body.get("ruling", bool, False)
        if ruling and not (is_host(request) or self.round.may_rule(coder)):
            raise HTTPException(403, "Only the host and this round's adjudicators may rule.")
        return ruling

    def join(self, request: Request, body: Body) -> Response:
        self._admit(request)
        name = body.text("name", 60)
        # Refused before the name is taken.
        self._is_ruling(request, body, Coder(0, name, ""))
        coder = self.round.join(name, again=is_host(request), key=self._key(request))
        state = self._state(request, body, coder) | {"key": coder.key}
        return self._remember(request, reply(state), coder.key)

    def leave(self, request: Request, body: Body) -> Response:
        if coder := self.round.coder_with(self._key(request)):
            _check_shown(body, coder)
            self.round.sign_out(coder)
        response = reply({})
        response.delete_cookie(self.coder_cookie, self.site.path)
        return response

    def current(self, request: Request, body: Body) -> Any:
        return self._state(request, body, self._coder(request, body))

    def _state(self, request: Request, body: Body, coder: Coder) -> dict[str, Any]:
        return self.round.current(coder, ruling=self._is_ruling(request, body, coder))

    def code(self, request: Request, body: Body) -> Any:
        coder = self._coder(request, body)
        item = body.integer("item", 1, self.round.settings["items"])
        if body.get("skip", bool, False):
            return self.round.code(coder, item, None)
        answers = body.get("answers", dict, None)
        return self.round.code(
            coder, item, body.text("label", 1000) if answers is None else answers
        )

    def undo(self, request: Request, body: Body) -> Any:
        coder, items = self._coder(request, body), self.round.settings["items"]
        item = body.integer("item", 1, items) if "item" in body.fields else None
        return self.round.undo(coder, item, ruling=self._is_ruling(request, body, coder))

    def _named_by_host(self, request: Request, body: Body) -> Coder:
        require_host(request)
        name, coders = body.text("name", 60), [coder for coder, _ in self.round.coders()]
        key, *keys = name_keys([name, *(coder.name for coder in coders)])
        if key not in keys:
            raise LectError(f"Nobody has joined this round as {quoted(name)}.")
        return coders[keys.index(key)]

    def reset(self, request: Request, body: Body) -> Any:
        return {"key": self.round.reset_key(self._named_by_host(request, body)).key}

    def remove(self, request: Request, body: Body) -> Any:
        self.round.remove(self._named_by_host(request, body))
        return {}

    def change_invitation(self, request: Request, body: Body) -> Any:
        require_host(request)
        return {"token": self.round.change_invitation()}

    def progress(self, request: Request) -> Response:
        require_host(request)
        return render(
            "coding_progress.html",
            data={},
            coders=self.round.coders(),
            counts=self.round.counts(),
            overlap=self.round.overlap(),
            disputes=self.round.disputes(),
            plan=self.round.settings,
            file=self.site.source.name,
            address=self.site.settings.public and _public_address(request) + self.site.path,
        )

    def export(self, request: Request) -> Response:
        require_host(request)
        return download(request, self.round.to_frame(), f"{self.site.name}-codes")
