"""Kernels that find the best few words of the mixture without scoring the vocabulary."""

from typing import NamedTuple

import numpy as np

from lect.core.arrays import Bools, Bytes, Floats, Ints, Ints16, Ints32, Singles
from lect.nextword.ngrams.index import BLOCK, STEPS
from lect.nextword.ngrams.vocabulary import BREAK
from lect.runtime import simd
from lect.runtime.kernels import kernel

_NATURAL = np.log(10.0) / STEPS
_FIRST_CUT = 0.01
_SKIPPED_BLOCKS = 32
_FRESH, _RECALLED, _DONE = 0, 1, 2


class Tables(NamedTuple):
    """What the search reads of a model."""

    words: Ints32
    values: Ints16
    peaks: Ints16
    offered: Bools
    classes: Ints16
    shares: Floats
    """Each word's share of its class."""
    members: Ints32
    """Words by class, and within it by falling share."""
    member_bounds: Ints
    unigrams: Floats


@kernel
def first_from(words: Ints32, start: int, stop: int, word: int) -> int:
    """The first entry of a run whose word is `word` or later."""
    while start < stop:
        middle = (start + stop) >> 1
        if words[middle] < word:
            start = middle + 1
        else:
            stop = middle
    return start


@kernel
def find_contexts(
    words: Ints32, children: Ints32, backoffs: Ints16, order: int, history: Ints32
) -> Ints:
    """The known contexts that end the history, from the longest down to the empty one.

    A row holds the start and stop of the run of continuations, the logarithm of the run's weight,
    the context's length and its entry.
    """
    reach = 0
    while reach < min(order - 1, len(history)):
        reach += 1
        if history[len(history) - reach] == BREAK:
            break
    runs = np.empty((reach + 1, 5), np.int64)
    count = weight = 0
    for length in range(reach, -1, -1):
        start, stop, entry = 0, children[0], -1
        for at in range(len(history) - length, len(history)):
            entry = history[at] if entry < 0 else first_from(words, start, stop, history[at])
            if entry == stop or words[entry] != history[at]:
                start = -1
                break
            start, stop = children[entry], children[entry + 1]
        if start >= 0:
            runs[count, 0], runs[count, 1], runs[count, 2] = start, stop, weight
            runs[count, 3], runs[count, 4] = length, entry
            count += 1
            if length:
                weight += backoffs[entry]
    return runs[:count]


@kernel
def ngram_score(words: Ints32, values: Ints16, runs: Ints, word: int) -> float:
    """A word's score after the longest context that it has followed."""
    last = len(runs) - 1
    for run in range(last):
        entry = first_from(words, runs[run, 0], runs[run, 1], word)
        if entry < runs[run, 1] and words[entry] == word:
            return float(np.exp((runs[run, 2] + values[entry]) * _NATURAL))
    return float(np.exp((runs[last, 2] + values[word]) * _NATURAL))


@kernel
def _gather_ngrams(
    tables: Tables, runs: Ints, cut: float, state: Bytes, found: Ints32, count: int
) -> int:
    """List the unlisted words whose n-gram score may reach `cut`."""
    words, values, peaks = tables.words, tables.values, tables.peaks
    for run in range(len(runs)):
        least = np.int64(max(np.log(cut) / _NATURAL, -1e9)) - 1 - runs[run, 2]
        entry, stop = runs[run, 0], runs[run, 1]
        while entry < stop:
            block = entry // BLOCK
            if stop - entry > _SKIPPED_BLOCKS * BLOCK and least > -32768:
                ahead = simd.load(peaks, block, _SKIPPED_BLOCKS, _SKIPPED_BLOCKS)
                if not simd.flags(ahead > min(least - 1, 32767)):
                    entry = (block + _SKIPPED_BLOCKS) * BLOCK
                    continue
            end = min(stop, (block + 1) * BLOCK)
            if peaks[block] >= least:
                for at in range(entry, end):
                    if values[at] >= least and state[words[at]] < _DONE:
                        state[words[at]] += _DONE
                        found[count] = words[at]
                        count += 1
            entry = end
    return count


@kernel
def _gather_classes(
    tables: Tables, odds: Singles, cut: float, state: Bytes, found: Ints32, count: int
) -> int:
    """List the unlisted words whose class score reaches `cut`."""
    shares, members, bounds = tables.shares, tables.members, tables.member_bounds
    for group in range(len(odds)):
        if odds[group] < cut:
            continue
        for member in range(bounds[group], bounds[group + 1]):
            word = members[member]
            if odds[group] * shares[word] < cut:
                break
            if state[word] < _DONE:
                state[word] += _DONE
                found[count] = word
                count += 1
    return count


@kernel
def _rank(best: Ints32, scores: Floats, shares: Floats, word: int, score: float) -> None:
    """Put a word among the best if it belongs there. Ties go to the commoner, then the earlier."""
    at = len(best)
    while at and score >= scores[at - 1]:
        rival = best[at - 1]
        if score == scores[at - 1]:
            lead = shares[word] - shares[rival] if max(word, rival) < len(shares) else 0.0
            if lead < 0 or (lead == 0 and rival < word):
                break
        at -= 1
        if at + 1 < len(best):
            best[at + 1], scores[at + 1] = rival, scores[at]
    if at < len(best):
        best[at], scores[at] = word, score


