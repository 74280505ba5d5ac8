import numpy as np
import polars as pl
import pytest


def make_survey(rows, seed=0, gaps=0.1):
    """A simulated survey, whole and with cells hidden at random."""
    random = np.random.default_rng(seed)
    age, noise = random.integers(18, 80, rows), random.normal(size=(4, rows))
    job = np.array(["desk", "field", "shop"])[(age / 30 + noise[0]).clip(0, 2).astype(int)]
    steps = 12_000 - 80 * age + 3000 * (job == "field") + 700 * noise[1]
    whole = pl.DataFrame(
        {
            "age": age,
            "job": job,
            "steps": steps.round().astype(int),
            "pace": (steps / 100 + 4 * noise[2]).round(1),
            "luck": noise[3],
        }
    )
    hidden = random.random(whole.shape) < gaps
    columns = [c.set(pl.Series(h), None) for c, h in zip(whole, hidden.T, strict=True)]
    return whole, pl.DataFrame(columns)


@pytest.fixture(scope="session")
def survey():
    return make_survey
