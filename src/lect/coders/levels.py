"""Labels and their level of measurement: nominal, ordinal, interval or ratio."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lect.coders.layouts import LongTable
from lect.core.arrays import Bools, Floats, Integers
from lect.core.errors import LectError, check_choice, listed
from lect.core.messages import note
from lect.io.columns.cells import Categories, categories, codes_among, fold
from lect.io.columns.label_sets import YES_NO, label_matrix
from lect.io.columns.missing import MISSING_SPELLINGS, check_missing_codes, real_values
from lect.io.columns.numbers import holds_codes, looks_numeric, numbers

LEVELS = ("nominal", "ordinal", "interval", "ratio")
SETS = "sets"
ASKED_FOR = "that level was asked for"
_MOST_NUMBERED_CATEGORIES = 10
_EXACT_AGREEMENT_OF_CATEGORIES = 1 / 3
_FULL_SCALE = 0.7  # the share of a rating scale's steps that are in use


@dataclass(frozen=True)
class LabelScale:
    """The labels in order, with a number for each if they have an order."""

    names: list[str]
    values: Floats | None
    numeric: bool
    level: str = "nominal"
    reason: str = ""
    sets: Bools | None = None
    """If each label is a set of `members`: labels by members."""
    members: Sequence[str] = ()

    @cached_property
    def set_distances(self) -> Floats:
        """One less Passonneau's MASI: the Jaccard index, times 2/3 for a subset, else 1/3."""
        assert self.sets is not None
        shared, sizes = self.sets.astype(float) @ self.sets.T, self.sets.sum(axis=1)
        factor = np.where(shared == np.minimum.outer(sizes, sizes), 2 / 3, 1 / 3)
        distances: Floats = 1 - factor * shared / np.maximum(np.add.outer(sizes, sizes) - shared, 1)
        np.fill_diagonal(distances, 0)
        return distances

    @property
    def measured(self) -> bool:
        """Whether labels are quantities, which can be averaged."""
        return self.level in ("interval", "ratio")

    def levels(self) -> list[str]:
        """The levels at which these labels could be read."""
        if self.values is None:
            return ["nominal"]
        return list(LEVELS[: 2 + self.numeric + (self.numeric and self.values.min() >= 0)])


def read_labels(
    table: LongTable, level: str | None, order: Sequence[str] | None, missing: Sequence[str] | None
) -> tuple[Integers, LabelScale]:
    """Each row's position among the labels, -1 if it has none, and the labels."""
    if level is not None:
        check_choice("level", level, LEVELS)
    if table.declared.multilabel:
        return _read_sets(table, level, order)
    found = _one_spelling_of_yes(categories(table.label))
    names = pl.Series(table.label.name, found.names, pl.String)
    declared, conventions = table.declared, table.others.conventions
    # Value labels list the categories, but rank them only at the ordinal level.
    is_ranked = "ordinal" in (declared.level, level) and declared.categories
    stated = order or (declared.categories if is_ranked else None)
    gaps = _gaps(table, names, found.codes, stated, missing)
    kept = names.filter(~gaps)
    if kept.is_empty():
        raise LectError("Every code is blank. Check which column <<label>> names.")
    is_number = looks_numeric(kept)
    numeric = bool(is_number.all()) and not holds_codes(kept, conventions)
    if stated and (order or not numeric):
        reason = "the labels' order was given" if order else "the file states the labels' order"
        place, scale = _in_stated_order(kept, stated, missing or (), reason)
    elif numeric:
        values = numbers(kept, conventions)
        if missing != []:
            used = np.repeat(values, found.counts[~gaps.to_numpy()])
            is_scale = level not in (None, "nominal")
            check_missing_codes(used, table.label.name, conventions.keep, is_scale)
        place, scale = _in_numeric_order(kept, values, level)
        # SPSS calls any new variable nominal, but a round's labels are its buttons.
        is_declared = declared.literal or not (values % 1).any()
        if level is None and declared.level == "scale" and declared.literal:
            scale = replace(scale, level="interval", reason="the codebook has it as a number")
        if level is None and declared.level in ("nominal", "ordinal") and is_declared:
            scale = replace(scale, level=str(declared.level), reason="the file declares that level")
    else:
        if level is None and not is_number.all():
            _check_for_stray_words(kept.filter(is_number), kept.filter(~is_number))
        place = np.arange(len(kept))
        scale = LabelScale(kept.to_list(), None, False, reason="the labels are words with no order")
    lookup = np.full(len(names) + 1, -1, np.int32)
    lookup[:-1][~gaps.to_numpy()] = place
    return lookup[found.codes], scale if level is None else _at_level(scale, level)


def _read_sets(table: LongTable, level: str | None, order: Any) -> tuple[Integers, LabelScale]:
    if order or level not in (None, "nominal"):
        raise LectError("Sets of labels have no order. Leave out <<level>> and <<order>>.")
    found = categories(table.label, exact=True)
    if not found.names:
        raise LectError("Every code is blank. Check which column <<label>> names.")
    sets, _, members = label_matrix(pl.Series(found.names))
    return found.codes, LabelScale(
        found.names, None, False, SETS, "a code may have several labels", sets, members
    )


