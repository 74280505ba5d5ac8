"""Which rows choose a model's settings, and which rows then score it. They never overlap."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Integers, Keys
from lect.core.errors import LectError, check_choice
from lect.core.hashing import mix
from lect.stats.folds import assign_folds, time_folds

VALIDATIONS = ("auto", "nested", "holdout", "loo")
MOST_LEAVE_ONE_OUT_GROUPS = 1000


@dataclass(frozen=True)
class Split:
    train: Bools
    test: Bools


@dataclass(frozen=True)
class NestedSplit(Split):
    """A split, with splits of its training rows on which to choose settings."""

    inner: list[Split]

    def within(self, keep: Bools) -> "NestedSplit":
        """The same test rows, with fewer rows to learn from."""
        inner = [Split(split.train & keep, split.test & keep) for split in self.inner]
        return NestedSplit(self.train & keep, self.test, [s for s in inner if s.train.any()])


@dataclass(frozen=True)
class ValidationPlan:
    trials: list[NestedSplit]
    final: NestedSplit
    """Trains on every row and tests on none."""
    description: str

    @property
    def all_trials(self) -> list[NestedSplit]:
        return [*self.trials, self.final]

    def scoring(self, rows: Bools) -> "ValidationPlan":
        """The same folds, with only these rows in the scores."""
        trials = (NestedSplit(t.train, t.test & rows, t.inner) for t in self.trials)
        kept = [trial for trial in trials if trial.test.any()]
        return ValidationPlan(kept or self.trials, self.final, self.description)


def splits_of(trials: list[NestedSplit]) -> list[Split]:
    """Each distinct training set once, with all the rows on which any trial tests it."""
    merged: dict[bytes, Split] = {}
    for split in chain(trials, *(trial.inner for trial in trials)):
        known = merged.get(key := split.train.tobytes(), split)
        merged[key] = Split(split.train, split.test | known.test)
    return list(merged.values())


def make_plan(
    groups: Keys,
    strata: Integers | None,
    validation: str,
    folds: int,
    repeats: int,
    seed: int,
    inner_splits: int | None = None,
) -> ValidationPlan:
    """Nested folds, one holdout, or leave-one-out, over whole groups of rows.

    Inner splits reuse the outer folds, so trials share fits: five nested folds take 16, not 26.
    """
    check_choice("validation", validation, VALIDATIONS[1:])
    if not 1 <= repeats <= 100 or folds > 100:
        raise LectError("Use at most 100 folds, and from 1 to 100 repeats; or <<validation=loo>>.")
    trials = []
    for repeat in range(1 if validation == "loo" else repeats):
        fold = assign_folds(groups, folds, seed + repeat, strata)
        parts = [fold == number for number in range(fold.max() + 1)]
        if validation == "loo":
            tests = _each_group(groups)
        else:
            tests = parts[:1] if validation == "holdout" else parts
        trials += [_trial(~test, test, parts, inner_splits) for test in tests]
    everything = np.ones(len(groups), bool)
    if validation == "holdout":
        last = trials[-1]
        final = NestedSplit(everything, ~everything, [*last.inner, Split(last.train, last.test)])
    else:
        final = _trial(everything, ~everything, parts, None)
    descriptions = {
        "nested": f"nested {len(parts)}-fold cross-validation",
        "holdout": f"a holdout of {parts[0].mean():.0%} of the rows",
        "loo": "leave-one-out cross-validation",
    }
    repeated = f", repeated {repeats} times" if repeats > 1 and validation != "loo" else ""
    return ValidationPlan(trials, final, descriptions[validation] + repeated)


def make_time_plan(groups: Keys, times: NDArray[np.floating], folds: int) -> ValidationPlan:
    """Each later period is scored by a model of the periods before it.

    A row isn't scored if its group has turned up before, since the model has then seen it.
    """
    period = time_folds(times, max(folds, 2))
    group = np.unique(groups, return_inverse=True)[1]
    debut = np.full(group.max() + 1, period.max())
    np.minimum.at(debut, group, period)
    fresh = debut[group] == period
    steps = [Split(period < at, (period == at) & fresh) for at in range(1, period.max() + 1)]
    steps = [step for step in steps if step.test.any()]
    if not steps:
        raise LectError(
            "Every later row repeats an earlier text or group. Drop <<time>> or <<group>>."
        )
    first = min(1, len(steps) - 1)
    trials = [NestedSplit(step.train, step.test, steps[:at]) for at, step in enumerate(steps)][
        first:
    ]
    everything = np.ones(len(groups), bool)
    description = "training on earlier rows and scoring later ones"
    return ValidationPlan(trials, NestedSplit(everything, ~everything, steps), description)


def thinned(trial: NestedSplit, share: float, seed: int) -> NestedSplit:
    """A trial with about this share of its training rows, for a learning curve."""
    drawn = mix(np.arange(len(trial.train)), seed + 1)
    return trial.within(drawn <= np.quantile(drawn[trial.train], share, method="higher"))


def _trial(train: Bools, test: Bools, parts: list[Bools], most: int | None) -> NestedSplit:
    inner = [Split(train & ~part, train & part) for part in parts]
    return NestedSplit(train, test, [s for s in inner if s.train.any() and s.test.any()][:most])


def _each_group(groups: Keys) -> list[Bools]:
    distinct = np.unique(groups)
    if len(distinct) > MOST_LEAVE_ONE_OUT_GROUPS:
        raise LectError(
            f"Leave-one-out refits the model for each of {len(distinct):,} rows or groups; the "
            f"limit is {MOST_LEAVE_ONE_OUT_GROUPS:,}. Use <<folds=10>>, which scores much the same."
        )
    return [groups == group for group in distinct]
