"""Accuracy against order, sample size and model size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import chain
from typing import Any

import polars as pl
from xxhash import xxh3_64_intdigest

from lect.core.errors import LectError
from lect.core.estimator import DEFAULT_SEED
from lect.core.messages import progress
from lect.core.results import Result, follows_input
from lect.io import ReadOptions
from lect.nextword import evaluation
from lect.nextword.model import METHODS, SMALLEST_MB, NextWordModel
from lect.nextword.ngrams.sources import check_not_names, read_lines

ORDERS = (2, 3, 4, 5)
SAMPLES = (0.03, 0.1, 0.3, 1.0)
_SIZE_SHARES = (0.03, 0.1, 0.3)
_HELD_LINES, _HELD_CHARS, _HELD_SHARE = 5000, 150_000, 0.1
_VARIED = {"order": "order", "sample": "sample size", "max_size": "model size"}


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    frame: pl.DataFrame
    """A row per model, under the setting that is `varied`. The others have their defaults."""
    words: int

    def main_table(self) -> pl.DataFrame:
        return self.frame

    def to_dict(self) -> dict[str, Any]:
        return {"words": self.words, "models": self.frame}

    def summary(self) -> list[str]:
        return [f"Each model is scored on the same {self.words:,} words, kept from its training."]

    def tables(self) -> dict[str, pl.DataFrame]:
        return {
            f"By {varied}": self.frame.filter(varied=varied).drop("varied")
            for varied in _VARIED.values()
        }


@follows_input
def compare_next_word_models(
    texts: Any,
    test: Any = None,
    *,
    methods: Sequence[str] = METHODS,
    orders: Sequence[int] = ORDERS,
    samples: Sequence[float] = SAMPLES,
    sizes: Sequence[float] | None = None,
    text: str | None = None,
    options: ReadOptions | None = None,
    seed: int = DEFAULT_SEED,
) -> Comparison:
    """Train models that differ in one setting at a time, and score them on the same text.

    Args:
        texts: What `NextWordModel.fit` takes.
        test: The text to score on. By default, some lines are kept from `texts`.
        methods: The methods to compare.
        orders: The orders to try.
        samples: The shares of lines to try.
        sizes: The limits in megabytes to try. By default, fractions of the whole model's size.
        text: The column of a table that holds the texts.
        options: How to read files.
        seed: The seed of every random choice.

    Returns:
        Each model's size and top-3 accuracy.

    Example::

        print(lect.compare_next_word_models("blogs.txt", orders=[2, 3]))
    """
    check_not_names(texts)
    check_not_names(test)
    texts = list(texts) if isinstance(texts, Iterator) else texts
    varied: dict[str, Sequence[Any]] = {"order": orders, "sample": samples, "max_size": sizes or ()}
    for method in methods:
        for setting, values in varied.items():
            for value in values:
                NextWordModel(method, seed=seed).set_params(**{setting: value}).plan()

    def lines(source: Any) -> Iterator[str]:
        return chain.from_iterable(read_lines(source, text, options))

    held = _hold_out(lines(texts), seed) if test is None else list(lines(test))
    excluded, measured, rows = set(held if test is None else ()), {}, []

    def measure(method: str, **setting: Any) -> dict[str, Any]:
        model = NextWordModel(method, seed=seed).set_params(**setting)
        if (key := tuple(model.get_params().values())) not in measured:
            facts = model.fit(line for line in lines(texts) if line not in excluded).describe()
            scores = evaluation.type_lines(held, model.suggest, (), keystrokes=False)
            measured[key] = {
                **{name: getattr(model, name) for name in ("method", "order", "sample")},
                "tokens": facts.tokens,
                "model_mb": facts.model_mb,
                "words": scores.words,
                "top1": scores.top1.value,
                "top3": scores.top3.value,
                "low": scores.top3.low,
                "high": scores.top3.high,
            }
        return measured[key]

    steps = len(methods) * (len(orders) + len(samples) + len(sizes or (*_SIZE_SHARES, 1)))
    with progress("Training and scoring models", steps) as advance:
        for method in methods:
            if sizes is None:
                whole = measure(method)["model_mb"]
                smaller = {max(SMALLEST_MB, round(share * whole, 2)) for share in _SIZE_SHARES}
                varied["max_size"] = [*sorted(smaller), NextWordModel().max_size]
            for setting, values in varied.items():
                for value in values:
                    rows.append({"varied": _VARIED[setting], **measure(method, **{setting: value})})
                    advance()
    if not rows:
        raise LectError("There is nothing to compare. Name a method and some settings.")
    return Comparison(pl.DataFrame(rows).drop("words"), rows[0]["words"])


def _hold_out(lines: Iterator[str], seed: int) -> list[str]:
    """A tenth of the text at most, drawn by the lines' content."""
    total = 0

    def draw(line: str) -> int:
        nonlocal total
        total += len(line)
        return xxh3_64_intdigest(b"test" + line.encode(errors="replace"), seed)

    drawn = dict.fromkeys(nsmallest(_HELD_LINES, lines, key=draw))
    room = min(_HELD_CHARS, _HELD_SHARE * total)
    held = [line for line in drawn if (room := room - len(line)) >= 0]
    if not held:
        raise LectError("There is too little text to hold any out. Give it more, or name <<test>>.")
    return held
