"""The quiz's page and API. A taker's state comes with each request, and none is kept."""

from pathlib import Path
from typing import Any

import polars as pl
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lect.core.errors import LectError
from lect.core.messages import note
from lect.dialect import DialectModel, Questionnaire, read_questions
from lect.geo import CREDIT
from lect.io import read_table
from lect.web.api import Body, download, post
from lect.web.guards import require_host
from lect.web.quiz import collecting
from lect.web.quiz.sheets import LONGEST_WRITE_IN, read_replies
from lect.web.quiz.steps import Pilot, Quiz
from lect.web.quiz.wording import Wording
from lect.web.site import Page, Site, render

_LONGEST_LINK = 110_000  # every answer of the largest model
_SECONDS_A_QUESTION = 10
_QUESTION_COLUMNS = ["question_id", "question", "answer_code", "answer"]


def build(model: DialectModel | None, site: Site) -> Page:
    settings, store = site.settings, site.settings.collect
    questions = _pilot_questions(site.source) if model is None else model.questions
    wording = Wording(settings, questions, pilot=model is None)
    if model is None:
        course = Pilot(questions, wording, min(settings.ask, len(questions)))
        store = store or site.source.with_name(f"{site.source.stem}-responses.db")
        note(f"{site.source} runs as a pilot survey, and its responses go to {store}.")
        if course.length < len(questions):
            note(f"Each taker gets {course.length} questions. --ask {len(questions)} asks all.")
    else:
        course = Quiz(model, wording, min(settings.ask, len(model.pool_)))
    pages = _Pages(course, collects=store is not None)
    routes, exports = pages.routes, {"Questions": "questions", "Wording": "wording"}
    title, blurb = wording.say("title"), wording.say("intro")
    if store is None:
        return Page(title, blurb, routes, exports)
    grid = None if model is None else model.grid
    collector = collecting.Collecting(store, questions, grid, wording.say("consent"))
    exports = {"Responses": "export", **exports}
    return Page(title, blurb, routes + collector.routes, exports, close=collector.responses.close)


def _pilot_questions(path: Path) -> Questionnaire:
    table = read_table(path, _QUESTION_COLUMNS)
    if not any(map(table.match, (*_QUESTION_COLUMNS[:2], "question_text", "wording"))):
        raise LectError(
            f"{path} is neither a model nor a questions file, which has the columns question_id, "
            "question, answer_code and answer. To serve a survey's quiz, first run "
            "`lect dialect train` on it."
        )
    return read_questions(table)


class _Pages:
    def __init__(self, course: Pilot, collects: bool) -> None:
        self.course, self.wording, self.collects = course, course.wording, collects
        self.routes = [
            post("/api/step", self.step, quick=True),
            Route("/", self.page),
            Route("/questions", self.questions),
            Route("/wording", self.sentences),
        ]
        self.quiz = course if isinstance(course, Quiz) else None
        if self.quiz:
            self.routes += _map_routes(self.quiz)

    def page(self, request: Request) -> Response:
        quiz, say, length = self.quiz, self.wording.say, self.course.length
        link = request.query_params.get("r")
        place = quiz.place(link) if quiz and link else None
        source = quiz.model.source.rstrip(".") if quiz else ""
        minutes = max(1, round(length * _SECONDS_A_QUESTION / 60))
        credit = say("credit", source=source) if source else ""
        return render(
            "quiz.html",
            data={
                "wording": self.wording.sentences,
                "map": quiz and quiz.maps.version,
                "cover": quiz and self.wording.question(quiz.maps.cover["question"]),
                "credit": f"{credit} {CREDIT}".strip(),
                "collects": self.collects,
                "longest_write_in": LONGEST_WRITE_IN,
            },
            say=say,
            preview=say("image_heading", place=place) if place else say("title"),
            length=say("length", count=str(length), minutes=str(minutes)),
            mapped=quiz is not None,
            source=credit,
            outlines=CREDIT,
            collecting=collecting if self.collects else None,
        )

    def step(self, request: Request, body: Body) -> Any:
        replies = read_replies(self.course.questions, body)
        return self.course.step(replies, body.integer("seed", 0, 2**53, 0))

    def questions(self, request: Request) -> Response:
        require_host(request)
        rows = [
            (question.id, self.wording.question(question.id), code, answer)
            for question in self.course.questions
            for code, answer in list(zip(question.codes, question.answers, strict=True))
            or [("", "")]
        ]
        frame = pl.DataFrame(rows, _QUESTION_COLUMNS, orient="row")
        return download(request, frame, "questions")

    def sentences(self, request: Request) -> Response:
        require_host(request)
        return download(request, self.wording.to_frame(), "wording")


def _map_routes(quiz: Quiz) -> list[Route]:
    async def base_map(request: Request) -> Response:
        current = request.query_params.get("v") == quiz.maps.version
        headers = {
            "cache-control": "max-age=31536000, immutable" if current else "no-cache",
            "vary": "accept-encoding",
        }
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return Response(quiz.maps.base, 200, headers, "application/json")
        headers["content-encoding"] = "gzip"
        return Response(quiz.maps.zipped_base, 200, headers, "application/json")

    def result(request: Request, body: Body) -> Any:
        return quiz.result(body.text("link", _LONGEST_LINK))

    return [Route("/api/map", base_map), post("/api/result", result, quick=True)]
