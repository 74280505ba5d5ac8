"""Which columns of a wide table are plainly coders, when the user names none."""

import re

import polars as pl

from lect.core.errors import LectError, listed
from lect.io import Table
from lect.io.columns.cells import as_text, fold
from lect.io.columns.label_sets import YES_NO
from lect.io.roles import PARADATA, REMARKS, column_role, usual_column

_CODER = re.compile(
    r".*(coder|rater|annotat|judge|worker|reviewer|observer|reader|assessor|examiner|expert|"
    r"label+er|[ck]odier|codeur).*|(c|r|j|ra|obs)[\W_]?\d+"
)
_DERIVED = re.compile(
    r"(^|[\W_])((dis)?agree\w*|(mis)?match\w*|same|diff\w*|final\w*|gold|truth|correct|consensus|"
    r"majority|merged|adjudicat\w+|resolved|reconciled|master|total|sum|mean|average|avg|mode)"
    r"($|[\W_])"
)
_NUMBERED = re.compile(r"column_\d+")
_SHARED_VOCABULARY = 0.8
_PROSE_CHARS = 30
_LONGEST_INITIALS = 3


def is_coder_name(name: str) -> bool:
    return bool(_CODER.fullmatch(name.casefold()))


def candidate_columns(table: Table, item: str | None) -> dict[str, pl.Series]:
    """The cells of every column that could hold codes."""
    cells = {
        column.name: fold(as_text(column)).replace("", None)
        for column in table.frame
        if column.name not in (item, usual_column(table, "text"))
        and not _DERIVED.search(column.name.casefold())
        and column_role(column, table.variable(column.name)) not in (REMARKS, PARADATA)
    }
    return {name: column for name, column in cells.items() if column.count()}


def are_counts(cells: dict[str, pl.Series]) -> bool:
    """Whether columns count the coders who chose each label, as in Fleiss's table."""
    if len(cells) < 2 or any(is_coder_name(name) for name in cells):
        return False
    counts = pl.DataFrame(cells).fill_null("0").cast(pl.UInt16, strict=False)
    if counts.height < 3 or any(column.has_nulls() for column in counts):
        return False
    totals = counts.sum_horizontal()
    usual = totals.mode().max()
    varies = all(column.n_unique() > 1 for column in counts)
    return varies and usual not in (0, 1) and (totals == usual).sum() >= 0.9 * len(totals)


def coder_columns(table: Table, item: str | None, cells: dict[str, pl.Series]) -> list[str]:
    """The columns that share their labels, if their names or labels show that they are people."""
    # Coders may join the same labels in another order.
    parts = (
        pl.all().drop_nulls().str.extract_all(r"[^|;#]+").list.eval(pl.element().str.strip_chars())
    )
    given = {
        name: column.to_frame("cells")
        .select(parts.list.sort().list.join("|"))
        .to_series()
        .replace(YES_NO)
        for name, column in cells.items()
    }
    users = pl.concat([pl.Series(dtype=pl.String), *(c.unique() for c in given.values())])
    shared = users.filter(users.is_duplicated()).unique()
    named = [name for name in given if is_coder_name(name)]
    alike = [
        name
        for name, column in given.items()
        if column.is_in(shared.implode()).sum() >= _SHARED_VOCABULARY * len(column) or name in named
    ]
    unexplained = [
        name
        for name, column in given.items()
        if len(named) < 2
        and name not in alike
        and column.is_duplicated().any()
        and column.str.len_chars().sum() < _PROSE_CHARS * len(column)
    ]
    alike = [name for name in alike if not _marks_agreement(name, alike, cells)]
    if len(alike) < 2 or unexplained or (item and table.frame[item].is_duplicated().any()):
        raise LectError(
            f"Can't tell which of {listed(table.frame.columns)} in {table.source} hold codes. "
            "For a row per code, give <<item>>, <<coder>> and <<label>>. For a column per coder, "
            "give <<coders=a,b,c>>. Agreement needs at least two coders."
        )
    if not _are_people([name.casefold() for name in alike], shared):
        raise LectError(
            f"{listed(alike)} in {table.source} could be coders, or different variables. Name the "
            f"coders of one variable, as in <<coders={','.join(alike[:2])}>>, or the variables "
            "with <<variables>>. If each coder has a file, give every file."
        )
    return alike


def _marks_agreement(name: str, alike: list[str], cells: dict[str, pl.Series]) -> bool:
    """Whether a column only says if the others match."""
    others = [cells[other] for other in alike if other != name]
    if len(others) < 2 or is_coder_name(name):
        return False
    matched = pl.DataFrame([other.eq_missing(others[0]).alias(other.name) for other in others])
    marks = matched.min_horizontal().cast(pl.Int8).cast(pl.String)
    return len(marks) >= 10 and marks.n_unique() == 2 and marks.equals(cells[name].replace(YES_NO))


def _are_people(names: list[str], labels: pl.Series) -> bool:
    if any(map(_CODER.fullmatch, names)):
        # Names such as tone_coder1 and frame_coder1 differ in two places.
        parts = [re.findall(r"[^\W\d_]+|\d+", name) for name in names]
        places = sum(len(set(part)) > 1 for part in zip(*parts, strict=False))
        is_grid = places > 1 and all(
            len(set(part)) < len(parts) for part in zip(*parts, strict=False)
        )
        return all(map(_CODER.fullmatch, names)) and not is_grid
    if all(map(_NUMBERED.fullmatch, names)):
        return True
    if any(character.isdigit() for character in "".join(names)):
        return False
    # Variables often share numbers, or yes and no, but seldom other words.
    are_words = labels.str.contains(r"\p{L}").sum() >= 2
    return are_words or all(len(name) <= _LONGEST_INITIALS for name in names)
