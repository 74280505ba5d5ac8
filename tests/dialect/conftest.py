import numpy as np
import polars as pl
import pytest

import lect


@pytest.fixture(scope="session")
def simulated():
    return lect.datasets.load_simulated_dialect_survey(2000)


@pytest.fixture(scope="session")
def us_model(simulated):
    model = lect.DialectModel(network=False)
    return model.fit(simulated.responses.head(1200), questions=simulated.questions, age="age")


@pytest.fixture(scope="session")
def newcomers(simulated):
    return simulated.responses.tail(800)


@pytest.fixture(scope="session")
def small_survey():
    """Simulated in Luxembourg: each question has an isogloss, and people mostly follow it."""

    def make(respondents=150, questions=6, seed=0, noise=0.15):
        random = np.random.default_rng(seed)
        lat, lon = random.uniform((49.55, 5.9), (49.85, 6.3), (respondents, 2)).round(4).T
        columns = {"lat": lat, "lon": lon}
        for index, angle in enumerate(np.linspace(0, np.pi, questions, endpoint=False)):
            side = (lat - 49.7) * np.cos(angle) + (lon - 6.1) * np.sin(angle) > 0.04 * (
                index % 3 - 1
            )
            flipped = random.random(respondents) < noise
            columns[f"q{index}"] = np.where(side != flipped, "yes", "no")
        return pl.DataFrame(columns)

    return make
