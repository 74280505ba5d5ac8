"""The page's HTML, and the files that it fetches."""

from importlib.resources import files
from typing import Any

from lect.dialect import Question
from lect.web.quiz import collecting
from lect.web.quiz.page.look import Look
from lect.web.quiz.page.tables import compact_json, deflated, score_tables
from lect.web.quiz.sheets import LONGEST_WRITE_IN
from lect.web.quiz.steps import Pilot, Quiz
from lect.web.site import page_html

_SECONDS_A_QUESTION = 10
STATIC = files("lect.web") / "static"


def scripts() -> list[str]:
    found = (entry.name for entry in STATIC.iterdir())
    return ["lect.js", *sorted(n for n in found if n.startswith("quiz") and n.endswith(".js"))]


class QuizPage:
    """`collect` is the address that takes responses, and `policy` a published page's own CSP.

    A published page has only the pool's questions, and keeps its links after a #.
    """

    def __init__(
        self, course: Pilot, look: Look, collect: str | None, policy: str | None = None
    ) -> None:
        self.look, self.policy, self.wording = look, policy, course.wording
        self.quiz = course if isinstance(course, Quiz) else None
        source = self.quiz.model.source.rstrip(".") if self.quiz else ""
        self.credit = self.wording.say("credit", source=source) if source else ""
        self.data: dict[str, Any] = {
            "wording": self.wording.sentences,
            "length": course.length,
            "questions": list(map(self._question, course.questions)),
            "credit": f"{self.credit} {self.wording.say('map_credit')}".strip(),
            "collect": collect,
            "longest_write_in": LONGEST_WRITE_IN,
            "link_mark": "#" if policy else "?",
            "colours": look.colours,
            "dark": look.dark,
        }
        if self.quiz:
            self.data |= self._model_data(self.quiz)

    def _question(self, question: Question) -> dict[str, Any]:
        return {
            "id": question.id,
            "text": self.wording.question(question.id),
            "answers": [self.wording.answer(question, i) for i in range(len(question.codes))],
            "codes": question.codes,
            "other": question.other,
            "ordered": question.ordered,
            "exact": question.transcribed,
        }

    def _model_data(self, quiz: Quiz) -> dict[str, Any]:
        model, pool = quiz.model, set(quiz.model.pool_)
        positions = [p for p, q in enumerate(model.questions) if q.id in pool or not self.policy]
        questions = []
        for position in positions:
            question = model.questions[position]
            more = {
                "number": position,
                "pooled": question.id in pool,
                "keys": [quiz.links.keys[question.id, i] for i in range(len(question.codes))],
                "seen": model.fitted.counts[model.questions.span(position)] > 0,
            }
            questions.append(self.data["questions"][position] | more)
        locator = model.fitted.locator
        beliefs = locator.surfaces.zones.total(locator.prior_shares)[None]
        return {
            "questions": questions,
            "first_gains": locator.surfaces.information_gain(beliefs)[0, positions],
            "cover": self.wording.question(quiz.maps.cover["question"]),
            "map": self.look.add("map", ".bin", deflated(compact_json(self._drawing(quiz)))),
            "model": self.look.add("model", ".bin", score_tables(model, quiz.maps, positions)),
        }

    def _drawing(self, quiz: Quiz) -> dict[str, Any]:
        """The map, in the host's words."""
        drawing: dict[str, Any] = quiz.maps.drawing
        place = self.wording.place
        question = quiz.questions[quiz.maps.cover["question"]]
        words = [
            word | {"answer": self.wording.answer(question, question.answers.index(word["answer"]))}
            for word in quiz.maps.cover["words"]
        ]
        return drawing | {
            "places": list(map(place, drawing["places"])),
            "cities": [city | {"name": place(city["name"])} for city in drawing["cities"]],
            "cover": {"words": words},
        }

    def html(self, place: str | None = None) -> bytes:
        """`place` is the best guess of a shared link, for its preview."""
        say, length = self.wording.say, self.data["length"]
        minutes = max(1, round(length * _SECONDS_A_QUESTION / 60))
        return page_html(
            "quiz.html",
            self.data,
            assets="static",
            scripts=scripts(),
            look=self.look,
            policy=self.policy,
            say=say,
            heading=say("image_heading", place=self.wording.place(place))
            if place
            else say("title"),
            length=say("length", count=str(length), minutes=str(minutes)),
            mapped=self.quiz is not None,
            source=self.credit,
            collecting=collecting if self.data["collect"] else None,
        )
