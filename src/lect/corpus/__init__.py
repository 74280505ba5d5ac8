"""A first look at a corpus: its words, their contexts, and its documents cut into passages."""

from lect.corpus.context import Concordance, find_contexts
from lect.corpus.passages import split_texts
from lect.corpus.words import WordCounts, count_words

__all__ = ["Concordance", "WordCounts", "count_words", "find_contexts", "split_texts"]
