"""The typing page: suggestions on every keystroke, and a profile for browsers that want one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lect.nextword import NextWordModel, Profile
from lect.web.api import Body, post, reply
from lect.web.guards import set_cookie
from lect.web.pages.profiles import Profiles
from lect.web.site import Page, Site, render

_COOKIE = "lect_profile"
_LONGEST_TEXT, _LONGEST_LESSON = 100_000, 5000
_MOST_SUGGESTIONS, _WORDS_SHOWN = 20, 300


def build(model: NextWordModel, site: Site) -> Page:
    typing = _Typing(model, site)
    _warm_up(model, learning=typing.profiles is not None)
    routes = [
        Route("/", typing.page),
        post("/api/suggest", typing.suggest, quick=typing.is_quick),
        post("/api/learn", typing.learn),
        post("/api/profile", typing.words),
        post("/api/profile/start", typing.start),
        post("/api/profile/forget", typing.forget),
        post("/api/profile/erase", typing.erase),
    ]
    blurb = "Start a sentence, and see how often the next word is already there."
    return Page("Type with suggestions", blurb, routes, close=typing.close)


def _warm_up(model: NextWordModel, learning: bool) -> None:
    with Profile() as profile:
        if learning:
            profile.learn("It is warm. It is warm")
        for text in ("", "It is ", "It is w", "It is thzt"):
            model.suggest(text, 3, profile if learning else None)
            model.unfinished(text)


def _secret(request: Request) -> str:
    return request.cookies.get(_COOKIE, "")


class _Typing:
    def __init__(self, model: NextWordModel, site: Site) -> None:
        self.model, self.site = model, site
        self.profiles = site.settings.learn and Profiles(site.settings.learn / site.name)

    def close(self) -> None:
        if self.profiles:
            self.profiles.close()

    def _store(self) -> Profiles:
        if not self.profiles:
            raise HTTPException(404, "This server keeps no profiles. Its host can add --learn DIR.")
        return self.profiles

    @contextmanager
    def _own(self, request: Request, suggesting: bool = False) -> Iterator[Profile]:
        with self._store().open(_secret(request), suggesting) as profile:
            if profile is None:
                raise HTTPException(404, "This browser has no profile. Switch learning on first.")
            yield profile

    def page(self, request: Request) -> Response:
        has_profile = bool(self.profiles and self.profiles.exists(_secret(request)))
        data = {"hasProfile": has_profile}
        return render("typing.html", data=data, can_learn=bool(self.profiles))

    def is_quick(self, request: Request) -> bool:
        secret = self.profiles and _secret(request)
        return not secret or self._store().is_ready(secret)

    def suggest(self, request: Request, body: Body) -> Any:
        text, count = body.text("text", _LONGEST_TEXT), body.integer("n", 1, _MOST_SUGGESTIONS, 3)
        if self.profiles and (secret := _secret(request)):
            with self.profiles.open(secret, suggesting=True) as profile:
                words = self.model.suggest(text, count, profile)
        else:
            words = self.model.suggest(text, count)
        return {"suggestions": words, "replaces": self.model.unfinished(text)}

    def start(self, request: Request, body: Body) -> Response:
        response = reply({})
        if not self._store().exists(_secret(request)):
            set_cookie(request, response, _COOKIE, self._store().create(), self.site.path)
        return response

    def learn(self, request: Request, body: Body) -> Any:
        text, new_line = body.text("text", _LONGEST_LESSON), body.get("new_line", bool, True)
        with self._own(request, suggesting=True) as profile:
            self._store().check_room(_secret(request))
            learned = profile.learn(text, new_line=new_line)
            # The model takes in the lesson now, so that the next keystroke needn't wait for it.
            self.model.suggest("", 1, profile)
            return {"learned": learned}

    def words(self, request: Request, body: Body) -> Any:
        most = body.integer("n", 1, 10**6, _WORDS_SHOWN)
        with self._own(request) as profile:
            words = profile.words()
        return {**words.facts, "words": words.main_table().head(most)}

    def forget(self, request: Request, body: Body) -> Any:
        with self._own(request) as profile:
            return {"removed": profile.forget(body.text("word", 200))}

    def erase(self, request: Request, body: Body) -> Response:
        self._store().erase(_secret(request))
        response = reply({})
        response.delete_cookie(_COOKIE, self.site.path)
        return response