def _one_spelling_of_yes(found: Categories) -> Categories:
    """TRUE, yes and 1 are one label where all labels are such, as are FALSE, no and 0."""
    meanings = [YES_NO.get(name.casefold()) for name in found.names]
    if None in meanings or len(set(meanings)) == len(meanings):
        return found
    note(f"{listed(found.names)} are read as spellings of 1 and 0.")
    return categories(pl.Series([*meanings, None]).gather(found.codes))


def _gaps(
    table: LongTable,
    names: pl.Series,
    codes: Integers,
    order: Sequence[str] | None,
    missing: Sequence[str] | None,
) -> pl.Series:
    """Which labels stand for no code. `NA` does beside a stated order, or in a full grid."""
    named = pl.Series(codes_among(names, list(missing or ())) >= 0)
    if (looks_numeric(names) | (names == "#")).all() and "#" in names:
        note("Read '#' as no code, as ReCal does.")
        named |= names == "#"
    spelled = fold(names).is_in(list(MISSING_SPELLINGS))
    if missing == [] or table.declared.literal or not (spelled & ~named).any():
        return named
    keep = [*table.others.conventions.keep, *(order or ())]
    is_doubtful = not order and not (table.wide and bool((codes >= 0).all()))
    cells = pl.Series(names.name, [*names, None]).gather(codes)
    keep += real_values(cells, [*(missing or ()), *keep], is_doubtful)
    spelled &= ~named & pl.Series(codes_among(names, keep) < 0)
    if spelled.any():
        note(
            f"Read {listed(names.filter(spelled).to_list())} as no code. <<keep_value>> makes it a "
            "label."
        )
    return named | spelled


def _check_for_stray_words(figures: pl.Series, words: pl.Series) -> None:
    """One typing slip must not turn a column of quantities into categories."""
    if len(figures) > max(_MOST_NUMBERED_CATEGORIES, 3 * len(words)):
        raise LectError(
            f"The labels are numbers, except for {listed(words.to_list())}. Correct those or set "
            "them aside with <<missing>>; if the numbers name categories, give <<level=nominal>>."
        )


def _in_stated_order(
    names: pl.Series, order: Sequence[str], missing: Sequence[str], reason: str
) -> tuple[Integers, LabelScale]:
    ordered = pl.Series(list(order), dtype=pl.String)
    ordered = ordered.filter(codes_among(ordered, list(missing)) < 0)
    if fold(ordered).is_duplicated().any():
        raise LectError("<<order>> names a label twice. Name each once, from lowest to highest.")
    place = codes_among(names, ordered.to_list())
    if (place < 0).any():
        raise LectError(
            f"The order leaves out {listed(names.filter(place < 0).to_list())}. Name every label "
            "in <<order>>, from lowest to highest, or set one aside with <<missing>>."
        )
    spelled = ordered.scatter(place, names)
    values = numbers(spelled) if looks_numeric(spelled).all() else None
    numeric = values is not None and bool((np.diff(values) > 0).all())
    values = values if numeric else np.arange(len(spelled), dtype=float)
    return place, LabelScale(spelled.to_list(), values, numeric, "ordinal", reason)


def _in_numeric_order(
    names: pl.Series, values: Floats, level: str | None
) -> tuple[Integers, LabelScale]:
    """1.5 and 1.50 are one value, except as the names of categories."""
    if level == "nominal":
        first = np.argsort(values, kind="stable")
        return np.argsort(first), LabelScale(names.gather(first).to_list(), values[first], True)
    distinct, first, place = np.unique(values, return_index=True, return_inverse=True)
    return place, LabelScale(names.gather(first).to_list(), distinct, True)


def _at_level(scale: LabelScale, level: str) -> LabelScale:
    if level not in scale.levels():
        names = pl.Series(scale.names)
        words = listed(names.filter(~looks_numeric(names)).to_list() or scale.names)
        if level == "ordinal":
            raise LectError(
                f"The ordinal level needs an order for {words}, and the alphabet is not one. "
                "Give it from lowest to highest, as in <<order=low,mid,high>>."
            )
        if scale.numeric:
            raise LectError(
                f"The ratio level starts at zero, but the labels include {scale.names[0]}. "
                "Use <<level=interval>>."
            )
        raise LectError(
            f"The {level} level needs numbers, but the labels include {words}. Use "
            "<<level=nominal>>, rank the labels with <<order>>, or set some aside with <<missing>>."
        )
    return replace(scale, level=level, reason=ASKED_FOR)


def with_assumed_level(scale: LabelScale, exact_agreement: float) -> LabelScale:
    """Decide whether numbers are quantities or only name categories, as they often do."""
    assert scale.values is not None
    count = len(scale.names)
    if count > 2 and (scale.values % 1).any():
        steps = np.ptp(scale.values) / np.diff(scale.values).min() + 1
        if exact_agreement >= _EXACT_AGREEMENT_OF_CATEGORIES and count < _FULL_SCALE * steps:
            raise LectError(
                f"The labels, such as {listed(scale.names, 4)}, could be quantities or the numbers "
                "of categories. Give <<level=interval>> to average them, or <<level=nominal>>."
            )
        level, reason = "interval", "the labels are numbers with fractions"
    elif count > _MOST_NUMBERED_CATEGORIES and exact_agreement < _EXACT_AGREEMENT_OF_CATEGORIES:
        level, reason = "interval", f"the labels are {count:,} numbers that seldom match exactly"
    else:
        level, reason = "nominal", "whole numbers such as these may only name categories"
    return replace(scale, level=level, reason=reason)
