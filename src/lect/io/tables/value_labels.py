"""Coded variables of SPSS, Stata, SAS and R: their labels, missing values and measurement level."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any

import polars as pl

from lect.core.errors import listed
from lect.core.messages import note
from lect.io.columns.cells import as_series, as_text, fold
from lect.io.options import Conventions, ReadOptions
from lect.io.table import Origin, Table, Variable, unique_names

_NON_RESPONSE = re.compile(
    r"\W*(?:-?\d+\W+)?(?:refus(?!e (?!to))|declined|prefer not"
    r"|(?:do|did) ?n[o']?t (?:know|answer)"
    r"|can'?t (?:choose|say)|not (?:applicable|asked|answered|ascertained|available|stated|in univ)"
    r"|no (?:answer|response|reply|data)|(?:item )?non-?response|inapplicable|missing"
    r"|(?:valid |legitimate )?skip(?:ped)?\b"
    r"|(?:dk|na|n/a|nr|rf|iap|niu|ns/nc|nsp|k\.? ?a)(?:\W*$|\s?[/,]|\W+(?:spont|vol|don|no|ref))"
    r"|wei(?:ß|ss) nicht|keine angabe|verweigert|trifft nicht zu|ne sait pas|no sabe|no contesta)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CodedVariable:
    """A column as its package stores it."""

    cells: pl.Series
    wording: str = ""
    labels: Mapping[Any, str] = field(default_factory=dict)
    level: str | None = None
    missing_ranges: Sequence[tuple[Any, Any]] = ()
    tags: pl.Series | None = None
    """The letters of Stata's and SAS's special missing values, whose cells are null."""
    print_format: str | None = None
    is_factor: bool = False
    """An R factor's codes only number its levels, so none is set apart."""


def labelled_table(
    columns: Sequence[CodedVariable], source: str, details: Mapping[str, Any], options: ReadOptions
) -> Table:
    """Codes become their labels where all have one, and missing values become null."""
    cells, variables, missing, inferred = [], {}, [], set()
    for name, column in zip(unique_names(c.cells.name for c in columns), columns, strict=True):
        values = _without_empty_texts(as_series(column.cells, name))
        if values.dtype == pl.Null:
            is_text = any(isinstance(low, str) for low, _ in column.missing_ranges)
            values = values.cast(pl.String if is_text else pl.Float64)
        labels = {_plain(code): text for code, text in column.labels.items()}
        variable = Variable(
            column.wording,
            level=column.level,
            value_labels=labels,
            print_format=column.print_format,
            missing_ranges=tuple(column.missing_ranges),
        )
        undeclared = [] if column.is_factor else _non_responses(values, labels, options.keep)
        inferred |= {labels[code] for code in undeclared if not variable.is_missing(code)}
        codes = None
        if ranges := [*column.missing_ranges, *zip(undeclared, undeclared, strict=True)]:
            within = (((values >= low) & (values <= high)).fill_null(False) for low, high in ranges)
            is_missing = reduce(or_, within)
            codes = as_text(values).set(~is_missing, None)
            values = values.zip_with(~is_missing, values.clear(len(values)))
        if column.tags is not None:
            codes = column.tags if codes is None else codes.fill_null(column.tags)
        if codes is not None:
            missing.append(codes.alias(name))
        values, variables[name] = _with_labels(values, variable, undeclared)
        cells.append(values)
    if inferred:
        note(
            f"In {source}, the codes for {listed(sorted(inferred))} are read as missing. To use "
            "one as a value, name its label with <<keep_value>>."
        )
    origin = Origin(missing_codes=pl.DataFrame(missing)) if missing else None
    return Table(
        pl.DataFrame(cells), source, details, variables, None, Conventions.of(options), origin
    )


def _plain(code: Any) -> Any:
    return int(code) if isinstance(code, float) and code.is_integer() else code


def _without_empty_texts(values: pl.Series) -> pl.Series:
    """These packages have no empty text but the missing one."""
    return values.replace("", None) if values.dtype == pl.String else values


def _non_responses(values: pl.Series, labels: Mapping[Any, str], keep: Sequence[str]) -> list[Any]:
    """The labelled codes that are no answers: negative among quantities, or apart and so called."""
    if not labels or not values.dtype.is_numeric():
        return []
    kept = {text.casefold() for text in keep}
    coded = {code: text for code, text in labels.items() if not isinstance(code, str)}
    named = {code for code, text in coded.items() if _NON_RESPONSE.match(text.replace("’", "'"))}
    present = set(values.drop_nulls().unique())
    unlabelled = present - set(coded)
    if unlabelled and min(unlabelled) >= 0:
        named |= {code for code in coded if code < 0 and -code not in coded}
    answers = (present | set(coded)) - named
    # "Don't know" right after yes and no is a third answer.
    following = max(answers) + 1 if answers and not unlabelled else None
    if not answers or min(answers) < 0 <= max(named, default=-1) < max(answers):
        return []
    found = (code for code in named if code != following or "refus" in coded[code].lower())
    return [code for code in sorted(found) if not {coded[code].casefold(), str(code)} & kept]


def _with_labels(
    values: pl.Series, variable: Variable, non_responses: Sequence[Any]
) -> tuple[pl.Series, Variable]:
    """A number with a label or two, such as 0 = "left" and 10 = "right", stays a number."""
    is_text = values.dtype == pl.String
    if not variable.value_labels or not (is_text or values.dtype.is_numeric()):
        return values, variable
    labels = {
        code: text.strip()
        for code, text in sorted(variable.value_labels.items(), key=lambda pair: str(pair[0]))
        if isinstance(code, str) == is_text
        and code not in non_responses
        and not variable.is_missing(code)
    }
    present = set(map(_plain, values.drop_nulls().unique()))
    if not labels or not present <= set(labels):
        return values, variable
    keys = fold(pl.Series(list(labels.values()), dtype=pl.String))
    uses = Counter(keys)
    names = {
        code: text
        if key and uses[key] == 1
        else f"{text} ({code})"
        if any(map(str.isalnum, text))
        else str(code)
        for (code, text), key in zip(labels.items(), keys, strict=True)
    }
    codes = dict(
        zip(unique_names(names[code] for code in sorted(names)), sorted(names), strict=True)
    )
    old = pl.Series(list(codes.values()), strict=False).cast(values.dtype, strict=False)
    texts = values.replace_strict(old, list(codes), default=None, return_dtype=pl.String)
    level = variable.level or "nominal"
    return texts, replace(variable, level=level, categories=tuple(codes), codes=codes, literal=True)
