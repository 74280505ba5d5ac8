"""Who gave which item which label, in a form that row order can't affect."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lect.coders.label_sets import holds_sets, one_set_per_code
from lect.coders.layouts import LongTable
from lect.coders.levels import LabelScale, read_labels, with_assumed_level
from lect.coders.variables import read_variables
from lect.core.arrays import Bools, Floats, Integers, Keys
from lect.core.errors import LectError, check_choice, listed, quoted
from lect.core.estimator import DEFAULT_SEED
from lect.core.hashing import distinct_keys, mix
from lect.core.messages import muted, note, progress
from lect.io import ReadOptions, as_table
from lect.io.columns.cells import Categories, as_text, categories, codes_among, comma_list, fold
from lect.io.columns.missing import with_nulls, without_missing
from lect.io.columns.numbers import numbers
from lect.io.roles import check_ids, ruling_rows

REPEAT_RULES = {
    "commonest": "the coder's commonest code counts, drawn by lot if there is none",
    "first": "the first code in the file counts",
    "last": "the last code in the file counts",
}
_NO = ("", "0", "false", "no", "n", "f", "na")


class NothingToCompareError(LectError):
    """No item has codes from two coders."""


def tabulate(rows: Integers, columns: Integers, shape: tuple[int, int], weights: Any = None) -> Any:
    """A sparse table of counts, or of summed weights."""
    if 4 * shape[0] * shape[1] <= len(rows):  # quicker than sorting so many repeats
        cells = np.bincount(rows * np.int64(shape[1]) + columns, weights, shape[0] * shape[1])
        return csr_array(cells.reshape(shape), dtype=float)
    return csr_array((np.ones(len(rows)) if weights is None else weights, (rows, columns)), shape)


@dataclass(frozen=True)
class Codes:
    """At most one code per item and coder, sorted by item and then coder."""

    item: Integers
    coder: Integers
    label: Integers
    items: list[str]
    coders: list[str]
    scale: LabelScale
    table: LongTable
    row_item: Integers
    """The item of each row of `table`, -1 if it has none."""
    gold: Floats | None = None
    """Per item, the right label's position (its value, for quantities), or NaN."""
    repeats: int = 0
    conflicts: int = 0
    repeat_rule: str = "commonest"
    seed: int = DEFAULT_SEED
    rulings: Floats | None = None
    """Per item, an adjudicator's label, in the form of `gold`."""

    @cached_property
    def per_item(self) -> Integers:
        return np.bincount(self.item, minlength=len(self.items))

    @cached_property
    def paired(self) -> Bools:
        """Which codes have another coder's beside them."""
        return np.asarray(self.per_item > 1)[self.item]

    @cached_property
    def counts(self) -> Any:
        """Items by labels."""
        return tabulate(self.item, self.label, (len(self.items), len(self.scale.names)))

    @cached_property
    def item_agreement(self) -> Floats:
        """Per item, the share of its pairs of codes that match; 0 if it has no pair."""
        matches = self.counts.power(2).sum(axis=1) - self.per_item
        return np.asarray(matches / np.maximum(self.per_item * (self.per_item - 1), 1))

    @cached_property
    def item_keys(self) -> Keys:
        """A number per item that depends on its codes alone, for random choices."""
        keys = np.zeros(len(self.items), np.uint64)
        np.add.at(keys, self.item, mix(self.coder * np.int64(len(self.scale.names)) + self.label))
        return distinct_keys(keys)

    @property
    def values(self) -> Floats:
        """Each code as a number."""
        assert self.scale.values is not None
        return self.scale.values[self.label]

    def by_item(self, values: Any) -> Floats:
        return np.bincount(self.item, values, len(self.items)).astype(float)

    def by_coder(self, values: Any) -> Floats:
        return np.bincount(self.coder, values, len(self.coders)).astype(float)

    def only(self, keep: Bools) -> "Codes":
        """Some of the codes. Items and coders keep their numbers."""
        if keep.all():
            return self
        return replace(self, item=self.item[keep], coder=self.coder[keep], label=self.label[keep])

    def check_comparable(self) -> None:
        active = np.flatnonzero(self.by_coder(None))
        if len(active) == 1:
            raise NothingToCompareError(
                f"Every code is by one coder, {quoted(self.coders[active[0]])}, so there is "
                "nothing to compare or merge. Have a second coder label some of the same items."
            )
        if not self.paired.any():
            raise NothingToCompareError(
                "No item was coded by two coders, so there is nothing to compare or merge. Have "
                "some coded twice, or check that <<item>> names what was coded, not a row number."
            )


