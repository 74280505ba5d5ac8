import numpy as np
import polars as pl
import pytest

CUES = {
    "sport": ["goal", "match", "striker", "referee"],
    "food": ["soup", "recipe", "butter", "oven"],
    "money": ["tax", "budget", "inflation", "bank"],
}


def simulate(rows, shares=(0.5, 0.3, 0.2), noise=0.0, seed=0):
    """Simulated texts: two cue words of a topic among filler. `noise` of the labels are random."""
    random = np.random.default_rng(seed)
    filler = [f"w{number}x" for number in range(150)]
    names = list(CUES)[: len(shares)]
    topics = random.choice(names, rows, p=shares)
    words = [[*random.choice(CUES[topic], 2), *random.choice(filler, 8)] for topic in topics]
    labels = np.where(random.random(rows) < noise, random.choice(names, rows, p=shares), topics)
    return pl.DataFrame({"text": [" ".join(random.permutation(w)) for w in words], "label": labels})


@pytest.fixture(scope="session")
def topics():
    return simulate
