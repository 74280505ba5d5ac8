"""Finding answer sheets that are repeated beyond what chance allows."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from scipy.special import gammainc, logsumexp

from lect.core.arrays import Bools, Floats, Ints, Keys
from lect.core.hashing import mix
from lect.dialect.survey.answers import Sheets
from lect.dialect.survey.questions import Questionnaire
from lect.runtime.parallel import spans

_FALSE_DISCOVERY_RATE = 0.03
_SLACK = 5
"""Answers go together in ways that places don't explain, which makes chance repeats likelier."""
_REGION_CUTS = 4
_NEIGHBOURS, _DISTRICT = 6, 80


def sheet_keys(sheets: Sheets) -> Keys:
    """A hash of each sheet: the sum of its answers' hashes."""
    hashes = mix(np.arange(sheets.shape[1]))
    keys = np.zeros(sheets.shape[0], np.uint64)
    for start, stop in spans(sheets.shape[0], 20_000):
        bounds = sheets.indptr[start : stop + 1]
        running = np.zeros(bounds[-1] - bounds[0] + 1, np.uint64)
        np.cumsum(hashes[sheets.indices[bounds[0] : bounds[-1]]], out=running[1:])
        keys[start:stop] = np.diff(running[bounds - bounds[0]])
    return keys


def find_copies(sheets: Sheets, questionnaire: Questionnaire, vectors: Floats) -> Bools:
    """Which rows are faulty copies of an earlier row. `vectors` are NaN for unknown places."""
    keys = sheet_keys(sheets)
    _, first, group, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    suspects = np.flatnonzero((sizes > 1) & (np.diff(sheets.indptr)[first] > 0))
    if not len(suspects):
        return np.zeros(len(keys), bool)
    chance = _sheet_probability(sheets, questionnaire, vectors, first[suspects])
    # The chance of so many copies or more is a Poisson tail.
    tails = gammainc(sizes[suspects] - 1, _SLACK * len(keys) * chance)
    suspects = suspects[_discoveries(tails, len(sizes))]
    near_misses = _near_misses(sheets, questionnaire, keys, first[suspects], sizes[suspects])
    suspects = suspects[near_misses < np.maximum(2, sizes[suspects] / 2)]
    copies = np.isin(group, suspects)
    beside = partial(_beside_a_twin, vectors, group, copies, bool(np.median(sizes) >= 3))
    # In an atlas most twins are neighbours. In a crowded survey, only a few are, by accident.
    if len(suspects) and (np.bincount(group, beside(_NEIGHBOURS)) / sizes)[suspects].mean() > 1 / 3:
        copies &= ~beside(_DISTRICT)
    copies[first] = False
    return np.asarray(copies)


def _sheet_probability(
    sheets: Sheets, questionnaire: Questionnaire, vectors: Floats, chosen: Ints
) -> Floats:
    """The chance of the chosen sheets, if people answer independently by their region's shares."""
    region = _regions(np.nan_to_num(vectors))
    members = sparse.csr_array((np.ones(len(region), np.float32), (region, np.arange(len(region)))))
    counts = (members @ sheets).toarray().astype(float)
    counts += 1e-9 + counts.sum(axis=0) / len(region)
    shares = counts / questionnaire.per_question(counts)[:, questionnaire.question_of]
    weights = np.bincount(region) / len(region)
    return np.asarray(np.exp(logsumexp(sheets[chosen] @ np.log(shares).T, axis=1, b=weights)))


def _regions(vectors: Floats) -> Ints:
    """Compact groups of 50 rows or more, by halving along the widest axis."""
    region = np.zeros(len(vectors), np.int64)
    for _ in range(min(_REGION_CUTS, int(np.log2(max(1, len(vectors) / 50))))):
        halves = 2 * region
        for index in np.unique(region):
            points = vectors[region == index]
            along = points[:, np.ptp(np.quantile(points, [0.1, 0.9], axis=0), axis=0).argmax()]
            halves[region == index] += along > np.median(along)
        region = halves
    return region


def _discoveries(tails: Floats, tests: int) -> Bools:
    """Benjamini and Hochberg's procedure."""
    ordered = np.sort(tails)
    passed = ordered <= _FALSE_DISCOVERY_RATE * np.arange(1, len(tails) + 1) / tests
    return np.asarray(tails <= ordered[passed].max(initial=-1))


def _near_misses(
    sheets: Sheets, questionnaire: Questionnaire, keys: Keys, chosen: Ints, copies: Ints
) -> Ints:
    """How many rows differ from each chosen row in one question.

    Where people really answer alike, exact matches come with many near ones.
    """
    found = np.zeros(len(chosen), np.int64)
    if not len(chosen):
        return found
    by_answer, hashes = sheets.tocsc(), mix(np.arange(sheets.shape[1]))
    for position in range(len(questionnaire)):
        without, span = keys.copy(), questionnaire.span(position)
        for answer in range(span.start, span.stop):
            givers = by_answer.indices[by_answer.indptr[answer] : by_answer.indptr[answer + 1]]
            without[givers] -= hashes[answer]
        ordered, wanted = np.sort(without), without[chosen]
        found += (
            np.searchsorted(ordered, wanted, "right") - np.searchsorted(ordered, wanted) - copies
        )
    return found


def _beside_a_twin(
    vectors: Floats,
    group: Ints,
    involved: Bools,
    alike_is_usual: bool,
    places: int,
) -> Bools:
    """Rows whose sheet is also given at one of the nearest `places`.

    A twin at the very same place is a double submission, unless most sheets have several twins.
    """
    spared = np.zeros(len(group), bool)
    placed = np.flatnonzero(np.isfinite(vectors[:, 0]))
    sites, site = np.unique(vectors[placed], axis=0, return_inverse=True)
    rows, at = placed[involved[placed]], site[involved[placed]]
    if not len(rows):
        return spared
    pairs, twins = np.unique(group[rows] * len(sites) + at, return_counts=True)
    # Among few places, all would be neighbours.
    ranks = np.arange(2, 2 + min(places, len(sites) // 5))
    if len(ranks):
        around = cKDTree(sites).query(sites[at], ranks)[1]
        spared[rows] = np.isin(group[rows, None] * len(sites) + around, pairs).any(axis=1)
    if alike_is_usual:
        spared[rows] |= twins[np.searchsorted(pairs, group[rows] * len(sites) + at)] > 1
    return spared
