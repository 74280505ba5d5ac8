"""The quiz's page and API. A taker's state comes with each request, and none is kept."""

from pathlib import Path
from typing import Any

import polars as pl
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route

from lect.core.errors import LectError
from lect.core.messages import note
from lect.dialect import DialectModel, Questionnaire, read_questions
from lect.io import read_table
from lect.web.api import PRIVATE, Body, download, post
from lect.web.guards import require_host
from lect.web.quiz import collecting
from lect.web.quiz.page.look import Look
from lect.web.quiz.page.rendering import QuizPage
from lect.web.quiz.sheets import read_replies
from lect.web.quiz.steps import Pilot, Quiz
from lect.web.quiz.wording import Wording
from lect.web.site import Page, Site, static_files

_LONGEST_LINK = 110_000  # every answer of the largest model
_FOR_GOOD = "max-age=31536000, immutable"
_QUESTION_COLUMNS = ["question_id", "question", "answer_code", "answer"]


def build(model: DialectModel | None, site: Site) -> Page:
    settings, store = site.settings, site.settings.collect
    questions = _pilot_questions(site.source) if model is None else model.questions
    words: dict[str, Any] = {
        "table": settings.wording,
        "title": settings.title,
        "intro": settings.intro,
    }
    if model is None:
        course = Pilot(
            questions, Wording(questions, None, **words), min(settings.ask, len(questions))
        )
        store = store or site.source.with_name(f"{site.source.stem}-responses.db")
        note(f"{site.source} runs as a pilot survey, and its responses go to {store}.")
        if course.length < len(questions):
            note(f"Each taker gets {course.length} questions. --ask {len(questions)} asks all.")
    else:
        course = Quiz(model, settings.ask, **words)
    pages, wording = _Pages(course, collects=store is not None), course.wording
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
        self.course, self.wording = course, course.wording
        self.shown = QuizPage(course, Look(), "./" if collects else None)
        self.html = self.shown.html()
        self.routes: list[BaseRoute] = [
            Mount("/static", static_files()),
            *(Route(f"/{name}", self.file) for name in self.shown.look.files),
            post("/api/step", self.step, quick=True),
            Route("/", self.page),
            Route("/questions", self.questions),
            Route("/wording", self.sentences),
        ]
        self.quiz = course if isinstance(course, Quiz) else None
        if self.quiz:
            self.routes += _map_routes(self.quiz)

    def page(self, request: Request) -> Response:
        link = request.query_params.get("r")
        place = self.quiz.place(link) if self.quiz and link else None
        return HTMLResponse(self.shown.html(place) if place else self.html, headers=PRIVATE)

    async def file(self, request: Request) -> Response:
        content = self.shown.look.files[request.url.path.rpartition("/")[2]]
        return Response(content, 200, {"cache-control": _FOR_GOOD}, "application/octet-stream")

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
            "cache-control": _FOR_GOOD if current else "no-cache",
            "vary": "accept-encoding",
        }
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return Response(quiz.maps.base, 200, headers, "application/json")
        headers["content-encoding"] = "gzip"
        return Response(quiz.maps.zipped_base, 200, headers, "application/json")

    def result(request: Request, body: Body) -> Any:
        return quiz.result(body.text("link", _LONGEST_LINK))

    return [Route("/api/map", base_map), post("/api/result", result, quick=True)]
