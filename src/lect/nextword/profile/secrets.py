"""Passwords, PINs and the like, known by the words before them or by their look."""

import re
from functools import cache
from itertools import pairwise

import numpy as np

from lect.core.arrays import Bools, Keys
from lect.text.tokens import Tokens, word_keys

# These lists are model-written.
_PASSWORDS = """
    password passwd passcode passphrase pw pwd passwort kennwort passe contraseña senha wachtwoord
    lösenord hasło şifre şifrem пароль
"""
_CODES = "pin pincode puk cvv cvc otp code iban"
_NAMED = r"(?: (?:number|code|(?:for|to|of|on)(?: \w{1,20}){1,3}?))?"
_LINK = r"(?: (?:is|was|ist|est|es|é)\b(?: now\b)? ?:?| ?[:=])"
_WITH_DIGIT = re.compile(rf"(?i){_NAMED}(?:{_LINK}| -)? ?(?P<secret>\S*\d\S*)")
_ANY = re.compile(rf"(?i){_NAMED}{_LINK} ?(?P<secret>\S+)")
_REACH = 120
_ASCII_RUN = re.compile(r"[!-~]{8,}")
_BARE_URL = re.compile(r"\w\.[a-z]{2,6}/\w")
_KINDS = tuple(map(re.compile, ("[a-z]", r"\d", r"\w[A-Z]|[A-Z]\w*\d|\w[$%^&*!@#+=]\w")))


@cache
def _cues() -> tuple[Keys, Keys]:
    passwords = word_keys(_PASSWORDS.split())
    return passwords, np.concatenate([passwords, word_keys(_CODES.split())])


def _mark(found: Bools, tokens: Tokens, span: tuple[int, int]) -> None:
    found[tokens.ends.searchsorted(span[0], "right") : tokens.starts.searchsorted(span[1])] = True


def announced_secrets(tokens: Tokens) -> Bools:
    """Which tokens follow such words as "my password is" or "PIN"."""
    found, keys = np.zeros(len(tokens.kinds), np.bool_), tokens.keys()
    passwords, cues = _cues()
    for at in np.flatnonzero((keys == cues[:, None]).any(axis=0)).tolist():
        line_end = tokens.ends[tokens.bounds[tokens.bounds.searchsorted(at, "right")] - 1]
        span = tokens.ends[at], min(line_end, tokens.ends[at] + _REACH)
        for pattern in (_WITH_DIGIT, _ANY) if keys[at] in passwords else (_WITH_DIGIT,):
            if match := pattern.match(tokens.text, *span):
                _mark(found, tokens, match.span("secret"))
    return found


def apparent_secrets(tokens: Tokens) -> Bools:
    """Which tokens are part of what looks like a password, or of a URL without its scheme."""
    found = np.zeros(len(tokens.kinds), np.bool_)
    for first, stop in pairwise(np.unique(tokens.bounds).tolist()):
        for run in _ASCII_RUN.finditer(tokens.text, tokens.starts[first], tokens.ends[stop - 1]):
            text = run[0].rstrip(".,;:?")
            start = text[:_REACH]
            if _BARE_URL.search(start) or all(kind.search(start) for kind in _KINDS):
                _mark(found, tokens, (run.start(), run.start() + len(text)))
    return found