@kernel
def best_words(
    tables: Tables,
    runs: Ints,
    odds: Singles,
    weights: Floats,
    recalled: Ints32,
    amounts: Floats,
    banned: Ints32,
    wanted: int,
) -> tuple[Ints32, Floats]:
    """The best words, by weights[0] * n-gram + weights[1] * class + recalled amounts.

    Every word that reaches a cut in either of the first two terms is scored, and the cut falls
    until no other word can beat the last of the best. Recalled numbers past the vocabulary's end
    are a profile's own words, which have no other term.
    """
    words, values, _, offered, classes, shares = tables[:6]
    size = extent = len(offered)
    for word in recalled:
        extent = max(extent, word + 1)
    state, bonus = np.zeros(extent, np.uint8), np.empty(extent)
    for at in range(len(recalled)):
        word = recalled[at]
        bonus[word] = amounts[at] + (bonus[word] if state[word] else 0.0)
        state[word] = _RECALLED
    for word in banned:
        state[word] = _DONE
    best, scores = np.full(wanted, -1, np.int32), np.full(wanted, -1.0)
    found = np.empty(size, np.int32)
    for word in recalled:
        if word >= size and state[word] == _RECALLED:
            state[word] = _DONE
            _rank(best, scores, shares, word, bonus[word])
    terms = 2.0 if weights[1] > 0 else 1.0
    cut = max(_FIRST_CUT, scores[-1] / terms)
    while True:
        count = _gather_ngrams(tables, runs, cut / weights[0], state, found, 0)
        if weights[1] > 0 and cut > 0:
            count = _gather_classes(tables, odds, cut / weights[1], state, found, count)
        least = max(scores[-1], terms * cut) - cut
        for word in recalled:
            if state[word] == _RECALLED:
                by_class = weights[1] * odds[classes[word]] * shares[word]
                if by_class + bonus[word] >= least:
                    state[word] += _DONE
                    found[count] = word
                    count += 1
        for word in found[:count]:
            if offered[word]:
                score = weights[0] * ngram_score(words, values, runs, word)
                score += weights[1] * odds[classes[word]] * shares[word]
                if state[word] == _DONE + _RECALLED:
                    score += bonus[word]
                _rank(best, scores, shares, word, score)
        if cut == 0 or scores[-1] >= terms * cut:
            break
        cut = max(scores[-1] / terms, cut / 6 if cut > 1e-12 else 0.0)
    count = 0
    while count < wanted and best[count] >= 0:
        count += 1
    return best[:count], scores[:count]


@kernel
def score_words(
    tables: Tables,
    runs: Ints,
    odds: Singles,
    weights: Floats,
    recalled: Ints32,
    amounts: Floats,
    banned: Ints32,
    wanted: Ints32,
) -> Floats:
    """What `best_words` ranks by, for words in rising order. Those never offered score 0."""
    words, values, _, offered, classes, shares = tables[:6]
    known, scores = first_from(wanted, 0, len(wanted), len(offered)), np.zeros(len(wanted))
    unigrams, backoff = tables.unigrams, np.exp(runs[-1, 2] * _NATURAL)
    for at in range(known):
        scores[at] = backoff * unigrams[wanted[at]]
    for run in range(len(runs) - 2, -1, -1):
        entry, stop, at = runs[run, 0], runs[run, 1], 0
        while entry < stop and at < known:
            if words[entry] < wanted[at]:
                entry = _skip_to(words, entry, stop, wanted[at])
            elif words[entry] > wanted[at]:
                at = _skip_to(wanted, at, known, words[entry])
            else:
                scores[at] = np.exp((runs[run, 2] + values[entry]) * _NATURAL)
                entry, at = entry + 1, at + 1
    for at in range(known):
        word = wanted[at]
        scores[at] = weights[0] * scores[at] + weights[1] * odds[classes[word]] * shares[word]
    for item in range(len(recalled)):
        at = first_from(wanted, 0, len(wanted), recalled[item])
        if at < len(wanted) and wanted[at] == recalled[item]:
            scores[at] += amounts[item]
    for at in range(known):
        scores[at] *= offered[wanted[at]]
    for word in banned:
        at = first_from(wanted, 0, len(wanted), word)
        if at < len(wanted) and wanted[at] == word:
            scores[at] = 0
    return scores


@kernel
def _skip_to(words: Ints32, start: int, stop: int, word: int) -> int:
    """`first_from` by galloping, for an entry that is likely to be near."""
    step = 1
    while start + step < stop and words[start + step] < word:
        start, step = start + step, 2 * step
    return first_from(words, start, min(stop, start + step), word)


@kernel
def top_places(scores: Floats, wanted: int) -> Ints32:
    """The places of the highest scores above 0, the highest first."""
    best, top = np.full(wanted, -1, np.int32), np.zeros(wanted)
    for at in range(len(scores)):
        if scores[at] > top[-1]:
            _rank(best, top, scores[:0], at, scores[at])
    return best[: np.count_nonzero(top)]
