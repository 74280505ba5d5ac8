"""Elided forms such as l'écriture, which are one token but need not be in the corpus whole."""

from lect.nextword.ngrams.vocabulary import WordList
from lect.nextword.spelling.errors import VOWELS, base_letter

# The French, Italian and Catalan words that lose their vowel before another.
_CLITICS = frozenset(
    [
        "c",
        "d",
        "j",
        "l",
        "m",
        "n",
        "s",
        "t",
        "qu",
        "jusqu",
        "lorsqu",
        "puisqu",
        "quoiqu",
        "quelqu",
        "presqu",
        "un",
        "all",
        "dall",
        "dell",
        "nell",
        "sull",
        "coll",
        "quest",
        "quell",
        "bell",
        "buon",
        "sant",
        "anch",
        "senz",
        "nessun",
    ]
)
_SHORTEST_HOST = 3
_LEAST_SHARE = 0.002


def split_elision(typed: str) -> tuple[str, str] | None:
    """A clitic with its apostrophe, and the start of the word after it.

    >>> split_elision("l'écr"), split_elision("don't")
    (("l'", 'écr'), None)
    """
    clitic, apostrophe, rest = typed.partition("'")
    if apostrophe and clitic in _CLITICS and (not rest or takes_elision(rest)):
        return clitic + apostrophe, rest
    return None


def takes_elision(folded: str) -> bool:
    return base_letter(folded[0]) in VOWELS + "hœæ" and "'" not in folded


def elides(vocabulary: WordList) -> bool:
    """Whether the language elides: English has a few such words, but as names and loans."""
    spans = (vocabulary.speller.span(f"{clitic}'") for clitic in _CLITICS)
    forms = (vocabulary.folded[at] for low, high in spans for at in range(low, high))
    count = sum(len(form.partition("'")[2]) >= _SHORTEST_HOST for form in forms)
    return count > _LEAST_SHARE * len(vocabulary)
