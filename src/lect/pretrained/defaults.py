"""The default encoders, and which one suits some texts."""

from collections.abc import Sequence
from functools import cache

import regex

from lect.core.hashing import text_keys
from lect.pretrained.hub import require

ENGLISH = "intfloat/e5-base-v2"
ENGLISH_FOR_LONG_TEXTS = "intfloat/e5-small-v2"  # three times as fast
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_LATIN_LANGUAGES = "de fr es it pt nl sv da no fi pl tr id ro cs hu hr sw tl vi".split()  # noqa: SIM905
_WORD = regex.compile(r"(?<![@#/.\w])[\p{L}']+")
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]")
_TEXTS_READ, _CHARS_READ = 500, 500
_FOREIGN_SHARE, _FEW_WORDS = 0.15, 4
_LONG_TEXT_CHARS = 1000


@cache
def _stop_words() -> tuple[set[str], set[str]]:
    import stopwordsiso

    english, others = (set(stopwordsiso.stopwords(codes)) for codes in ("en", _LATIN_LANGUAGES))
    # The English list has many country codes, which are words elsewhere.
    english -= {word for word in english & others if len(word) < 4}
    english |= set(
        "a i in is it of on to be he me my we no so do at as by or an if us all for "  # noqa: SIM905
        "was not are has had her him our can man did get got".split()
    )
    return english, others - english


def _is_foreign(text: str) -> bool:
    english, foreign = _stop_words()
    words = _WORD.findall(text[:_CHARS_READ].lower())
    theirs = sum(word in foreign or not word.isascii() for word in words)
    ours = sum(word in english for word in words)
    letters = "".join(words)
    return theirs > max(ours, 1) or 3 * len(_OTHER_SCRIPT.findall(letters)) > len(letters)


@cache
def _foreign_words() -> set[str]:
    """Those that are common in another language, and not in English."""
    frequencies = require("wordfreq").get_frequency_dict
    others = (
        frequencies(code, "small") for code in ("de", "fr", "es", "it", "pt", "nl", "pl", "sv")
    )
    return set().union(*others) - set(frequencies("en", "small"))


def foreign_share(texts: Sequence[str]) -> float:
    sample = [texts[at] for at in text_keys(texts).argsort()[:: len(texts) // _TEXTS_READ + 1]]
    found, words = list(map(_is_foreign, sample)), [_WORD.findall(t[:100].lower()) for t in sample]
    # A survey's short answers have no stop words.
    if 2 * sum(0 < len(own) <= _FEW_WORDS for own in words) > len(sample):
        found = [
            is_foreign or 2 * len(_foreign_words().intersection(own)) > len(own)
            for is_foreign, own in zip(found, words, strict=True)
        ]
    return sum(found) / max(sum(map(bool, words)), 1)


def default_encoder(texts: Sequence[str]) -> str:
    """An English one, unless a fair part of the texts are in another language.

    >>> default_encoder(["Die Mieten sind viel zu hoch."]) == MULTILINGUAL
    True
    """
    if foreign_share(texts) > _FOREIGN_SHARE:
        return MULTILINGUAL
    are_long = sum(map(len, texts)) > _LONG_TEXT_CHARS * len(texts)
    return ENGLISH_FOR_LONG_TEXTS if are_long else ENGLISH
