"""The parts that are mixed with the n-grams, and how much each counts in each situation."""

import numpy as np

from lect.core.arrays import Bools, Floats, Ints, Ints16, Ints32, Singles
from lect.nextword.ngrams.index import MAX_ORDER, STEPS
from lect.nextword.ngrams.vocabulary import BREAK
from lect.runtime.kernels import kernel

NGRAMS, CLASSES, WORDS, PAIRS, PHRASES = range(5)
RECALLED_PARTS = 3
FEATURES = 2 * MAX_ORDER + 3
LONGEST_PHRASE = 5
_RIDGE = 0.5


@kernel
def recall(
    lifts: Floats,
    classes: Ints16,
    words: Ints32,
    counts: Floats,
    stream: Ints32,
    history: Ints32,
    places: Ints32,
    followers: Ints32,
) -> tuple[Ints32, Floats, Ints]:
    """Three distributions from earlier text, end to end: words, shares, and each one's bounds.

    The first is `words` by their counts, raised where the context favours their class. The second
    is `followers`, which stand at `places` in `stream`, just after the history's last token. The
    third is those of them whose earlier tokens match too.
    """
    found = np.empty(len(words) + 2 * len(places), np.int32)
    shares, bounds = np.empty(len(found)), np.zeros(RECALLED_PARTS + 1, np.int64)
    count = 0
    for part in range(RECALLED_PARTS):
        total = 0.0
        for at in range(len(places) if part else len(words)):
            word = followers[at] if part else words[at]
            share = (
                lifts[classes[word if word < len(classes) else 0]] * counts[at] if not part else 1.0
            )
            if part == RECALLED_PARTS - 1:
                depth, reach = 1, min(LONGEST_PHRASE, len(history), places[at])
                while depth < reach and stream[places[at] - depth] != BREAK:
                    if stream[places[at] - depth - 1] != history[len(history) - depth - 1]:
                        break
                    depth += 1
                share = 4.0**depth if depth > 1 else 0.0
            if word > BREAK and share > 0:
                found[count], shares[count] = word, share
                total += share
                count += 1
        for at in range(bounds[part], count):
            shares[at] /= total
        bounds[part + 1] = count
    return found[:count], shares[:count], bounds


@kernel
def weigh(shares: Floats, bounds: Ints, weights: Floats) -> Floats:
    """What `recall` found, times the weight of each of its parts, which are the last weights."""
    amounts = np.empty(len(shares))
    for part in range(RECALLED_PARTS):
        weight = weights[len(weights) - RECALLED_PARTS + part]
        for at in range(bounds[part], bounds[part + 1]):
            amounts[at] = shares[at] * weight
    return amounts


@kernel
def shares_of(word: int, found: Ints32, shares: Floats, bounds: Ints) -> Floats:
    """A word's probability in each part of what `recall` found."""
    totals = np.zeros(RECALLED_PARTS)
    for part in range(RECALLED_PARTS):
        for at in range(bounds[part], bounds[part + 1]):
            if found[at] == word:
                totals[part] += shares[at]
    return totals


@kernel
def recall_recent(
    odds: Singles, priors: Floats, classes: Ints16, history: Ints32
) -> tuple[Floats, Ints32, Floats, Ints]:
    """Each class's lift, and what `recall` finds in the history itself."""
    lifts = np.empty(len(odds))
    for group in range(len(odds)):
        lifts[group] = odds[group] / priors[group]
    places, followers = np.empty(len(history), np.int32), np.empty(len(history), np.int32)
    counts, count = np.ones(len(history)), 0
    counts[-1] = 0  # a word seldom follows itself
    for at in range(1, len(history)):
        if history[at - 1] == history[-1]:
            places[count], followers[count] = at, history[at]
            count += 1
    found, shares, bounds = recall(
        lifts, classes, history, counts, history, history, places[:count], followers[:count]
    )
    return lifts, found, shares, bounds


@kernel
def gate_weights(gate: Floats, runs: Ints, odds: Singles, bounds: Ints) -> tuple[Floats, Floats]:
    """The features of a situation, and the weight that a gate gives each of its parts there."""
    features = np.zeros(FEATURES)
    features[0] = 1.0
    for run in range(len(runs) - 1):
        if runs[run, 1] > runs[run, 0]:
            length = runs[run, 3]
            features[2 * length - 1] = 1.0
            features[2 * length] = (runs[run + 1, 2] - runs[run, 2]) / STEPS
    for group in range(len(odds)):
        features[FEATURES - 4] += odds[group] * odds[group]
    for part in range(RECALLED_PARTS):
        features[FEATURES - 3 + part] = np.log1p(bounds[part + 1] - bounds[part])
    weights, total = np.zeros(WORDS + RECALLED_PARTS), 0.0
    for part in range(gate.shape[1]):
        if part < WORDS or bounds[part - WORDS + 1] > bounds[part - WORDS]:
            logit = 0.0
            for feature in range(FEATURES):
                logit += features[feature] * gate[feature, part]
            weights[part] = np.exp(min(max(logit, -50.0), 50.0))
            total += weights[part]
    for part in range(len(weights)):
        weights[part] /= total
    return features, weights


def even_gate(parts: int = WORDS + RECALLED_PARTS) -> Floats:
    """A gate that weighs the first `parts` alike. With one, the n-grams stand alone."""
    return np.zeros((FEATURES, parts))


def fit_gate(features: Floats, present: Bools, probabilities: Floats) -> tuple[Floats, Floats]:
    """The gate under which some held-out words are likeliest, and each part's mean weight."""
    from scipy.optimize import minimize

    # Centred features let the optimiser converge in fewer steps.
    centres = np.concatenate([[0.0], features[:, 1:].mean(axis=0)])
    centred = np.ascontiguousarray((features - centres).T)
    present, probabilities = present.T.copy(), probabilities.T.copy()

    def weights_under(gate: Floats) -> Floats:
        weights: Floats = np.exp(np.clip(gate.T @ centred, -50, 50)) * present
        weights /= weights.sum(axis=0)
        return weights

    def loss(flat: Floats) -> tuple[float, Floats]:
        gate = flat.reshape(len(centres), -1)
        weights = weights_under(gate)
        joint = weights * probabilities
        mixed = joint.sum(axis=0)
        slope = centred @ (weights - joint / mixed).T + 2 * _RIDGE * gate
        return -np.log(mixed).sum() + _RIDGE * flat @ flat, slope.ravel()

    found = minimize(
        loss,
        np.zeros(len(centres) * len(present)),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 100},
    )
    gate: Floats = found.x.reshape(len(centres), -1)
    means = weights_under(gate).mean(axis=1)
    gate[0] -= centres @ gate
    return gate, means
