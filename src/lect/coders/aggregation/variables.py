"""Merging several variables, or the several labels of one, into a row for each item."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from lect.coders.aggregation.merge import METHODS, MergedCodes, merged_codes
from lect.coders.codes import Codes, read_all_codes
from lect.coders.levels import LabelScale
from lect.core.errors import LectError, check_choice, counted, listed
from lect.core.messages import muted
from lect.core.results import Result, follows_input
from lect.io.codebook import NUMBER, read_codebook
from lect.io.columns.cells import as_text, stacked
from lect.io.columns.label_sets import INAPPLICABLE, joined_labels
from lect.io.table import unique_names
from lect.stats.evaluation import CHANCE

_OWN = ("label", "confidence", "tied", "se", "codes", "ruled")


@follows_input
def merge_codes(
    data: Any,
    item: str | None = None,
    coder: str | None = None,
    label: str | None = None,
    *,
    method: str | None = None,
    min_quality: float | None = None,
    **settings: Any,
) -> Any:
    """Merge coders' labels into one per item, and rate the coders.

    Args:
        data: As for `coder_agreement`.
        item: The column that says what was coded.
        coder: The column that says who coded it.
        label: The column of codes.
        method: 'blend' (the default for categories), 'majority', 'dawid-skene', or 'mean' (the
            default for quantities).
        min_quality: Leave out coders whose estimated quality is below this, from 0 to 1.
        settings: Those of `coder_agreement`. Items with a `gold` answer keep it, and help to rate
            the coders.

    Returns:
        Each item's label and probabilities, and each coder's quality.

    Example:
        >>> codes = {"ann": ["yes", "no"], "bo": ["yes", "no"], "cy": ["no", "no"]}
        >>> merge_codes(codes, coders=list(codes)).to_frame()["label"].to_list()
        ['yes', 'no']
    """
    if method is not None:
        check_choice("method", method, METHODS)
    if min_quality is not None and not 0 <= min_quality <= 1:
        raise LectError(f"<<min_quality>> is a share from 0 to 1, not {min_quality}.")
    if method == "mean" and settings.get("level") is None:
        settings["level"] = "interval"
    found = read_all_codes(data, item, coder, label, **settings)
    [(name, codes), *others] = found.items()
    if not others and codes.scale.sets is None and not settings.get("variables"):
        return merged_codes(codes, method, min_quality)
    parts: dict[str, MergedCodes] = {}
    columns = []
    for name, codes in found.items():
        if codes.scale.sets is None:
            parts[name] = merged_codes(codes, None if codes.scale.measured else method, min_quality)
            columns.append(parts[name].items)
        else:
            each = _merged_labels(codes, method, min_quality)
            parts |= {f"{name}: {label}" if others else label: part for label, part in each.items()}
            columns.append(_as_sets(each))
    if not others:
        return MergedVariables(columns[0], parts)
    stated = (
        codes.table.others.codebook if settings.get("codebook") is None else settings["codebook"]
    )
    return MergedVariables(
        _side_by_side(dict(zip(found, columns, strict=True)), found, stated), parts
    )


def _merged_labels(
    codes: Codes, method: str | None, min_quality: float | None
) -> dict[str, MergedCodes]:
    """Each label of the sets is merged as a question of yes or no."""
    assert codes.scale.sets is not None
    scale, found = LabelScale(["no", "yes"], None, False, reason="it is ticked or not"), {}
    table = replace(codes.table, label=as_text(codes.table.label))
    for name, ticks in zip(codes.scale.members, codes.scale.sets.T, strict=True):
        gold, rulings = (
            None
            if given is None
            else np.append(ticks, np.nan)[np.nan_to_num(given, nan=-1).astype(int)]
            for given in (codes.gold, codes.rulings)
        )
        own = replace(
            codes,
            label=ticks[codes.label].astype(np.int32),
            scale=scale,
            table=table,
            gold=gold,
            rulings=rulings,
        )
        with muted():
            found[name] = merged_codes(own, method, min_quality, trusted=True)
    return found


def _as_sets(parts: dict[str, MergedCodes]) -> pl.DataFrame:
    frames = [part.items for part in parts.values()]
    ticks = np.column_stack([(frame["label"] == "yes").fill_null(False) for frame in frames])
    first = frames[0].drop("p_no", "p_yes")
    own = first.with_columns(
        label=joined_labels(ticks, list(parts), first["label"].is_not_null().to_numpy()),
        confidence=np.prod([frame["confidence"] for frame in frames], axis=0),
        tied=np.any([frame["tied"] for frame in frames], axis=0),
    )
    shares = [frame["p_yes"].alias(f"p_{name}") for name, frame in zip(parts, frames, strict=True)]
    place = own.columns.index("codes") + 1
    return pl.DataFrame(
        [
            *own[:, :place],
            *shares,
            *(c for c in own[:, place:] if c.name not in {s.name for s in shares}),
        ]
    ).fill_nan(None)


def _side_by_side(
    frames: dict[str, pl.DataFrame], codes: dict[str, Codes], codebook: Any
) -> pl.DataFrame:
    """`tone`, `tone_confidence` and `p_tone_<label>` for each variable, then the items' columns."""
    carried: dict[str, pl.DataFrame] = {}
    items = stacked([frame.select("item") for frame in frames.values()]).unique(maintain_order=True)
    for name, frame in frames.items():
        theirs = codes[name].table.others.frame.columns
        own = [
            c for c in frame.columns[1:] if c in _OWN or (c.startswith("p_") and c not in theirs)
        ]
        names = [
            name if c == "label" else f"p_{name}{c[1:]}" if c.startswith("p_") else f"{name}_{c}"
            for c in own
        ]
        aligned = items.select("item").join(
            frame.cast({"item": items["item"].dtype}), "item", "left", maintain_order="left"
        )
        names = unique_names([*items.columns, *names])[items.width :]
        items = items.hstack([aligned[old].alias(new) for old, new in zip(own, names, strict=True)])
        carried[name] = aligned.drop("item", *own)
    # A variable's columns are another's leftovers.
    shared = [
        c
        for c in next(iter(carried.values()))
        if c.name not in items.columns
        and all(c.name in frame.columns for frame in carried.values())
    ]
    book = None if codebook is None else read_codebook(codebook)
    for question in book.questions if book else ():
        if book and question.when and {question.name, question.when[0]} <= set(frames):
            answers = items[question.when[0]]
            applies = pl.Series(book.applies(question, answers))
            mine = [
                c
                for c in items.columns
                if c in (question.name, f"{question.name}_confidence")
                or c.startswith(f"p_{question.name}_")
            ]
            items = items.with_columns(pl.when(applies).then(pl.col(c)).alias(c) for c in mine)
            if question.kind != NUMBER:
                cells = as_text(items[question.name])
                items = items.with_columns(
                    cells.set(~applies & answers.is_not_null(), INAPPLICABLE)
                )
    return items.hstack(shared)


