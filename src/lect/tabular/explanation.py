"""The result that shows the evidence for one cell."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from lect.core.results import Result, format_cell
from lect.io.columns.cells import as_text

_PRINTED_COLUMNS = 8


@dataclass(frozen=True, repr=False)
class CellExplanation(Result):
    """One cell's prediction and the donors behind it. Values are numbers or text."""

    column: str
    predicted: Any
    """None where no donor lies within the radius."""
    average: Any
    """What the donors say before any correction."""
    interval: tuple[Any, Any] | None
    """The 90% interval of a number."""
    probabilities: dict[str, float]
    """Of a category's classes, the likeliest first."""
    remark: str | None
    """Why there is no prediction, or that it is a fallback or a tie."""
    weights: dict[str, float]
    """Each column's share in the distance, the largest first."""
    corrections: dict[str, float]
    """For a number, how far each column moved it from the average, along the table's trend."""
    donors: pl.DataFrame
    """The nearest: their row in the training table (from 1), weight, distance and cells."""
    donor_count: int

    def main_table(self) -> pl.DataFrame:
        return self.donors

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "donors": self.donors.to_dicts()}

    def summary(self) -> list[str]:
        if self.predicted is None:
            return [f"{self.column}: no prediction; {self.remark}."]
        lines = [f"{self.column}: {format_cell(self.predicted)}"]
        if self.interval is not None:
            ends = (
                float(end) if isinstance(self.predicted, float) else end for end in self.interval
            )
            lines[0] += f" (90% interval {' to '.join(map(format_cell, ends))})"
        if self.probabilities:
            lines.append(f"Probabilities: {_shares(self.probabilities)}.")
        if self.remark:
            lines.append(f"{self.remark[0].upper()}{self.remark[1:]}.")
        if self.donor_count:
            said = f"Its {self.donor_count:,} donors say {format_cell(self.average)}"
            if format_cell(self.average) != format_cell(self.predicted):
                said += ", before allowing for how they differ from this row"
            lines += [f"{said}.", f"Rows were compared by {_shares(self.weights)}."]
        if self.corrections:
            lines.append(f"The allowances: {self._allowances()}.")
        return lines

    def _allowances(self) -> str:
        """The largest by column and, for numbers, the rest of the way to the prediction."""
        moves = list(self.corrections.items())[:4]
        if not isinstance(self.predicted, str):
            rest = self.predicted - self.average - sum(by for _, by in moves)
            moves.append(("all else", float(rest)))
        least = 0.01 * max(abs(by) for _, by in moves)
        shown = [(name, by) for name, by in moves if abs(by) >= least]
        return ", ".join(f"{name} {'+' * (by > 0)}{format_cell(by)}" for name, by in shown)

    def tables(self) -> dict[str, pl.DataFrame]:
        shown = self.donors[:, :_PRINTED_COLUMNS]
        return {"Nearest donors": shown.with_columns(map(as_text, shown[:, 3:]))}


def _shares(shares: dict[str, float]) -> str:
    return ", ".join(
        f"{name} {share:.0%}" for name, share in list(shares.items())[:6] if share >= 0.005
    )
