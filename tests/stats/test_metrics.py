import numpy as np
import pytest
from sklearn import metrics

from lect.core.hashing import mix
from lect.stats.calibration import fit_blend, precision_recall, softmax
from lect.stats.metrics import ClusterBootstrap, score_classes, score_numbers

random = np.random.default_rng(0)
TRUTH = random.choice(3, 2000, p=[0.6, 0.3, 0.1])
PREDICTED = np.where(random.random(2000) < 0.7, TRUTH, random.integers(3, size=2000))
ALONE = ClusterBootstrap(mix(np.arange(2000)), 0)


def test_scores_equal_scikit_learn():
    scores = score_classes(TRUTH, PREDICTED, list("abc"), ALONE)
    assert {name: found.value for name, found in scores.overall.items()} == pytest.approx(
        {
            "macro_f1": metrics.f1_score(TRUTH, PREDICTED, average="macro"),
            "weighted_f1": metrics.f1_score(TRUTH, PREDICTED, average="weighted"),
            "macro_precision": metrics.precision_score(TRUTH, PREDICTED, average="macro"),
            "accuracy": metrics.accuracy_score(TRUTH, PREDICTED),
            "balanced_accuracy": metrics.balanced_accuracy_score(TRUTH, PREDICTED),
        }
    )
    assert (scores.confusion == metrics.confusion_matrix(TRUTH, PREDICTED)).all()


def test_number_scores_equal_numpy():
    scores = score_numbers(TRUTH * 1.0, PREDICTED * 1.0, ALONE).overall
    assert scores["correlation"].value == pytest.approx(np.corrcoef(TRUTH, PREDICTED)[0, 1])
    assert scores["rmse"].value == pytest.approx(metrics.root_mean_squared_error(TRUTH, PREDICTED))


def test_copies_of_rows_do_not_narrow_the_interval():
    copies = np.tile(np.arange(200), 10)
    found = score_classes(
        TRUTH[copies], PREDICTED[copies], list("abc"), ClusterBootstrap(mix(copies), 0)
    )
    accuracy = found.overall["accuracy"]
    expected = 2 * 1.96 * np.sqrt(accuracy.value * (1 - accuracy.value) / 200)
    assert accuracy.high - accuracy.low == pytest.approx(expected, rel=0.15)


def test_a_perfect_small_sample_still_shows_doubt():
    few = TRUTH[:10]
    assert (
        score_classes(few, few, list("abc"), ClusterBootstrap(mix(np.arange(10)), 0))
        .overall["accuracy"]
        .low
        < 0.75
    )


def test_precision_recall_equals_scikit_learn():
    scores = np.round(TRUTH + random.normal(size=2000), 1)
    precision, recall, _ = metrics.precision_recall_curve(TRUTH == 2, scores)
    assert np.allclose(
        precision_recall(TRUTH == 2, scores)[:2], [precision[-2::-1], recall[-2::-1]]
    )


def test_blend_recovers_the_true_probabilities():
    scores = random.normal(size=(2, 3, 20_000))
    true = softmax(2 * scores[0] - 0.5 * scores[1] + np.array([[1.0], [0], [-1]]))
    truth = (random.random(20_000) > true.cumsum(axis=0)).sum(axis=0)
    blend = fit_blend(scores, truth, true.mean(axis=1))
    assert blend.weights == pytest.approx([2, -0.5], abs=0.06)
    assert blend.biases - blend.biases[1] == pytest.approx([1, 0, -1], abs=0.08)


@pytest.mark.parametrize("rows", [1, 7, 300, 40_000])
def test_bootstrap_medians_equal_those_of_the_resampled_rows(rows):
    values = np.sort(np.random.default_rng(0).lognormal(size=rows))
    resampler = ClusterBootstrap(np.arange(rows, dtype=np.uint64), 0)
    plain = [
        np.quantile(values, 0.5, weights=counts[resampler.cluster], method="inverted_cdf")
        for counts in resampler.weights[1:30]
    ]
    assert resampler.medians(values)[:30] == pytest.approx(
        np.r_[np.median(values), plain], rel=0.005
    )


def test_weighted_metrics_equal_scikit_learns():
    weights = np.random.default_rng(1).lognormal(size=len(TRUTH)) / 50
    resampler = ClusterBootstrap(np.arange(len(TRUTH), dtype=np.uint64), 0, weights)
    found = resampler.class_metrics(TRUTH, PREDICTED, TRUTH.max() + 1)["macro_f1"][0]
    expected = metrics.f1_score(TRUTH, PREDICTED, average="macro", sample_weight=weights)
    assert found == pytest.approx(expected)