@dataclass(frozen=True, repr=False)
class MergedVariables(Result):
    """Several variables merged, or the several labels of one."""

    items: pl.DataFrame
    """A row per item."""
    parts: dict[str, MergedCodes]
    """The merge of each variable, or of each label that may be ticked."""

    @property
    def by_coder(self) -> pl.DataFrame:
        frames = [
            part.by_coder.select(pl.lit(name).alias("variable"), pl.all())
            for name, part in self.parts.items()
        ]
        return pl.concat(frames, how="diagonal_relaxed")

    def main_table(self) -> pl.DataFrame:
        return self.items

    def to_dict(self) -> dict[str, Any]:
        return {
            "items": self.items.height,
            "variables": {name: part.to_dict() for name, part in self.parts.items()},
        }

    def summary(self) -> list[str]:
        lines = [f"Merged the codes of {counted(self.items.height, 'item')}, for each row below."]
        if chance := [name for name, part in self.parts.items() if part.is_noise]:
            opening = f"{CHANCE} " * (len(chance) == len(self.parts))
            lines.insert(
                0, f"{opening}On {listed(chance)}, the coders agree no more than guessing would."
            )
        return lines

    def tables(self) -> dict[str, pl.DataFrame]:
        rows = [
            (
                name,
                part.method,
                part.items["label"].count(),
                part.items["confidence"].mean(),
                part.items["tied"].sum(),
            )
            for name, part in self.parts.items()
        ]
        return {
            "": pl.DataFrame(
                rows, ["variable", "method", "items", "confidence", "tied"], orient="row"
            )
        }
