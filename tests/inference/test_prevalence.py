import numpy as np
import pytest
from scipy import sparse

from lect.inference.prevalence import corrected_shares, plainest_difference, power_tuning
from lect.stats.intervals import wilson


def both(values):
    return np.column_stack([values, 1 - values])


@pytest.mark.parametrize("hits", [0, 3, 81, 263])
def test_without_predictions_the_interval_is_wilsons(hits):
    truth = both((np.arange(263) < hits).astype(float))
    found = corrected_shares(truth, 0 * truth, np.ones(263), np.zeros(2), 10**12)
    expected = wilson(hits, 263)
    assert found[:, 0] == pytest.approx([expected.value, expected.low, expected.high], abs=1e-8)
    assert found[:, 1] == pytest.approx(1 - found[[0, 2, 1], 0], abs=1e-8)


def test_a_census_has_no_doubt():
    truth = both(np.array([1.0, 0, 0, 0]))
    found = corrected_shares(truth, truth[::-1], np.array([1.0, 2, 3, 4]), truth.mean(axis=0), 4)
    assert found[:, 0].tolist() == [0.25] * 3


@pytest.mark.parametrize(("size", "unequal"), [(40, False), (400, False), (400, True)])
def test_intervals_cover_though_the_predictions_are_biased(size, unequal):
    random = np.random.default_rng(0)
    chance = random.beta(0.1, 1.2, 3000)
    truth, guessed = both((random.random(3000) < chance).astype(float)), both(chance**2)
    odds = 0.1 + chance if unequal else np.ones(3000)
    odds *= size / odds.sum()
    found, alone = [], []
    for _ in range(600):
        rows = np.flatnonzero(random.random(3000) < odds)
        weights = 1 / odds[rows]
        factor = power_tuning(truth[rows], guessed[rows], weights)
        mean = factor * guessed.mean(axis=0)
        found.append(corrected_shares(truth[rows], factor * guessed[rows], weights, mean, 3000))
        alone.append(np.average(truth[rows, 0], weights=weights))
    (estimates, lows, highs), share = np.array(found)[:, :, 0].T, truth[:, 0].mean()
    assert 0.93 <= ((lows <= share) & (share <= highs)).mean() <= 0.995
    assert np.array(found)[:, 0].sum(axis=1) == pytest.approx(1)
    assert np.square(estimates - share).mean() < np.square(np.array(alone) - share).mean()


def test_useless_predictions_are_not_relied_on():
    truth = both(np.array([1.0, 0, 1, 0]))
    assert power_tuning(truth, 1 - truth, np.ones(4)) == 0
    assert power_tuning(truth, 0 * truth + 0.5, np.ones(4)) == 0
    assert power_tuning(truth, truth, np.ones(4)) == 1


def test_only_a_skewed_sample_without_its_weights_differs():
    random = np.random.default_rng(0)
    present = random.random((4000, 100)) < np.geomspace(0.5, 0.002, 100)
    traits = sparse.csr_matrix(present, dtype=float)
    odds = np.where(present[:, 20], 0.3, 0.05)
    for _ in range(100):
        assert plainest_difference(traits, random.permutation(4000)[:200], np.ones(200)) is None
        rows = np.flatnonzero(random.random(4000) < odds)
        assert plainest_difference(traits, rows, 1 / odds[rows]) is None
        assert plainest_difference(traits, rows, np.ones(len(rows)))[0] == 20
