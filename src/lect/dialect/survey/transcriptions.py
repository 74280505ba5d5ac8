"""Phonetic transcriptions: telling them from words, their edit distances, and grouping them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from lect.core.arrays import Floats

FARTHEST_VARIANT = 0.5
"""A form that differs from every variant by more than this is another word."""
_IPA = r"[\u0250-\u02ad\u02b0-\u02b8\u02c2-\u02e9\u0316-\u0322\u0324-\u0326\u0329-\u033d\u0361]"
_IPA += "|[a-z][βθχ]|[βθχ][a-z]"
_SAMPA = r"^[^\s]*(?:[a-z][A-Z]|[A-Za-z][:@{}`~\\]|[@{}][A-Za-z])[^\s]*$"
_NOT_SAMPA = r"://|@\w+\.\w|^(?:[A-Z]?[a-z]+)(?:[A-Z][a-z]{2,})+(?:'s)?$"
_SEPARATOR = r"\s+/\s+|\|(?!\\)|[;,]\s+|\n"
_VOWELS = re.compile("[aeiouyæøœɐ-ɒɔɘ-ɞɤɨɪɯɵɶʉʊʌʏᵻᵿ@{]+")
_ALIKE = str.maketrans("ʀʁɾɹɺɻɽɫɭɬŋɲɳɱɡɦʋ", "rrrrrrrlllnnnmghw")
_MOST_CANDIDATES, _MOST_CELLS_CHECKED = 1500, 2000
_LEAST_GAIN = 0.005
"""A further variant must lower the mean distance of all forms to their variants by this much."""


def exact_key(text: str) -> str:
    """A form as typed. Only encodings of the same signs, and [ ] or / / around it, don't count."""
    form = unicodedata.normalize("NFC", text.strip())
    return form[1:-1].strip() if len(form) > 2 and form[0] + form[-1] in ("[]", "//") else form


def split_forms(cell: str) -> list[str]:
    """
    >>> split_forms("tve: / [tvE]|t|\\\\e")
    ['tve:', 'tvE', 't|\\\\e']
    """
    return [form for form in map(exact_key, re.split(_SEPARATOR, cell)) if form]


def looks_transcribed(cells: pl.Series, leniency: float = 1) -> bool:
    """Whether a third of the forms are in IPA or half in X-SAMPA, or so many times fewer."""
    distinct = cells.drop_nulls().unique().sort()
    distinct = distinct.gather_every(1 + len(distinct) // _MOST_CELLS_CHECKED)
    if not distinct.str.contains(rf"{_IPA}|[a-z][A-Z]|[:@{{}}`~\\]").any():
        return False
    forms = pl.Series(list({f for cell in distinct for f in split_forms(cell)}), dtype=pl.String)
    if forms.is_empty() or 2 * forms.str.contains(r"\s\S+\s\S+\s").sum() > len(forms):
        return False
    sampa = forms.str.contains(_SAMPA) & ~forms.str.contains(_NOT_SAMPA)
    marked = max(3 * int(forms.str.contains(_IPA).sum()), 2 * int(sampa.sum()))
    return leniency * marked >= len(forms)


def segments(form: str) -> list[str]:
    """Each letter with its diacritics. Stress marks and spaces are left out.

    >>> segments("ˈkiːkə̆s")
    ['k', 'iː', 'k', 'ə̆', 's']
    """
    found: list[str] = []
    for sign in unicodedata.normalize("NFD", form):
        if sign in 'ˈˌ"%.$ ':
            continue
        if found and (_is_diacritic(sign) or found[-1].endswith("_")):
            found[-1] += sign
        else:
            found.append(sign)
    return found


def _is_diacritic(sign: str) -> bool:
    return unicodedata.category(sign) in ("Mn", "Lm", "Sk") or sign in ":·~\\_="


def edit_distances(first: Sequence[Sequence[str]], second: Sequence[Sequence[str]]) -> Floats:
    """Levenshtein distances, each divided by the length of the longer sequence."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    return np.asarray(
        cdist(first, second, scorer=Levenshtein.normalized_distance, dtype=np.float64)
    )


@lru_cache(maxsize=65_536)
def _levels(form: str) -> tuple[list[str], str, str]:
    """A form's segments, its bare letters, and its skeleton, in which all vowels are one."""
    parts = segments(form[:200])
    letters = "".join(part[0] for part in parts)
    return parts, letters, _VOWELS.sub("V", letters.lower()).translate(_ALIKE)


def form_distances(first: Sequence[str], second: Sequence[str]) -> Floats:
    """The mean edit distance over three levels of detail, so that a diacritic counts least."""
    rows, columns = (list(zip(*map(_levels, forms), strict=True)) for forms in (first, second))
    return np.asarray(sum(map(edit_distances, rows, columns)) / 3)


def nearest_variant(form: str, variants: Sequence[str]) -> int | None:
    distances = form_distances([form], variants)[0] if variants else np.ones(1)
    return int(distances.argmin()) if distances.min() <= FARTHEST_VARIANT else None


def choose_variants(counts: Mapping[str, int], least: float, most: int) -> list[str]:
    """The frequent forms, then the medoids of rare forms that lie far from those."""
    forms = sorted(counts, key=lambda form: (-counts[form], form))[:_MOST_CANDIDATES]
    if not forms:
        return []
    weights = np.array([counts[form] for form in forms], float)
    frequent = np.flatnonzero(weights >= least)[:most].tolist()
    return [forms[i] for i in medoids(forms, weights, frequent, most, least, _LEAST_GAIN)]


def medoids(
    forms: Sequence[str], weights: Floats, given: list[int], most: int, least: float, gain: float
) -> list[int]:
    """Add forms to those `given`, greedily, as in the build phase of Kaufman and Rousseeuw's PAM.

    Each must draw forms that weigh `least` together, and lower their mean distance by `gain`.
    """
    chosen, apart = list(given), form_distances(forms, forms)
    nearest = apart[chosen].min(axis=0, initial=FARTHEST_VARIANT * 1.01)
    while len(chosen) < most:
        closer = np.maximum(nearest - apart, 0)
        gains = closer @ weights * ((closer > 0) @ weights >= least)
        if gains.max() <= gain * weights.sum() * (len(chosen) > 1):
            break
        chosen.append(int(gains.argmax()))
        nearest = np.minimum(nearest, apart[chosen[-1]])
    return chosen
