"""Suggestions for an editor: words, phrases and a writer's own entries, with their spans."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import polars as pl

from lect.core.errors import counted
from lect.core.results import Result
from lect.nextword.cursor import as_typed
from lect.nextword.ngrams.vocabulary import LONGEST_WORD
from lect.nextword.suggestions.query import Query
from lect.nextword.suggestions.ranking import RankedWords, rank
from lect.text.characters import CLASSES, UNSPACED, code_points
from lect.text.tokens import EMOJI, normalize, scan, tokenize

_LONGEST_PHRASE = 5
_KEYS_SAVED_BY_A_WORD = 1.5
"""By being offered now, and not after more letters."""
_LEAST_PHRASE = 0.15
_ENTRY_PRIOR, _BY_SHORTCUT, _MOST_BY_LETTERS = 0.002, 0.95, 0.9
_WORTH_A_PLACE = 0.02
_RAREST_WORD = 1e-7
_COLUMNS = {
    "text": pl.String,
    "probability": pl.Float64,
    "start": pl.Int64,
    "end": pl.Int64,
    "kind": pl.String,
}


@dataclass(frozen=True)
class Suggestion:
    """Something to write in place of a span of the text.

    Attributes:
        text: What to write, without spaces around it.
        probability: That it is what the writer means, if they are writing a word.
        start: Where the span starts, in characters of the text before and after the cursor.
        end: Where it ends. The span is empty for a new word.
        kind: 'word', 'correction', 'phrase', or 'entry' for one that the writer added.
    """

    text: str
    probability: float
    start: int
    end: int
    kind: str


@dataclass(frozen=True, repr=False)
class Suggestions(Result):
    """A sequence of `Suggestion`, the best first."""

    suggestions: list[Suggestion]

    def __len__(self) -> int:
        return len(self.suggestions)

    def __iter__(self) -> Iterator[Suggestion]:
        return iter(self.suggestions)

    def __getitem__(self, place: int) -> Suggestion:
        return self.suggestions[place]

    def main_table(self) -> pl.DataFrame:
        return pl.DataFrame(list(map(asdict, self.suggestions)), _COLUMNS)

    def to_dict(self) -> dict[str, Any]:
        return {"suggestions": list(map(asdict, self.suggestions))}

    def summary(self) -> list[str]:
        return [f"{counted(len(self), 'suggestion')}, each for the span from start to end."]


def complete(
    ask: Callable[[str], Query], text: str, after: str, n: int, phrases: bool
) -> Suggestions:
    query = ask(text)
    ranking = rank(query, n, goes_on=_rest_of_word(query.cursor.typed, after) > 0)
    offered = _words(ranking, text, after)
    if phrases:
        offered = _with_phrase(offered, text, after, n, ask)
    return Suggestions(_with_entries(offered, ranking, text, after, n))


def for_last_word(ranking: RankedWords, text: str, n: int) -> list[tuple[str, Suggestion]]:
    """Each suggestion that can be written in place of the unfinished word alone, and that text."""
    start, fitting = len(text) - len(as_typed(text, ranking.query.cursor.typed)), {}
    for found in _with_entries(_words(ranking, text, ""), ranking, text, "", n):
        if found.start >= start:
            fitting[found] = text[start : found.start] + found.text
        elif found.text.lower().startswith(text[found.start : start].lower()):
            fitting[found] = found.text[start - found.start :]
    return [(word, found) for found, word in fitting.items() if word.strip()]


def _words(ranking: RankedWords, text: str, after: str) -> list[Suggestion]:
    typed = as_typed(text, ranking.query.cursor.typed)
    span = (len(text) - len(typed), len(text) + _rest_of_word(typed, after))
    return [
        Suggestion(found.word, probability, *span, "correction" if found.corrected else "word")
        for found, probability in zip(ranking.candidates, ranking.probabilities(), strict=True)
    ]


def _rest_of_word(typed: str, after: str) -> int:
    """How many characters after the cursor belong to the word being typed."""
    if not typed or not after:
        return 0
    start, end = normalize(typed), after[: 2 * LONGEST_WORD]
    tokens = scan([start + end])
    if not len(tokens.kinds) or tokens.kinds[0] >= EMOJI:
        return 0
    word = tokens.text[: tokens.ends[0]]
    lengths = range(len(end), -1, -1)
    return next((length for length in lengths if normalize(start + end[:length]) == word), 0)


def _with_phrase(
    words: list[Suggestion], text: str, after: str, n: int, ask: Callable[[str], Query]
) -> list[Suggestion]:
    """Let the best word's continuation take the last place, if that should save more keys.

    Each further word of a phrase saves the one key that would have taken it.
    """
    if n < 2 or not words or words[0].probability < _LEAST_PHRASE:
        return words
    phrase, best = words[0], None
    most = _KEYS_SAVED_BY_A_WORD * words[-1].probability if len(words) == n else 0.0
    space = "" if CLASSES[code_points(phrase.text[-1])[0]] == UNSPACED else " "
    written = tokenize(after[phrase.end - len(text) :][: 2 * LONGEST_WORD])[:1] if after else []
    for extra in range(1, _LONGEST_PHRASE):
        ranking = rank(ask(text[: phrase.start] + phrase.text + space), 1)
        if not ranking.candidates:
            break
        # The score, unlike the probability, allows for punctuation or the line's end coming next.
        following = ranking.candidates[0]
        probability = phrase.probability * min(following.score, 1.0)
        if probability < _LEAST_PHRASE or following.word.lower() in written:
            break
        phrase = replace(phrase, text=phrase.text + space + following.word, probability=probability)
        if extra * probability > most:
            best, most = replace(phrase, kind="phrase"), extra * probability
    return words if best is None else [*words[: n - 1], best]


def _with_entries(
    offered: list[Suggestion], ranking: RankedWords, text: str, after: str, n: int
) -> list[Suggestion]:
    """Add the entries that the text's end matches. The best has a place unless it is unlikely."""
    own: dict[str, Suggestion] = {}
    personal = ranking.query.personal
    for match in personal.entries.matches(text, n) if personal else ():
        start = len(text) - match.typed
        chance = _BY_SHORTCUT if match.by_shortcut else _entry_probability(ranking, text[start:])
        if text[-1].isspace() and chance < 0.5:
            continue  # it would lead the next words after every use of its common first word
        written = match.text
        if text[start].isupper() and written.split()[0].islower() and "@" not in written:
            written = written[0].title() + written[1:]
        end = len(text) + _rest_of_word(re.split(r"[^\w'’]", text[start:])[-1], after)
        own.setdefault(written, Suggestion(written, chance, start, end, "entry"))
    if not own:
        return offered
    total = sum(entry.probability for entry in own.values())
    share = max(entry.probability for entry in own.values())
    merged = {
        text: replace(e, probability=e.probability * share / total) for text, e in own.items()
    }
    best = max(merged, key=lambda written: merged[written].probability)
    for found in offered:
        same = merged.get(found.text)
        probability = found.probability * (1 - share) + (same.probability if same else 0)
        merged[found.text] = replace(same or found, probability=probability)
    ranked = sorted(merged.values(), key=lambda found: -found.probability)[:n]
    needs_place = n > 1 and share >= _WORTH_A_PLACE and merged[best] not in ranked
    return [*ranked[:-1], merged[best]] if needs_place else ranked


def _entry_probability(ranking: RankedWords, typed: str) -> float:
    """By Bayes' rule, against the probability that other words were typed like this."""
    predictor, other = ranking.query.predictor, float(ranking.total or 1)
    tokens = tokenize(typed)
    for token in tokens[: len(tokens) - bool(ranking.query.typed)]:
        number = predictor.vocabulary.number(token)
        share = predictor.frequencies[number] / predictor.frequencies.sum() if number >= 0 else 0
        other *= max(float(share), _RAREST_WORD)
    return min(_ENTRY_PRIOR / (_ENTRY_PRIOR + other), _MOST_BY_LETTERS)
