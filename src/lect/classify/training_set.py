"""Labelled texts made ready for training: ordered by content, grouped, and counted once."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lect.classify.targets import Target
from lect.core.arrays import Bools, Floats, Ints, Keys, Singles
from lect.core.errors import LectError, listed, quoted
from lect.core.hashing import distinct_keys, mix, text_keys
from lect.core.messages import note
from lect.io.columns.cells import as_series, as_texts
from lect.io.columns.dates import dates, looks_like_dates
from lect.io.columns.missing import MISSING_SPELLINGS
from lect.io.columns.numbers import numbers
from lect.stats.folds import class_precedence, group_keys
from lect.stats.metrics import ClusterBootstrap
from lect.stats.weights import sample_weights
from lect.text.duplicates import (
    Duplicates,
    equal_links,
    find_duplicates,
    linked_groups,
    surplus_support,
)
from lect.text.ngrams import Counts, Vocabulary, check_lengths, count_and_learn
from lect.text.tokens import normalize
from lect.text.units import FeatureOptions

if TYPE_CHECKING:
    from lect.pretrained.embeddings import Embedder

MOST_CLASSES = 2000
_MOST_WEIGHTS = 30_000_000  # features times classes: 120 MB a model
_FEW_TEXTS = 50
_COMMON_REPEATS = 0.1


class Embedded(NamedTuple):
    embedder: "Embedder"
    vectors: Singles
    directions: Singles | None
    """Labels by dimensions, from their descriptions or names."""


@dataclass
class TrainingSet:
    texts: list[str]
    targets: NDArray[Any]
    """Class codes, commonest class first so that no tie turns on spelling; or numbers."""
    labels: list[str]
    """Empty if the targets are numbers."""
    rows: Ints
    """Each text's position in the input."""
    groups: Keys
    times: Floats | None
    weights: Floats | None
    """Sample weights with a mean of 1, unless all rows count alike."""
    min_df: int
    seed: int
    sources: Ints
    """For each text, the first of its copies. They count once toward `min_df`."""
    groups_without_copies: Keys | None
    """Where many texts repeat another word for word: the groups if those are left apart."""
    label_sets: Bools | None = None
    """Rows by labels, if a row may have several. `targets` is then its rarest, for stratifying."""
    embedded: Embedded | None = None
    scored: Bools | None = None
    """The rows that stand for new texts, unless all do."""
    _counted: dict[FeatureOptions, tuple[Counts, Vocabulary]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def classes(self) -> int:
        return len(self.labels)

    @property
    def has_descriptions(self) -> bool:
        return self.embedded is not None and self.embedded.directions is not None

    def members(self, label: int) -> Bools:
        """Which rows have a label."""
        return np.asarray(
            self.targets == label if self.label_sets is None else self.label_sets[:, label]
        )

    def priors(self, rows: Bools | slice = slice(None)) -> Floats:
        counts = np.bincount(self.targets[rows], self.weights_of(rows), self.classes)
        # A description can carry a label that no row has.
        counts = counts + 1 if self.has_descriptions else np.maximum(counts, 0.1)
        return np.asarray(counts / counts.sum())

    def mean(self, rows: Bools | slice = slice(None)) -> float:
        return float(np.average(self.targets[rows], weights=self.weights_of(rows)))

    def weights_of(self, rows: Ints | Bools | slice) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def resampler(self, rows: Ints, training_variance: float) -> ClusterBootstrap:
        weights = self.weights_of(rows)
        return ClusterBootstrap(self.groups[rows], self.seed, weights, training_variance)

    def with_copies_apart(self) -> "TrainingSet | None":
        """The same texts as a sample of data in which wordings recur, if they often do."""
        if self.groups_without_copies is None or self.times is not None:
            return None
        return replace(self, groups=self.groups_without_copies, groups_without_copies=None)

    def counted(self, options: FeatureOptions) -> tuple[Counts, Vocabulary]:
        """Counts over all rows. Each fold takes its vocabulary and IDF from its own rows."""
        if options not in self._counted:
            most = _MOST_WEIGHTS // max(self.classes, 10)
            surplus = surplus_support(self.texts, self.sources, options)
            found = count_and_learn(self.texts, options, self.min_df, most, False, surplus)
            if not len(found[1]):
                raise LectError(
                    "The labelled texts are empty, or have no word in common. "
                    "Check that the text column is the right one."
                )
            self._counted[options] = found
        return self._counted[options]


def make_corpus(
    texts: Any,
    labels: Any,
    groups: Any = None,
    times: Any = None,
    weights: Any = None,
    *,
    target: Target,
    group_duplicates: bool = True,
    min_df: int | None = None,
    seed: int,
) -> TrainingSet:
    every_text = as_texts(texts)
    for name, values in (("labels", labels), ("groups", groups), ("times", times)):
        if isinstance(values, str):
            raise LectError(f"The {name} are values, not a name. For a table, call fit_table.")
        if values is not None and len(values) != len(every_text):
            raise LectError(f"There are {len(every_text):,} texts but {len(values):,} {name}.")
    targets, known, names = target.encode(labels)
    rows, sets, members = np.flatnonzero(known), None, names
    if targets.ndim == 2:  # ordered and checked as a number that stands for the set
        sets, names = targets, []
        if len(rows) and not 2 <= len(members) <= MOST_CLASSES:
            raise LectError(
                f"The texts have {len(members):,} labels in all; give 2 to {MOST_CLASSES:,}."
            )
        row, member = sets.nonzero()
        targets = np.bincount(row, (text_keys(members) >> np.uint64(24))[member], len(sets))
    unlabelled, weights = len(every_text) - len(rows), sample_weights(weights, len(every_text))
    rows = rows[weights[rows] > 0]
    if names and len(used := np.unique(targets[rows])) < len(names):
        targets, names = np.searchsorted(used, targets), [names[code] for code in used]
    _check_targets(targets[rows], names)
    check_lengths([every_text[row] for row in rows.tolist()])
    if gaps := [name for name in names if name.lower() in MISSING_SPELLINGS]:
        note(f"{quoted(gaps[0])} is taken as a label. If it means none, add <<missing={gaps[0]}>>.")
    if unlabelled:
        note(f"{unlabelled:,} rows have no label, and play no part in training.")

    wordings = (" ".join(normalize(every_text[row]).split()) for row in rows.tolist())
    keys, targets = text_keys(wordings), targets[rows]
    if names:
        rank = len(names) - 1 - class_precedence(targets, keys, len(names))
        targets, names = rank[targets], [names[code] for code in np.argsort(rank)]
    given = None if groups is None else group_keys(groups)[rows]
    moments = None if times is None else _moments(times, rows)
    parts = (weights[rows], moments, given, targets, keys)
    order = np.lexsort([part for part in parts if part is not None])
    rows, keys = rows[order], keys[order]
    ordered = [every_text[row] for row in rows.tolist()]
    duplicates, row_keys = find_duplicates(ordered), mix(distinct_keys(keys))
    sources, roots = duplicates.sources(), _given_groups(len(rows), given, order)
    joined = _with_copies(roots, duplicates) if group_duplicates else roots
    repeats = len(np.unique(roots)) - len(np.unique(_joined(roots, duplicates.same)))
    are_common = group_duplicates and repeats >= _COMMON_REPEATS * len(rows)
    if sets is not None:
        sets, names = sets[rows], members
        targets = np.where(sets, sets.sum(axis=0), len(sets) + 1).argmin(axis=1)
    return TrainingSet(
        ordered,
        targets[order] if sets is None else targets,
        names,
        rows,
        row_keys[joined],
        None if moments is None else moments[order],
        weights[rows] / weights[rows].mean() if np.ptp(weights[rows]) else None,
        min_df or (1 if len(np.unique(sources)) < _FEW_TEXTS else 2),
        seed,
        sources,
        row_keys[roots] if are_common and (joined != roots).any() else None,
        sets,
    )


def _check_targets(targets: NDArray[Any], names: list[str]) -> None:
    if not len(targets):
        raise LectError("No row has a label. Label some rows, or check the label column's name.")
    if (targets == targets[0]).all():
        only = quoted(names[0]) if names else "the same"
        raise LectError(f"Every labelled row is {only}: one class. Training needs at least two.")
    if len(names) > MOST_CLASSES or (len(names) > 20 and 3 * len(names) > 2 * len(targets)):
        raise LectError(
            f"The {len(targets):,} labelled rows have {len(names):,} different labels, such as "
            f"{listed(names, 3)}. Check the label column: a class needs several rows, and the "
            f"limit is {MOST_CLASSES:,} classes."
        )


def _moments(times: Any, rows: Ints) -> Floats:
    series = as_series(times).gather(rows)
    moments = dates(series) if looks_like_dates(series) else numbers(series)
    if np.isnan(moments).any():
        raise LectError(
            f"Row {rows[np.isnan(moments)][0] + 1:,} has a label but no time. Fill it in, or "
            "remove that row."
        )
    return moments


def _given_groups(rows: int, given: Keys | None, order: Ints) -> Ints:
    """For each row, the first one of its group."""
    if given is None:
        return np.arange(rows)
    roots = linked_groups(rows, equal_links(given[order], np.flatnonzero(given[order])))
    if not roots.any():
        raise LectError("All rows are in one group, so none can be held out. Train without groups.")
    return roots


def _joined(roots: Ints, *links: Ints) -> Ints:
    own = np.column_stack([roots, np.arange(len(roots))])
    return linked_groups(len(roots), np.concatenate([own, *links]))


def _with_copies(roots: Ints, duplicates: Duplicates) -> Ints:
    """Groups that also keep copies together."""
    # Stock phrases can chain most rows together, which would leave nothing to train on.
    limit = max(np.bincount(roots).max(), len(roots) // 2)
    kinds = [duplicates.same, duplicates.near, duplicates.contained]
    for used in (3, 2, 1):
        merged = _joined(roots, *kinds[:used])
        if np.bincount(merged).max() <= limit:
            if joined := len(np.unique(roots)) - len(np.unique(merged)):
                note(f"{joined:,} texts repeat all or much of another, and share its fold.")
            return merged
    note(
        "Repeated texts link most rows together, so they can't share a fold. "
        "The score may be too high; remove the repeats to be sure."
    )
    return roots
