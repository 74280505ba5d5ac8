"""Every sentence of the quiz, and the host's changes to them."""

import re
from collections.abc import Mapping

import polars as pl

from lect.core.errors import LectError, listed, quoted, unknown
from lect.dialect import Questionnaire
from lect.io import read_table
from lect.web.settings import Settings

_QUIZ = {
    "language": "en",
    "eyebrow": "A dialect quiz",
    "title": "Where do your words come from?",
    "intro": "The words you grew up with carry a map. Tell us what you say, and watch us work "
    "out where you learned to say it.",
    "instruction": "Answer as you spoke growing up.",
    "start": "Start the quiz",
    "length": "{count} questions · about {minutes} min",
    "progress": "Question {number} of {count}",
    "several": "Tick all that fit.",
    "other": "Other",
    "write_in": "In your own words",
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
    "near": "Near {place}",
    "in_common": "{share} of answers in common",
    "most_similar": "Most similar cities",
    "least_similar": "Least similar cities",
    "clue": "{there} say it there, {overall} overall",
    "clues_heading": "What gave you away",
    "copy_link": "Copy link",
    "copied": "Link copied",
    "link": "A link to this result. Anyone who has it can see these answers.",
    "share": "Share",
    "share_text": "I sound like I’m from near {place}. And you?",
    "image_heading": "I sound like I’m from near {place}",
    "image_from": "Where I am probably from",
    "image_like": "Who talks like me",
    "save_image": "Save image",
    "again": "Start again",
    "credit": "Data: {source}.",
    "collect_heading": "Help us draw a better map",
    "collect_intro": "Right or wrong, your answers can teach the quiz. Nothing is stored unless "
    "you agree, and each of these details is optional.",
    "town": "Town where you grew up",
    "town_hint": "With its state or country.",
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
_QUESTION = "question."
_BLANK = re.compile(r"\{(\w+)\}")


class Wording:
    """lect's sentences, changed by the `--wording` table and then by `--title` and `--intro`."""

    def __init__(self, settings: Settings, questions: Questionnaire, pilot: bool) -> None:
        self._all = _QUIZ | (_PILOT if pilot else {})
        self._all |= {_QUESTION + question.id: question.text for question in questions}
        if settings.wording is not None:
            table = read_table(settings.wording, ("key", "text"))
            keys = {key.casefold(): key for key in self._all}
            for typed, text in zip(table.texts("key"), table.texts("text"), strict=True):
                if (key := typed.strip()) and text.strip():
                    key = key if key in self._all else keys.get(key.casefold(), key)
                    self._change(key, text.strip(), table.source)
        flags = {"title": settings.title, "intro": settings.intro}
        self._all |= {key: text for key, text in flags.items() if text is not None}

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

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({"key": list(self._all), "text": list(self._all.values())})
