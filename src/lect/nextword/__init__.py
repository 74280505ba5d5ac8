"""N-gram counts, suggestions and personal profiles."""

from lect.nextword.comparison import compare_next_word_models
from lect.nextword.model import NextWordModel
from lect.nextword.profile.profile import Profile
from lect.nextword.suggestions.completions import Suggestion, Suggestions

__all__ = ["NextWordModel", "Profile", "Suggestion", "Suggestions", "compare_next_word_models"]
