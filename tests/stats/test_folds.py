import numpy as np
import pytest

from lect.core.hashing import mix
from lect.stats.folds import assign_folds
from lect.stats.splits import make_plan, make_time_plan, splits_of

random = np.random.default_rng(0)
GROUPS = mix(random.integers(150, size=300))
LABELS = random.choice(3, 300, p=[0.7, 0.2, 0.1])


def test_folds_keep_groups_whole_and_classes_even():
    folds = assign_folds(GROUPS, 5, 0, LABELS)
    assert len(set(zip(GROUPS, folds, strict=True))) == len(set(GROUPS))
    assert max(np.ptp(np.bincount(folds[label == LABELS])) for label in range(3)) <= 2


def test_row_order_and_label_names_change_nothing_but_the_seed_does():
    order, folds = random.permutation(300), assign_folds(GROUPS, 5, 0, LABELS)
    assert (assign_folds(GROUPS[order], 5, 0, 2 - LABELS[order]) == folds[order]).all()
    assert (assign_folds(GROUPS, 5, 1, LABELS) != folds).any()


@pytest.mark.parametrize("groups", [[1, 1, 2, 2, 3, 3], [1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 2]])
def test_no_fold_is_empty(groups):
    sizes = np.bincount(assign_folds(mix(np.array(groups)), 5, 0, np.array([0, 0, 1, 1, 2, 3])))
    assert len(sizes) == min(5, len(set(groups))) and sizes.all()


@pytest.mark.parametrize(
    ("validation", "repeats", "times_tested"),
    [("nested", 1, 1), ("nested", 3, 3), ("loo", 1, 1), ("holdout", 1, 0.2)],
)
def test_test_rows_have_no_part_in_a_choice(validation, repeats, times_tested):
    plan = make_plan(GROUPS, LABELS, validation, 5, repeats, 0)
    assert np.sum([t.test for t in plan.trials], axis=0).mean() == pytest.approx(
        times_tested, abs=0.02
    )
    for trial in plan.trials:
        for split in [trial, *trial.inner]:
            assert not set(GROUPS[split.train]) & set(GROUPS[split.test | trial.test])
        assert not any((split.test & trial.test).any() for split in trial.inner)


def test_nested_folds_share_their_fits():
    assert len(splits_of(make_plan(GROUPS, LABELS, "nested", 5, 1, 0).all_trials)) == 16


def test_time_plan_never_looks_ahead():
    times = random.integers(40, size=300).astype(float)
    for trial in make_time_plan(GROUPS, times, 5).trials:
        for split in [trial, *trial.inner]:
            assert times[split.train].max() < times[split.test].min()
            assert not set(GROUPS[split.train]) & set(GROUPS[split.test])