@progress("Reading the codes")
def read_all_codes(
    data: Any,
    item: str | None = None,
    coder: str | None = None,
    label: str | None = None,
    *,
    coders: Sequence[str] | None = None,
    variables: Sequence[str] | None = None,
    codebook: Any = None,
    options: ReadOptions | None = None,
    **settings: Any,
) -> dict[str, Codes]:
    """Each variable's codes, from any layout. `coder_agreement` describes the settings."""
    names = comma_list(coders), comma_list(variables)
    tables, found = read_variables(data, item, coder, label, *names, codebook, options), {}
    if len(tables) == 1:
        return {name: _codes(table, item, label, **settings) for name, table in tables.items()}
    if settings.get("gold") is not None or settings.get("order"):
        raise LectError(
            "<<gold>> and <<order>> are for one variable; a <<codebook>> orders several."
        )
    errors = {}
    for name, table in tables.items():
        try:
            found[name] = _codes(table, item, label, **settings)
        except LectError as error:
            if not isinstance(error, NothingToCompareError):
                raise LectError(f"In the variable {quoted(name)}: {error.args[0]}") from error
            errors[name] = error
    if not found:
        raise next(iter(errors.values()))
    if errors:
        note(f"Left out {listed(errors)}: no item has two codes of it yet.")
    return found


def _codes(
    table: LongTable,
    item: str | None,
    label: str | None,
    *,
    multilabel: bool | None = None,
    level: str | None = None,
    order: Sequence[Any] | None = None,
    missing: Sequence[Any] | None = None,
    gold: Any = None,
    exclude: Sequence[str] | None = None,
    max_codes: int | None = None,
    repeats: str = "commonest",
    seed: int = DEFAULT_SEED,
) -> Codes:
    check_choice("rule for repeats", repeats, REPEAT_RULES)
    for rule in [exclude] if isinstance(exclude, str) else exclude or ():
        table = _without(table, rule)
    if multilabel or (multilabel is None and not (level or order) and holds_sets(table)):
        table = one_set_per_code(
            replace(table, label=without_missing(table.label, comma_list(missing) or ()))
        )
    else:
        table = replace(table, declared=replace(table.declared, multilabel=False))
    if table.label.is_null().all():
        raise NothingToCompareError("Every code is blank. Check which column <<label>> names.")
    labels, scale = read_labels(table, level, comma_list(order), comma_list(missing))
    items, people = _item_ids(table.item), categories(table.coder, "coder")
    ruled = ruling_rows(table.others)
    is_ruling = np.zeros(len(labels), bool) if ruled is None else ruled.to_numpy()
    rows = np.flatnonzero((labels >= 0) & ~is_ruling)
    for role, column in (("item", items), ("coder", people)):
        if len(blank := rows[column.codes[rows] < 0]):
            raise LectError(
                f"The code {quoted(table.label[int(blank[0])])} in row {blank[0] + 1:,} has no "
                f"{role}. Fill in the {role} on every row; {len(blank):,} in all lack one."
            )
    active = np.bincount(people.codes[rows], minlength=len(people.names)) > 0
    who = (np.cumsum(active, dtype=np.int32) - 1)[people.codes[rows]]
    pair = items.codes[rows] * np.int64(len(active)) + who
    kept, conflicts = _one_per_pair(pair, labels[rows], repeats, seed)
    codes = Codes(
        items.codes[rows[kept]],
        who[kept],
        labels[rows[kept]],
        items.names,
        [name for name, coded in zip(people.names, active, strict=True) if coded],
        scale,
        table,
        items.codes,
        repeats=len(rows) - len(kept),
        conflicts=conflicts,
        repeat_rule=repeats,
        seed=seed,
    )
    codes.check_comparable()
    if max_codes is not None:
        codes = _without_heavily_coded(codes, max_codes)
    if not scale.reason:
        exact = codes.item_agreement[codes.per_item > 1].mean()
        codes = replace(codes, scale=with_assumed_level(scale, exact))
    if len(rows := np.flatnonzero(is_ruling & (labels >= 0) & (codes.row_item >= 0))):
        rulings, values = np.full(len(codes.items), np.nan), codes.scale.values
        rulings[codes.row_item[rows]] = (
            values[labels[rows]] if values is not None and codes.scale.measured else labels[rows]
        )
        codes = replace(codes, rulings=rulings)
    return codes if gold is None else replace(codes, gold=_read_gold(codes, gold, item, label))


def _item_ids(column: pl.Series) -> Categories:
    """Ids are exact, but 7, 007 and 7.0 are one: a spreadsheet turns each into another."""
    if column.dtype == pl.String:
        whole = column.cast(pl.UInt32, strict=False)
        column = whole if whole.cast(pl.String).equals(column) else column
    found = categories(column, exact=True)
    if column.dtype.is_numeric():
        return found
    names = pl.Series(found.names, dtype=pl.String)
    bare = _bare_ids(names)
    if bare.has_nulls() or bare.n_unique() == len(bare):
        return found
    note(
        f"Item ids such as {listed(names.filter(bare.is_duplicated()).to_list()[:2])} count as one."
    )
    merged = categories(bare, exact=True)
    return Categories(np.append(merged.codes, -1)[found.codes], merged.names)


