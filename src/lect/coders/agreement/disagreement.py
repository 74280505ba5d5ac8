"""Where coders disagree: by category, coder and item."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lect.coders.aggregation.item_columns import item_columns
from lect.coders.agreement.alpha import Distance, alpha, alpha_without_each_coder, item_disagreement
from lect.coders.agreement.bootstrap import ItemBootstrap, ratio
from lect.coders.codes import Codes
from lect.core.messages import muted
from lect.core.parameters import worded
from lect.io.columns.cells import as_text

_MOST_CATEGORIES, _MOST_DISPUTED = 200, 50
_HEAVY_FACTOR = 3


def category_table(codes: Codes, draws: ItemBootstrap) -> pl.DataFrame:
    """Each label against all others, and the label that it is most often confused with."""
    names, paired = codes.scale.names, codes.only(codes.paired)
    counts, totals = paired.counts, np.bincount(codes.label, minlength=len(names))
    if (sets := codes.scale.sets) is not None:
        names, counts, totals = (
            list(codes.scale.members),
            counts @ csr_array(sets, dtype=float),
            totals @ sets,
        )
    votes, others = counts.tocoo(), np.maximum(paired.per_item - 1, 1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CATEGORIES])
    shown = shown[totals[shown] > 0]
    clashes = votes.data * (paired.per_item[votes.row] - votes.data) / others[votes.row]
    used, disputed = (
        draws.weights
        @ draws.label_counts(votes.row, votes.col, values, len(names))[:, shown].toarray()
        for values in (votes.data, clashes)
    )
    size = draws.sums(paired.per_item)[:, None]
    drawn, shares = 1 - ratio((size - 1) * disputed, used * (size - used)), used[0] / size[0]
    alphas = list(map(draws.interval, drawn.T, 2 * shares * (1 - shares)))
    together = (counts[:, shown].T @ counts.multiply(1 / others[:, None])).toarray() * (
        sets is None
    )
    together[np.arange(len(shown)), shown] = 0
    return (
        pl.DataFrame(
            {
                "label": [names[label] for label in shown],
                "share": totals[shown] / len(codes.label),
                "agreement": 1 - ratio(disputed[0], used[0]),
                "alpha": [found.value for found in alphas],
                "low": [found.low for found in alphas],
                "high": [found.high for found in alphas],
                "confused_with": [names[row.argmax()] if row.any() else None for row in together],
            }
        )
        .fill_nan(None)
        .drop([] if sets is None else "confused_with")
    )


def gold_columns(codes: Codes) -> dict[str, Any]:
    """Per coder, the gold questions answered, and the share right or the mean error."""
    if codes.gold is None:
        return {}
    right = codes.gold[codes.item]
    asked = codes.by_coder(~np.isnan(right))
    if codes.scale.measured:
        name, scores = "gold_error", np.nan_to_num(abs(codes.values - right))
    else:
        name, scores = "gold_accuracy", (codes.label == right).astype(float)
    return {"gold_codes": asked.astype(int), name: ratio(codes.by_coder(scores), asked)}


def coder_table(codes: Codes) -> pl.DataFrame:
    """The coders, those whose absence would raise alpha most coming first."""
    level = codes.scale.level
    without = alpha_without_each_coder(codes, level)
    columns: dict[str, Any] = {"coder": codes.coders, "codes": codes.by_coder(None).astype(int)}
    sizes, compared = codes.per_item[codes.item], codes.by_coder(codes.paired)
    others = np.maximum(sizes - 1, 1)
    if codes.scale.measured:
        above = (codes.values * sizes - codes.by_item(codes.values)[codes.item]) / others
        columns["above_others"] = ratio(codes.by_coder(above), compared)
    else:
        matched = (codes.counts[codes.item, codes.label] - 1) / others
        columns["agreement"] = ratio(codes.by_coder(matched), compared)
    if len(codes.coders) > 2:
        columns |= {"alpha_without": without, "change": without - alpha(codes, level)}
    table = pl.DataFrame(columns | gold_columns(codes)).fill_nan(None)
    if "change" not in columns:
        return table
    return table.sort(
        pl.col("change").round(12), descending=True, nulls_last=True, maintain_order=True
    )


def disputed_table(codes: Codes) -> pl.DataFrame:
    """The items whose codes are furthest apart. Guessing gives a disagreement of 1."""
    distance = Distance(codes, codes.scale.level)
    per_code = item_disagreement(codes, distance) / np.maximum(codes.per_item, 1)
    mean = per_code @ codes.per_item / distance.totals.sum()
    scaled = np.round(per_code * ratio(1 - alpha(codes, codes.scale.level), mean), 9)
    # Two coders who differ say less about an item than ten who split.
    evidence = np.nan_to_num(scaled) * (1 - 1 / np.maximum(codes.per_item, 1))
    worst = np.argsort(-evidence, kind="stable")[: min(_MOST_DISPUTED, (evidence > 0).sum())]
    tallies = []
    for item in worst:
        row = codes.counts[[item]]
        commonest = np.argsort(-row.data, kind="stable")[:8]
        parts = [f"{codes.scale.names[row.indices[at]]} ×{row.data[at]:.0f}" for at in commonest]
        tallies.append(", ".join(parts) + (", …" if row.nnz > len(parts) else ""))
    table = pl.DataFrame(
        {
            "item": [codes.items[item] for item in worst],
            "disagreement": scaled[worst],
            "codes": tallies,
        },
        {"item": pl.String, "disagreement": pl.Float64, "codes": pl.String},
    )
    if text := codes.table.others.match("text"):
        with muted():
            texts = item_columns(codes, [text])
        table = table.with_columns(as_text(column).gather(worst).alias("text") for column in texts)
    return table


@dataclass(frozen=True)
class HeavilyCodedItems:
    """Items coded far more often than the rest, as a platform's test questions are."""

    items: int
    usual_codes: int
    share_of_codes: float
    alpha_without: float
    remedy: str
    """The option that leaves them out."""


def heavy_items(codes: Codes) -> HeavilyCodedItems | None:
    usual = int(np.median(codes.per_item[codes.per_item > 1]))
    heavy = codes.per_item > _HEAVY_FACTOR * usual
    if not heavy.any():
        return None
    remedy = worded(f"<<max_codes={_HEAVY_FACTOR * usual}>>")
    heavy_rows = np.append(heavy, False)[codes.row_item]
    for column in codes.table.others.frame:
        # A yes-or-no column that marks nearly the same items also finds those coded less often.
        cells = as_text(column)
        marked = cells.str.to_lowercase().is_in(["true", "yes", "1"]).fill_null(False).to_numpy()
        if (
            cells.n_unique() == 2
            and (marked & heavy_rows).sum() > 0.8 * (marked | heavy_rows).sum()
        ):
            heavy = np.isin(np.arange(len(heavy)), codes.row_item[marked])
            remedy = worded(f"<<exclude={column.name}>>")
            break
    dropped = heavy[codes.item]
    rest = alpha(codes.only(~dropped), codes.scale.level)
    return HeavilyCodedItems(int(heavy.sum()), usual, float(dropped.mean()), rest, remedy)
