"""Next-word models, on simulated text: Markov chains whose lines differ in how regular they are."""

from functools import cache
from itertools import product

import numpy as np

import lect
from benchmarks.validity import CI95, NOISE, SIGNAL, design, holds

WORDS = np.array(["".join(letters) for letters in product("bdklmprs", "aeiou", "gnt")])
ZIPF = 1 / np.arange(2, len(WORDS) + 2) / (1 / np.arange(2, len(WORDS) + 2)).sum()
FOLLOWERS = np.random.default_rng(0).choice(len(WORDS), (len(WORDS), 2), p=ZIPF)
RATES = {
    "top-1": "top1",
    "top-3": "top3",
    "top-3 with case": "top3_cased",
    "3-2-1 score": "score",
    "keystroke savings": "keystroke_savings",
    "top-3 of the baseline": "baseline_top3",
}


def text(random, lines, regularity=0.4, length=12):
    """In each line, a word follows from the last with a chance of that line's own."""
    written = []
    for _ in range(lines):
        chance, size = random.uniform(0, 2 * regularity), random.poisson(length) + 2
        words = random.choice(len(WORDS), size, p=ZIPF)
        for at in np.flatnonzero(random.random(size - 1) < chance):
            words[at + 1] = FOLLOWERS[words[at], random.integers(2)]
        written.append(" ".join(WORDS[words]).capitalize() + ".")
    return written


@cache
def model_and_truth():
    random = np.random.default_rng(1)
    model = lect.NextWordModel().fit(text(random, 1000))
    return model, model.test(text(random, 2500)).scores.overall


def tested(lines):
    def simulate(random):
        model, truth = model_and_truth()
        scores = model.test(text(random, lines)).scores.overall
        return {figure: holds(scores[name], truth[name].value) for figure, name in RATES.items()}

    return simulate


design("nextword test", "8 lines", dict.fromkeys(RATES, CI95))(tested(8))
design("nextword test", "40 lines", dict.fromkeys(RATES, CI95))(tested(40))


@design("nextword train", "400 lines", {"top-3": CI95}, short_runs=12)
def held_out(random):
    model = lect.NextWordModel().fit(text(random, 400))
    return {
        "top-3": holds(model.evaluation_.scores.overall["top3"], model.score(text(random, 250)))
    }


@design("nextword train", "shuffled words", {"called noise": NOISE}, short_runs=20)
def shuffled(random):
    words = random.permutation(" ".join(text(random, 600)).split())
    lines = [" ".join(line) for line in np.array_split(words, 600)]
    return {"called noise": lect.NextWordModel().fit(lines).evaluation_.is_noise}


@design("nextword train", "one word in five follows a rule", {"called noise": SIGNAL}, short_runs=8)
def modest(random):
    return {"called noise": lect.NextWordModel().fit(text(random, 2500, 0.2)).evaluation_.is_noise}
