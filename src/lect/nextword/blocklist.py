"""Words that are never suggested: a user's own, and by default English slurs."""

import codecs
import re
from collections.abc import Iterable
from functools import cache

import numpy as np

from lect.core.arrays import Bools
from lect.nextword.ngrams.vocabulary import WordList, fold
from lect.text.tokens import normalize

# These lists are model-written, and in ROT13 so that nobody has to read them in passing.
_STEMS = """
    noob ornare puvanzna puvax pbbyvr pbba qntb qnexvr qnexl qlxr snt snttrg snttbg snttl sntbg
    tbyyvjbt tbbx tlcb unysoerrq urro ubaxvr vawha wnc wvtnobb xnssve xvxr xlxr yrfob yvogneq
    zbatbybvq zhynggb arterff avppn avt avtt avttn avttnu avttnm avttre avtte avtthu avtthe
    avtun avten avteb cnxv cvpxnavaal cvxrl cbynpx cbbsgre enturnq erqfxva ergneq ergneqrq fnzob
    furznyr fcnfgvp fcnm fcvp fdhnj gneq gbjryurnq genaavr genaal jrgonpx jvttre jbt jbc lvq
    mvccreurnq
"""
_INSIDE = "avtt+[nrh] sntt+[rvb]g jrgonpx gbjryurnq enturnq"


@cache
def _slurs() -> re.Pattern[str]:
    """A slur between line ends: plural, drawn out or tagged, and the worst even in compounds."""
    stems = codecs.decode(_STEMS, "rot13").split()
    stems += [f"{stem[:-1]}ie" for stem in stems if stem.endswith("y")]
    whole, inside = "|".join(stems), "|".join(codecs.decode(_INSIDE, "rot13").split())
    return re.compile(rf"\n#?(?:{whole})(?:(?<=(.))\1+)?(?:'?[sz]+)?(?=\n)|(?<!s)(?:{inside})")


class Blocklist:
    def __init__(self, words: Iterable[str], slurs: bool) -> None:
        self.words = sorted({fold(normalize(word.strip())) for word in words})
        self._set, self._slurs = frozenset(self.words), slurs

    def __contains__(self, folded: str) -> bool:
        return folded in self._set or (self._slurs and bool(_slurs().search(f"\n{folded}\n")))

    def among(self, vocabulary: WordList) -> Bools:
        """Which of a vocabulary's words are blocked."""
        words = list(self.words)
        if self._slurs:
            text = "\n".join(["", *vocabulary.folded, ""])
            for match in _slurs().finditer(text):
                start = text.rindex("\n", 0, match.end()) + 1
                words.append(text[start : text.index("\n", start)])
        numbers = np.array([vocabulary.number(word) for word in words], np.int64)
        blocked = np.zeros(len(vocabulary), np.bool_)
        blocked[numbers[numbers >= 0]] = True
        return blocked
