"""Answer surfaces, locating a speaker, and choosing questions."""

from lect.dialect.locate.location import City, Location
from lect.dialect.model import DialectModel
from lect.dialect.ranking import Ranking
from lect.dialect.sites import SiteAnswers
from lect.dialect.surfaces.shares import Clue
from lect.dialect.survey.questions import Question, Questionnaire, read_questions

__all__ = [
    "City",
    "Clue",
    "DialectModel",
    "Location",
    "Question",
    "Questionnaire",
    "Ranking",
    "SiteAnswers",
    "read_questions",
]
