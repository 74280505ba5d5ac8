"""Storing the answers of takers who consent, and handing them to the host."""

import secrets
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lect.core.errors import LectError, check_choice
from lect.dialect import Questionnaire
from lect.geo.grid import Grid
from lect.web.api import Body, download, post
from lect.web.guards import require_host
from lect.web.quiz.responses import Responses, Taker
from lect.web.quiz.sheets import read_replies
from lect.web.quiz.towns import Towns

GENDERS = ("female", "male", "nonbinary")
LONGEST_TOWN, OLDEST = 120, 120
_SHORTEST_RECEIPT, _LONGEST_RECEIPT = 16, 100
_LONGEST_CONSENT = 2000


class Collecting:
    def __init__(
        self, path: Path, questions: Questionnaire, grid: Grid | None, consent: str
    ) -> None:
        self.questions, self.consent = questions, consent
        self.responses = Responses(path, questions)
        self.towns = Towns(grid, self.responses.places())
        self.routes = [
            post("/api/towns", self.suggest),
            post("/api/respond", self.respond),
            post("/api/withdraw", self.withdraw),
            Route("/export", self.export),
        ]

    def suggest(self, request: Request, body: Body) -> Any:
        typed = body.line("text", LONGEST_TOWN)
        town = self.towns.find(typed)
        return {"towns": self.towns.suggest(typed), "place": town and self.towns.label(town)}

    def respond(self, request: Request, body: Body) -> Any:
        if not body.get("consent", bool, False):
            raise LectError("Nothing is stored without consent. The field 'consent' must be true.")
        replies = read_replies(self.questions, body)
        if not any(reply.cell for reply in replies):
            raise LectError("There is no answer to store. Answer at least one question.")
        receipt = body.text("receipt", _LONGEST_RECEIPT, secrets.token_urlsafe())
        if len(receipt) < _SHORTEST_RECEIPT:
            raise LectError(f"The field 'receipt' needs {_SHORTEST_RECEIPT} characters or more.")
        age = None if body.fields.get("age") is None else body.integer("age", 1, OLDEST)
        if gender := body.text("gender", 100, ""):
            check_choice("gender", gender, GENDERS)
        place = body.line("place", LONGEST_TOWN)
        town = self.towns.find(place) if place else None
        lat, lon = (town.lat, town.lon) if town else (None, None)
        agreed = body.line("agreed", _LONGEST_CONSENT) or self.consent
        self.responses.add(
            receipt, Taker(place or None, lat, lon, age, gender or None, agreed), replies
        )
        if place:
            self.towns.add(place)
        return {"receipt": receipt, "located": bool(town), "place": town and self.towns.label(town)}

    def withdraw(self, request: Request, body: Body) -> Any:
        return {"deleted": self.responses.withdraw(body.text("receipt", _LONGEST_RECEIPT))}

    def export(self, request: Request) -> Response:
        require_host(request)
        return download(request, self.responses.to_frame(), "responses")
