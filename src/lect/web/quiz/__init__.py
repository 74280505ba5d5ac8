"""The dialect quiz, and the pilot survey that comes before any model."""

from lect.web.quiz.routes import build

__all__ = ["build"]
