"""The quiz's course: the next question, the maps beside it, and the result."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from lect.core.errors import LectError
from lect.core.hashing import mix
from lect.core.messages import muted
from lect.dialect import City, Clue, DialectModel, Location, Question, Questionnaire
from lect.web.quiz.links import Links
from lect.web.quiz.maps import Maps
from lect.web.quiz.sheets import Picks, Reply, picks_of
from lect.web.quiz.wording import Wording

_CLUES = 3
_CACHED_GUESSES = 2048


class Pilot:
    """With no model: each taker's random share of the questions, in the file's order."""

    def __init__(self, questions: Questionnaire, wording: Wording, length: int) -> None:
        self.questions, self.wording, self.length = questions, wording, length

    def step(self, replies: Sequence[Reply], seed: int) -> dict[str, Any]:
        drawn = np.argsort(mix(np.arange(len(self.questions)), seed))[: self.length]
        asked = {reply.question.id for reply in replies}
        waiting = (self.questions[int(position)] for position in np.sort(drawn))
        return self._asking(next((q for q in waiting if q.id not in asked), None), replies)

    def _asking(self, question: Question | None, replies: Sequence[Reply]) -> dict[str, Any]:
        step = {"asked": len(replies), "length": self.length, "question": None}
        if question is None or len(replies) >= self.length:
            return step
        options = [
            {"code": code, "text": self.wording.answer(question, index)}
            for index, code in enumerate(question.codes)
        ]
        shown = {
            "id": question.id,
            "text": self.wording.question(question.id),
            "answers": [option for i, option in enumerate(options) if i != question.other],
            "other": None if question.other is None else question.codes[question.other],
        }
        return step | {"question": shown}


class Quiz(Pilot):
    """With a model: the question that is expected to tell most, and a running guess."""

    def __init__(self, model: DialectModel, ask: int, **words: Any) -> None:
        """`words` are the host's changes to the `Wording`."""
        places = list(dict.fromkeys([*model.grid.cities, *sorted(model.grid.places)]))
        wording = Wording(model.questions, places, **words)
        super().__init__(model.questions, wording, min(ask, len(model.pool_)))
        self.model, self.maps, self.links = model, Maps(model), Links(model.questions)
        self._codes = {question.id: question.codes for question in model.questions}
        # Takers' first few answers repeat, and a skip or a step back changes nothing.
        self._guess = lru_cache(_CACHED_GUESSES)(self._new_guess)
        with muted():  # fills the model's caches before the first taker comes
            first = [Reply(model.questions[0], [0], "")]
            self.result(self.step(first, 0)["link"])

    def step(self, replies: Sequence[Reply], seed: int) -> dict[str, Any]:
        picks = picks_of(replies)
        answers = self._coded(picks)
        given = frozenset((name, *codes) for name, codes in answers.items() if codes)
        last = replies[-1].question.id if replies else ""
        return self._asking(self.model.next_question(answers, seed=seed), replies) | {
            "said": self.maps.of_answers(last, tuple(picks[last])) if replies else None,
            "guess": self._guess(given),
            "link": self.links.encode(picks),
            "map": self.maps.version,
        }

    def _new_guess(self, given: frozenset[tuple[str, ...]]) -> dict[str, Any] | None:
        location = self.model.locate({name: codes for name, *codes in given})
        return self.maps.guess(location) if location.answered else None

    def place(self, link: str) -> str | None:
        """The best guess of a share link, if it has one."""
        try:
            with muted():
                location = self._locate(link)[0]
        except LectError:
            return None
        return location.place if location.answered else None

    def result(self, link: str) -> dict[str, Any]:
        location, left_out = self._locate(link)
        result = {"answered": location.answered, "left_out": left_out, "map": self.maps.version}
        if not location.answered:
            return result | {"guess": None}
        # Of a question's several answers, only the most informative is shown.
        clues: dict[str, Clue] = {}
        for clue in location.clues:
            clues.setdefault(clue.question_id, clue)
        pointing = [c for c in clues.values() if c.share_there > c.share_overall]
        informative = [clue for clue in pointing if self._map_of(clue)][:_CLUES]
        return result | {
            "guess": self.maps.guess(location),
            "likeness": self.maps.likeness(location),
            "most_likely": [self._city(city, city.clue) for city in location.most_likely],
            "most_similar": [self._city(city, city.clue) for city in location.most_similar],
            "least_similar": [self._city(c, c.counter_clue) for c in location.least_similar],
            "clues": [self._clue(clue) | {"map": self._map_of(clue)} for clue in informative],
        }

    def _locate(self, link: str) -> tuple[Location, int]:
        picks, left_out = self.links.decode(link)
        return self.model.locate(self._coded(picks)), left_out

    def _coded(self, picks: Picks) -> dict[str, list[str]]:
        return {name: [self._codes[name][i] for i in chosen] for name, chosen in picks.items()}

    def _clue(self, clue: Clue) -> dict[str, Any]:
        return asdict(clue) | {"question": self.wording.question(clue.question_id)}

    def _city(self, city: City, clue: Clue) -> dict[str, Any]:
        names = ("name", "x", "y", "similarity", "probability")
        return {name: getattr(city, name) for name in names} | {"clue": self._clue(clue)}

    def _map_of(self, clue: Clue) -> dict[str, Any] | None:
        position = self.questions[clue.question_id].answers.index(clue.answer)
        return self.maps.of_answers(clue.question_id, (position,))
