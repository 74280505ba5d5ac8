"""Every sentence of the quiz, and the host's changes to them."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from lect.core.errors import LectError, check_choice, listed, quoted, unknown
from lect.dialect import Question, Questionnaire
from lect.geo import CREDIT
from lect.io import PathLike, read_table
from lect.web.quiz.links import DAMAGED_LINK, FOREIGN_LINK, NEWER_LINK

_QUIZ = {
    "language": "en",
    "direction": "ltr",
    "logo": "Logo",
    "skip_link": "Skip to the content",
    "needs_script": "This page needs JavaScript.",
    "eyebrow": "A dialect quiz",
    "title": "Where do your words come from?",
    "intro": "The words you grew up with carry a map. Tell us what you say, and watch us work "
    "out where you learned to say it.",
    "instruction": "Answer as you spoke growing up.",
    "start": "Start the quiz",
    "restore": "Go back to my earlier answers",
    "length": "{count} questions · about {minutes} min",
    "progress": "Question {number} of {count}",
    "several": "Tick all that fit.",
    "other": "Other",
    "write_in": "In your own words",
    "quoted": "“{answer}”",
    "back": "Back",
    "skip": "Skip",
    "next": "Next",
    "finish": "See my map",
    "finish_early": "Finish now",
    "said_heading": "Your last answer",
    "said_waiting": "Answer, and see who else says it.",
    "said_unmapped": "We have no map for that one.",
    "said_peak": "{there} say it around {place}, and {overall} overall.",
    "said_even": "{overall} say it overall.",
    "guess_heading": "Our guess so far",
    "guess_waiting": "You could be from anywhere.",
    "guess_place": "Near {place}?",
    "guess_area": "Narrowed to {share} of the map.",
    "result_eyebrow": "Your dialect map",
    "result_heading": "You sound like you’re from near {place}",
    "basis_from": "Our best guess from {count} of your answers. The outlined area, {share} of "
    "the map, is right for about four people in five.",
    "basis_like": "Going by {count} of your answers. The warmer the color, the more often "
    "people there answer as you did.",
    "result_empty": "We need an answer that we know before we can place you",
    "result_changed": "The quiz has changed since this link was made. Answers left out: {count}.",
    "shared_eyebrow": "Shared with you",
    "shared_heading": "This speaker sounds like they’re from near {place}",
    "shared_invitation": "Take the quiz yourself",
    "view_from": "Where you are probably from",
    "view_like": "Who talks like you",
    "less_likely": "Less likely",
    "more_likely": "More likely",
    "less_alike": "Least like you",
    "more_alike": "Most like you",
    "no_data": "Few or no respondents",
    "near": "Near {place}",
    "in_common": "{share} of answers in common",
    "most_similar": "Most similar cities",
    "least_similar": "Least similar cities",
    "clue": "{there} say it there, {overall} overall",
    "counter_clue": "You say {answer}, but only {there} do there ({overall} overall)",
    "clues_heading": "What gave you away",
    "copy_link": "Copy link",
    "copied": "Link copied",
    "link": "A link to this result. Anyone who has it can see these answers.",
    "share": "Share",
    "share_text": "I sound like I’m from near {place}. And you?",
    "image_heading": "I sound like I’m from near {place}",
    "image_from": "Where I am probably from",
    "image_like": "Who talks like me",
    "image_counter_clue": "rarer: {answer}",
    "image_file": "my-dialect-map",
    "save_image": "Save image",
    "again": "Start again",
    "credit": "Data: {source}.",
    "map_credit": CREDIT,
    "collect_heading": "Help us draw a better map",
    "collect_intro": "Right or wrong, your answers can teach the quiz. Nothing is stored unless "
    "you agree, and each of these details is optional.",
    "town": "Town where you grew up",
    "town_hint": "With its state or country.",
    "town_found": "We’ll take that for {place}. If it’s another, pick it from the list.",
    "town_unclear": "We can’t tell which town that is yet. Pick it from the list, or add its "
    "state, county or country.",
    "town_stored": "Your town: {place}.",
    "age": "Age",
    "gender": "Gender",
    "female": "Female",
    "male": "Male",
    "nonbinary": "Non-binary or another",
    "unstated": "Rather not say",
    "consent": "I agree that my answers, the details above and today’s date are stored and used "
    "to study dialects.",
    "send": "Add my answers",
    "thanks": "Thank you! Your answers are stored.",
    "town_unknown": "Your answers are stored, but we can’t place that town. Add its state or "
    "country, or name a larger town nearby, and send them again.",
    "outdated": "Your earlier answers are stored. Send these to replace them.",
    "withdraw": "Delete my answers",
    "withdrawn": "Your answers are deleted.",
    "amend": "Change my details",
    "undo": "Undo",
    "error_loading": "The quiz can’t be loaded. Check the connection and try again, or reload.",
    "error_offline": "The server can’t be reached. Check the connection and try again.",
    "error_refused": "That didn’t go through: {cause}",
    "error_damaged": DAMAGED_LINK,
    "error_newer": NEWER_LINK,
    "error_other_quiz": FOREIGN_LINK,
}
_PILOT = {
    "eyebrow": "A dialect survey",
    "title": "How do you say it?",
    "intro": "We’re mapping the words that people grew up with, and we’d like to hear yours. "
    "There are no wrong answers.",
    "start": "Start the survey",
    "finish": "Finish",
    "collect_heading": "One last step",
    "collect_intro": "Tell us where you grew up, so that your words can go on the map. Nothing "
    "is stored unless you agree.",
    "send": "Send my answers",
}
_QUESTION, _ANSWER, _PLACE = "question.", "answer.", "place."
_BLANK = re.compile(r"\{(\w+)\}")
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z]{4})?(-([a-z]{2}|\d{3}))?", re.IGNORECASE)
_RIGHT_TO_LEFT = re.compile(
    r"(ar|arz|ckb|dv|fa|he|ps|sd|ug|ur|yi)\b|.*-(arab|hebr)\b", re.IGNORECASE
)


class Wording:
    """lect's sentences, changed by the host's `table` and then by `title` and `intro`.

    `places` are the names on the map; a pilot has None.
    """

    def __init__(
        self,
        questions: Questionnaire,
        places: Sequence[str] | None,
        table: PathLike | None = None,
        title: str | None = None,
        intro: str | None = None,
    ) -> None:
        self._all = _QUIZ | (_PILOT if places is None else {}) | {"direction": ""}
        for question in questions:
            self._all[_QUESTION + question.id] = question.text
            for index, code in enumerate(question.codes):
                if index != question.other:
                    self._all[f"{_ANSWER}{question.id}.{code}"] = question.answers[index]
        self._all |= {_PLACE + name: name for name in places or ()}
        if table is not None:
            changes = read_table(table, ("key", "text"))
            keys = {key.casefold(): key for key in self._all}
            for typed, text in zip(changes.texts("key"), changes.texts("text"), strict=True):
                if (key := typed.strip()) and text.strip():
                    key = key if key in self._all else keys.get(key.casefold(), key)
                    # Retraining renames some cells, which must not spoil a translation.
                    if key in self._all or not key.startswith(_PLACE):
                        self._change(key, text.strip(), changes.source)
        self._all |= {k: v for k, v in (("title", title), ("intro", intro)) if v is not None}
        self._own_direction = self._all["direction"].lower()
        self._set_language()

    def _set_language(self) -> None:
        language = self._all["language"] = self._all["language"].replace("_", "-")
        if not _LANGUAGE.fullmatch(language):
            raise LectError(
                f"The wording's language is a code, as lb or pt-BR, not {quoted(language)}."
            )
        self._all["direction"] = self._own_direction or (
            "rtl" if _RIGHT_TO_LEFT.match(language) else "ltr"
        )
        check_choice("direction", self._all["direction"], ("ltr", "rtl"))

    def _change(self, key: str, text: str, source: str) -> None:
        if key not in self._all:
            raise unknown("key", key, self._all, f"the quiz's wording ({source})")
        offered = [f"{{{name}}}" for name in _BLANK.findall(_QUIZ.get(key, ""))]
        strange = {f"{{{name}}}" for name in _BLANK.findall(text)} - set(offered)
        if offered and strange:
            raise LectError(
                f"In {source}, {quoted(key)} has {listed(sorted(strange))}, which the quiz can't "
                f"fill in. It can use {listed(offered)}."
            )
        self._all[key] = text

    @property
    def sentences(self) -> Mapping[str, str]:
        return {key: self._all[key] for key in _QUIZ}

    def say(self, key: str, **values: str) -> str:
        return _BLANK.sub(lambda blank: values.get(blank[1], blank[0]), self._all[key])

    def question(self, question_id: str) -> str:
        return self._all[_QUESTION + question_id]

    def answer(self, question: Question, index: int) -> str:
        key = f"{_ANSWER}{question.id}.{question.codes[index]}"
        return self._all["other" if index == question.other else key]

    def place(self, name: str) -> str:
        return self._all.get(_PLACE + name, name)

    def to_frame(self) -> pl.DataFrame:
        """The direction is blank unless the host set it, so that it follows the language."""
        texts = self._all | {"direction": self._own_direction}
        return pl.DataFrame({"key": list(texts), "text": list(texts.values())})