def _bare_ids(ids: pl.Series) -> pl.Series:
    """Whole numbers without leading zeros or .0; null for any other id."""
    return ids.str.normalize("NFKC").str.extract(r"^0*(\d+?)(?:\.0)?$")


def _without(table: LongTable, rule: str) -> LongTable:
    """Drop the rows where `COLUMN=VALUE` holds, or where `COLUMN` is neither blank nor false."""
    name, equals, value = rule.partition("=")
    roles = {"item": table.item, "coder": table.coder}
    roles |= {column.name.casefold(): column for column in roles.values()}
    role = None if table.others.match(name) else roles.get(name.strip().casefold())
    cells = fold(as_text(table.others.column(name) if role is None else role)).fill_null("")
    dropped = cells == fold(pl.Series([value]))[0] if equals else ~cells.is_in(_NO)
    if dropped.all() or not dropped.any():
        raise LectError(
            f"<<exclude={rule}>> matches {'every' if dropped.any() else 'no'} row. Write it "
            f"as COLUMN=VALUE; this column holds {listed(cells.unique().sort().to_list())}."
        )
    note(f"Left out {dropped.sum():,} rows, as <<exclude={rule}>> asks.")
    return table.filter(~dropped)


def _without_heavily_coded(codes: Codes, most: int) -> Codes:
    heavy = codes.per_item > most
    if not (codes.per_item[~heavy] > 1).any():
        raise LectError(f"<<max_codes={most}>> leaves no item with two codes. Raise it.")
    note(f"Left out {heavy.sum():,} items that have more than {most} codes.")
    renumbered = np.append(np.where(heavy, -1, np.cumsum(~heavy) - 1), -1)
    kept = codes.only(~heavy[codes.item])
    items = [name for name, dropped in zip(codes.items, heavy, strict=True) if not dropped]
    return replace(
        kept, item=renumbered[kept.item], items=items, row_item=renumbered[codes.row_item]
    )


def _one_per_pair(pair: Integers, label: Integers, rule: str, seed: int) -> tuple[Integers, int]:
    """The rows that count, sorted by pair, and how many pairs have codes that differ."""
    rows = np.argsort(pair)
    again = np.flatnonzero(np.diff(pair[rows]) == 0)
    if not len(again):
        return rows, 0
    repeated = np.zeros(len(rows), bool)
    repeated[again] = repeated[again + 1] = True
    doubles = rows[repeated]
    lot = mix(mix(pair[doubles], seed) ^ mix(label[doubles]))
    _, same, votes = np.unique(lot, return_inverse=True, return_counts=True)
    rank = {"first": doubles, "last": -doubles, "commonest": -votes[same]}[rule]
    ranked = np.lexsort((lot, rank, pair[doubles]))
    rows[repeated] = doubles[ranked]
    differ = label[rows[again]] != label[rows[again + 1]]
    return np.delete(rows, again + 1), len(np.unique(pair[rows[again[differ]]]))


def _read_gold(codes: Codes, gold: Any, item: str | None, label: str | None) -> Floats:
    """Right answers from a column, a mapping of items to labels, or a table of their own."""
    is_file = isinstance(gold, str | os.PathLike) and os.path.isfile(gold)  # noqa: PTH113
    if isinstance(gold, str) and (codes.table.others.match(gold) or not is_file):
        owners, answers = codes.row_item, codes.table.others.column(gold)
    else:
        if isinstance(gold, Mapping):
            gold = {"item": list(gold), "gold": list(gold.values())}
        table = as_table(gold, [item or "item"])
        answers = table.column(table.match("gold") or label or "label")
        names = as_text(
            check_ids(table.column(table.match(item or "item") or "item"))
        ).str.strip_chars()
        known = {name: position for position, name in enumerate(codes.items)}
        if not (bare := _bare_ids(pl.Series(codes.items, dtype=pl.String))).has_nulls():
            known, names = {name: position for position, name in enumerate(bare)}, _bare_ids(names)
        owners = np.array([known.get(name, -1) for name in names], np.int64)
    with muted():
        answers = with_nulls(as_text(answers), keep=codes.scale.names)
    if codes.scale.measured:
        values = numbers(answers, codes.table.others.conventions)
    else:
        place = codes_among(answers, codes.scale.names)
        if (place == -2).any():
            raise LectError(
                f"No coder used the gold answers {listed(sorted(set(answers.filter(place == -2))))}"
                f". Spell them as the labels are spelled: {listed(codes.scale.names)}."
            )
        values = np.where(place < 0, np.nan, place)
    given = ~np.isnan(values) & (owners >= 0)
    if not given.any():
        raise LectError("None of the coded items has a gold answer. Check what <<gold>> names.")
    right = np.full(len(codes.items), np.nan)
    right[owners[given]] = values[given]
    if len(clashes := owners[given][right[owners[given]] != values[given]]):
        raise LectError(
            f"Item {quoted(codes.items[clashes.min()])} has two gold answers. Keep one."
        )
    return right
