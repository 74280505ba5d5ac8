"""A taker's answers, as each request brings them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lect.core.errors import LectError, listed, quoted
from lect.dialect import Question, Questionnaire
from lect.dialect.survey.questions import WRITTEN
from lect.web.api import Body

LONGEST_WRITE_IN = 200
_LONGEST_ID = 10_000

Picks = Mapping[str, Sequence[int]]
"""By question id, the positions of the answers that count."""


@dataclass(frozen=True)
class Reply:
    """What was ticked and written for one question. Neither makes a skip."""

    question: Question
    ticked: list[int]
    write_in: str

    @property
    def picks(self) -> list[int]:
        """A write-in counts as the answer that it spells, or else as "other"."""
        if not self.write_in:
            return self.ticked
        found = self.question.find(WRITTEN + self.write_in)
        meant = self.question.other if found is None else found
        return sorted({*self.ticked, *([] if meant is None else [meant])})

    @property
    def cell(self) -> str:
        """The reply as a survey's cell. Answers are in words, which outlast any renumbering."""
        question = self.question
        names = [
            question.answers[i] if question.find(question.answers[i]) == i else question.codes[i]
            for i in self.ticked
        ]
        return "|".join(names + ([WRITTEN + self.write_in] if self.write_in else []))


def read_replies(questions: Questionnaire, body: Body) -> list[Reply]:
    replies: dict[str, Reply] = {}
    for entry in body.get("answers", list, []):
        if not isinstance(entry, dict):
            raise LectError(
                'Each of the answers must be an object, such as {"question": "Q1", "codes": ["2"]}.'
            )
        reply = _reply(questions, Body(entry))
        if replies.setdefault(reply.question.id, reply) is not reply:
            raise LectError(f"Question {quoted(reply.question.id)} is answered twice. Send one.")
    return list(replies.values())


def _reply(questions: Questionnaire, entry: Body) -> Reply:
    question = questions[entry.text("question", _LONGEST_ID)]
    codes = entry.get("codes", list, [])
    if len(codes) > len(question.codes):
        raise LectError(f"Question {quoted(question.id)} has only {len(question.codes)} answers.")
    for code in codes:
        if code not in question.codes:
            raise LectError(
                f"Question {quoted(question.id)} has no code {quoted(code)}. Its codes are the "
                f"texts {listed(question.codes)}."
            )
    ticked = {question.codes.index(code) for code in codes}
    write_in = entry.line("write_in", LONGEST_WRITE_IN)
    return Reply(question, sorted(ticked - {question.other} if write_in else ticked), write_in)


def picks_of(replies: Sequence[Reply]) -> Picks:
    return {reply.question.id: reply.picks for reply in replies}
