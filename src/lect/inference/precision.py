"""How many labels a wanted precision would take."""

import math

from lect.core.errors import LectError


def check_margin(margin: float | None) -> None:
    if margin is not None and not 0 < margin < math.inf:
        raise LectError("<<margin>> is half of the wanted interval's width, such as 0.02.")


def labels_for(margin: float, wanted: float, share: float, labelled: int, rows: int) -> int | None:
    """None if labelling every row wouldn't do. `share` of the variance goes with 1/n - 1/rows.

    >>> labels_for(0.04, 0.02, 1, 500, 1_000_000)
    1998
    """
    if not margin > wanted:
        return labelled
    left = (wanted / margin) ** 2 - (1 - share)
    if left <= 0 or labelled >= rows:
        return None
    return math.ceil(1 / (left / share * (1 / labelled - 1 / rows) + 1 / rows))


def more_labels(goal: str, labels: int | None, labelled: int) -> str:
    if labels is None:
        return f"A margin of {goal} would take more texts, not only more labels."
    if labels <= labelled:
        return f"These labels are enough for a margin of {goal}."
    return (
        f"A margin of {goal} would take about {float(f'{labels - labelled:.2g}'):,.0f} more labels."
    )
