"""The error model: how unlikely each slip is, as minus the natural logarithm of its chance.

The rates assume that about one letter in fifty is mistyped.
"""

import unicodedata
from functools import cache
from itertools import combinations, product

import numpy as np

from lect.core.arrays import Floats

MARK = 2.5
"""An accent or apostrophe that is left out."""
WRONG_MARK = 6.0
UNDOUBLED, OMITTED_VOWEL, OMITTED = 3.5, 5.0, 5.4
DOUBLED, STRAY_NEAR, STRAY = 5.8, 7.6, 9.2
SWAPPED = 5.6
VOWEL, SOUND_ALIKE, NEAR_KEY, OTHER_KEY = 6.2, 6.4, 7.4, 9.8
FIRST_LETTER = 1.5
"""Added to a slip in a word's first letter, which people seldom get wrong."""
UNFINISHED = 1.5
"""Added where a correction also completes the word."""

VOWELS = "aeiouy" + "аеиоуыэюя" + "αεηιουω"
_KEYBOARDS = (
    ("qwertyuiop", "asdfghjkl", "zxcvbnm"),
    ("ицукенгшщзхъ", "фывапролджэ", "ячсмитьбю"),
    (" σερτυθιοπ", "ασδφγηξκλ", "ζχψωβνμ"),
)
_SOUND_ALIKES = "cs ck kq cq sz cz sx gj dt bp bv fv vw mn ct зс дт бп вф гк жш шщ ьъ"
# Spellings of one sound, each of which may be typed for the other.
_RESPELLINGS = "ph/f gh/f ti/sh ci/sh si/sh x/ks x/cs x/ct dg/j qu/kw qu/k ch/k ee/i oo/u ew/u ou/w"
_LIGATURES = "ß/ss œ/oe æ/ae ä/ae ö/oe ü/ue å/aa ø/oe"
RESPELLINGS = [
    (meant, typed, cost)
    for pairs, ways, cost in ((_RESPELLINGS, (1, -1), SOUND_ALIKE), (_LIGATURES, (1,), MARK))
    for meant, typed in (pair.split("/")[::way] for pair in pairs.split() for way in ways)
]
"""What was meant, what was typed, and the cost."""
_UNDECOMPOSED = str.maketrans("ıøłđħß", "ioldhs")
KEYS = " " + "".join(sorted({*"".join(sum(_KEYBOARDS, ()))} - {" "}))
"""The letters whose keys are known. Any other has the first place."""


@cache
def base_letter(letter: str) -> str:
    """A letter without its accents.

    >>> "".join(map(base_letter, "déjà ışık"))
    'deja isik'
    """
    parts = unicodedata.normalize("NFD", letter)
    accented = all(map(unicodedata.combining, parts[1:]))
    return (parts[0] if accented else letter).translate(_UNDECOMPOSED)


def is_mark(letter: str) -> bool:
    return letter == "'" or bool(unicodedata.combining(letter))


@cache
def near_keys() -> frozenset[str]:
    """Each pair of keys that touch, in both orders."""
    pairs = set()
    for rows in _KEYBOARDS:
        places = [(k, y, x + y / 2) for y, row in enumerate(rows) for x, k in enumerate(row)]
        for (one, y, x), (other, other_y, other_x) in combinations(places, 2):
            if abs(y - other_y) <= 1 and abs(x - other_x) <= 1 and " " not in (one, other):
                pairs |= {one + other, other + one}
    return frozenset(pairs)


@cache
def substitutions() -> Floats:
    """The cost of typing one of `KEYS` for another."""
    costs = np.full((len(KEYS), len(KEYS)), OTHER_KEY)
    for pairs, cost in (
        (near_keys(), NEAR_KEY),
        (_SOUND_ALIKES.split(), SOUND_ALIKE),
        (product(VOWELS, VOWELS), VOWEL),
    ):
        for one, other in (map(KEYS.index, pair) for pair in pairs):
            costs[one, other] = costs[other, one] = cost
    return costs


def insertion(typed: str, at: int) -> float:
    """The cost of a typed letter that the word lacks, given the letters without their accents."""
    letter, before, after = typed[at], typed[at - 1 : at], typed[at + 1 : at + 2]
    if letter == before:
        return DOUBLED
    near = letter + before in near_keys() or letter + after in near_keys()
    return STRAY_NEAR if near or letter in VOWELS or letter == "'" else STRAY
