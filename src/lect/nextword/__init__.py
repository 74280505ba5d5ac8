"""N-gram counts, suggestions and personal profiles."""

from lect.nextword.comparison import compare_next_word_models
from lect.nextword.model import NextWordModel
from lect.nextword.profile.profile import Profile

__all__ = ["NextWordModel", "Profile", "compare_next_word_models"]
