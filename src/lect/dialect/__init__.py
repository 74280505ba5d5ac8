"""Answer surfaces, locating a speaker, and choosing questions."""

from lect.dialect.location import City, Location
from lect.dialect.model import DialectModel
from lect.dialect.questions import Question, Questionnaire, read_questions
from lect.dialect.ranking import Ranking
from lect.dialect.scores import Score
from lect.dialect.surfaces import Clue

__all__ = [
    "City",
    "Clue",
    "DialectModel",
    "Location",
    "Question",
    "Questionnaire",
    "Ranking",
    "Score",
    "read_questions",
]
