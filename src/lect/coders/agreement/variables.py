"""Agreement on every variable of a codebook, in one table."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from lect.coders.agreement.interpretation import RELIABLE, TENTATIVE
from lect.coders.agreement.result import Agreement
from lect.coders.codes import read_all_codes
from lect.core.errors import counted, listed
from lect.core.parameters import worded
from lect.core.results import Result, follows_input
from lect.stats.evaluation import CHANCE


@follows_input
def coder_agreement(
    data: Any,
    item: str | None = None,
    coder: str | None = None,
    label: str | None = None,
    **settings: Any,
) -> Any:
    """Measure how far coders agree, with 95% intervals, and find where they don't.

    Args:
        data: A file or frame with a row per code or a column per coder, or a list of files
            with one coder each.
        item: The column that says what was coded. `item`, `coder` and `label` are found
            without being named if they have those names.
        coder: The column that says who coded it.
        label: The column of codes.

    Keyword Args:
        coders: The coders' columns of a wide table. `*` matches any characters.
        variables: Several variables: their columns or, in a wide table, the part of the columns'
            names that isn't the coder's. A round's or a `codebook`'s are taken by default.
        codebook: A codebook, which gives the variables and their kinds.
        multilabel: Whether a code is a set of labels. By default it is where that is plain.
        level: 'nominal', 'ordinal', 'interval' or 'ratio'. By default it is assumed from the
            labels, and the result says why.
        order: The labels from lowest to highest.
        missing: The labels that stand for no code, beside a blank.
        gold: Right answers: a column, a table of item and gold, or a mapping.
        exclude: Rows to leave out, each rule as 'COLUMN=VALUE' or a yes-or-no 'COLUMN'.
        max_codes: Leave out items with more codes than this, such as test questions.
        repeats: Which code counts where a coder coded an item again: 'commonest', 'first' or
            'last'.
        seed: The seed of the bootstrap and of any choice by lot.
        options: `ReadOptions` for files.

    Returns:
        Krippendorff's alpha and other coefficients, with tables by label, coder and item. For
        several variables, a table of them all, with each one's result by its name.

    Example:
        >>> codes = {"ann": ["yes", "yes", "no", "no"], "bo": ["yes", "yes", "no", "yes"]}
        >>> coder_agreement(codes, coders=["ann", "bo"])["cohen_kappa"].value
        0.5
    """
    found = {
        name: Agreement(codes)
        for name, codes in read_all_codes(data, item, coder, label, **settings).items()
    }
    for result in found.values():
        result.to_dict()  # computes every figure now, so that printing computes nothing
    is_one = len(found) == 1 and not settings.get("variables")
    return next(iter(found.values())) if is_one else Agreements(found)


@dataclass(frozen=True, repr=False)
class Agreements(Result):
    """Agreement on several variables. `result["tone"]` is that on one."""

    variables: dict[str, Agreement]

    def __getitem__(self, name: str) -> Agreement:
        return self.variables[name]

    def main_table(self) -> pl.DataFrame:
        rows = []
        for name, found in self.variables.items():
            alpha, percent = found.alpha, found["percent_agreement"]
            rows.append(
                {"variable": name, "level": found.level}
                | {"items_coded_twice": int((found.codes.per_item > 1).sum())}
                | {"alpha": alpha and alpha.value, "low": alpha and alpha.low}
                | {"high": alpha and alpha.high, "percent_agreement": percent and percent.value}
            )
        return pl.DataFrame(
            rows, schema_overrides=dict.fromkeys(("alpha", "low", "high"), pl.Float64)
        )

    def to_dict(self) -> dict[str, Any]:
        return {"variables": {name: found.to_dict() for name, found in self.variables.items()}}

    def summary(self) -> list[str]:
        alphas = {name: found.alpha for name, found in self.variables.items() if found.alpha}
        lines = [
            f"Krippendorff's alpha for {counted(len(self.variables), 'variable')}, with 95% "
            "intervals."
        ]
        if chance := [name for name, alpha in alphas.items() if alpha.low <= 0]:
            opening = f"{CHANCE} " * (len(chance) == len(alphas))
            lines.insert(
                0, f"{opening}On {listed(chance)}, agreement may be no better than chance."
            )
        for low, high, verdict in (
            (RELIABLE, 2, f"Reliable ({RELIABLE} or more)"),
            (TENTATIVE, RELIABLE, "Enough for tentative conclusions"),
            (-2, TENTATIVE, f"Below the usual {TENTATIVE}"),
        ):
            if names := [name for name, alpha in alphas.items() if low <= alpha.value < high]:
                lines.append(f"{verdict}: {listed(names, 100)}.")
        if undefined := [name for name in self.variables if name not in alphas]:
            lines.append(f"Alpha is undefined for {listed(undefined)}, where one label was used.")
        return [*lines, worded("<<report>> has each variable in full.")]

    def tables(self) -> dict[str, pl.DataFrame]:
        codes = {
            f"Codes of {name}": found.by_category
            for name, found in self.variables.items()
            if found.codes.scale.sets is not None
        }
        return {"": self.main_table(), **codes}
