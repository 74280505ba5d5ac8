"""The typing page: suggestions on every keystroke, and a profile for browsers that want one."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lect.nextword import NextWordModel, Profile
from lect.nextword.ngrams.vocabulary import fold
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
        post("/api/complete", typing.complete, quick=typing.is_quick),
        post("/api/learn", typing.learn),
        post("/api/profile", typing.words),
        post("/api/profile/start", typing.start),
        post("/api/profile/add", typing.add),
        post("/api/profile/remove", typing.remove),
        post("/api/profile/forget", typing.forget),
        post("/api/profile/erase", typing.erase),
    ]
    blurb = "Start a sentence, and see how often the next word is already there."
    return Page("Type with suggestions", blurb, routes, close=typing.close)


def _warm_up(model: NextWordModel, learning: bool) -> None:
    with Profile() as profile:
        if learning:
            profile.learn("It is warm. It is warm")
        for text in ("", "It is ", "It is w", "It is thzt", "It is (", "a xqzx"):
            model.complete(text, 3, profile if learning else None, after="x")
            model.complete(text, quick=True)


def _secret(request: Request) -> str:
    return request.cookies.get(_COOKIE, "")


class _Typing:
    def __init__(self, model: NextWordModel, site: Site) -> None:
        self.model, self.site = model, site
        self.profiles = site.settings.learn and Profiles(site.settings.learn / site.name)
        self.is_pretrained = model.predictor_.pretrained is not None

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
        data = {"hasProfile": has_profile, "pretrained": self.is_pretrained}
        offensive = bool(self.model.allow_offensive)
        return render("typing.html", data=data, can_learn=bool(self.profiles), offensive=offensive)

    def is_quick(self, request: Request) -> bool:
        secret = self.profiles and _secret(request)
        return not self.is_pretrained and (not secret or self._store().is_ready(secret))

    @contextmanager
    def _own_if_any(self, request: Request) -> Iterator[Profile | None]:
        if self.profiles and (secret := _secret(request)):
            with self.profiles.open(secret, suggesting=True) as profile:
                yield profile
        else:
            yield None

    def suggest(self, request: Request, body: Body) -> Any:
        text, count = body.text("text", _LONGEST_TEXT), body.integer("n", 1, _MOST_SUGGESTIONS, 3)
        with self._own_if_any(request) as profile:
            words = self.model.suggest(text, count, profile)
        return {"suggestions": words, "replaces": self.model.unfinished(text)}

    def complete(self, request: Request, body: Body) -> Any:
        text, count = body.text("text", _LONGEST_TEXT), body.integer("n", 1, _MOST_SUGGESTIONS, 3)
        settings = {
            "after": body.text("after", _LONGEST_TEXT, ""),
            "phrases": body.get("phrases", bool, True),
            "quick": body.get("quick", bool, False),
            "allow_offensive": body.get("allow_offensive", bool, None),
        }
        with self._own_if_any(request) as profile:
            return self.model.complete(text, count, profile, **settings).to_dict()

    def start(self, request: Request, body: Body) -> Response:
        response = reply({})
        if not self._store().exists(_secret(request)):
            set_cookie(request, response, _COOKIE, self._store().create(), self.site.path)
        return response

    def learn(self, request: Request, body: Body) -> Any:
        text, new_line = body.text("text", _LONGEST_LESSON), body.get("new_line", bool, True)
        replaced, name = body.text("replaces", _LONGEST_LESSON, ""), body.text("id", 100, "")
        with self._own(request, suggesting=True) as profile:
            if text:
                self._store().check_room(_secret(request))
            with self._store().once(_secret(request), name) as is_new:
                if is_new and replaced:
                    profile.unlearn(replaced)
                learned = profile.learn(text, new_line=new_line) if is_new else 0
            # The model takes in the lesson now, so that the next keystroke needn't wait for it.
            self.model.complete("", 1, profile, quick=True)
            return {"learned": learned}

    def words(self, request: Request, body: Body) -> Any:
        most, search = body.integer("n", 1, 10**6, _WORDS_SHOWN), fold(body.line("search", 200))
        with self._own(request) as profile:
            words = profile.words()
            found = (row for row in words.main_table().iter_rows() if search in fold(row[0]))
            with profile.view(self.model.predictor_) as personal:
                listed = [
                    {"word": word, "count": count, "offered": personal.offers(fold(word))}
                    for word, count in islice(found, most)
                ]
        return {**words.facts, "words": listed}

    def add(self, request: Request, body: Body) -> Any:
        text, shortcut = body.text("text", _LONGEST_LESSON), body.text("shortcut", 200, "")
        with self._own(request) as profile:
            self._store().check_room(_secret(request))
            profile.add(text, shortcut)
            return {"entries": profile.words().facts["entries"]}

    def remove(self, request: Request, body: Body) -> Any:
        with self._own(request) as profile:
            return {"removed": profile.remove(body.text("text", _LONGEST_LESSON))}

    def forget(self, request: Request, body: Body) -> Any:
        with self._own(request) as profile:
            return {"removed": profile.forget(body.text("word", 200))}

    def erase(self, request: Request, body: Body) -> Response:
        self._store().erase(_secret(request))
        response = reply({})
        response.delete_cookie(_COOKIE, self.site.path)
        return response
