"""SurveyMonkey: a row of questions, each spanning its columns, above a row of their options."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import polars as pl

from lect.io.columns.cells import as_text
from lect.io.exports.base import Header, Row, first_keys
from lect.io.roles import PARADATA
from lect.io.table import Table, Variable, name_key, unique_names

_PLAIN_ANSWER = ("", "response", "open-ended response")
_OWN_COLUMNS = re.compile(
    r"(respondent|collector)id|(start|end)date|date(created|modified)|(ip|email)address"
    r"|(first|last)name|custom(data)?\d*"
)


def header(rows: Sequence[Row]) -> Header | None:
    if len(rows) < 2:
        return None
    has_id = ("respondentid", "") in zip(*map(first_keys, rows[:2]), strict=False)
    stock = [sum(map(row.count, ("Response", "Open-Ended Response"))) for row in rows[1:6]]
    if not has_id and (stock[0] < 2 or any(stock[1:])):
        return None
    questions, options = ([(cell or "").strip() for cell in row] for row in rows[:2])
    # A respondent with no id would have answers under named columns only, and no stock words.
    has_options = any(
        option and (not question or option.lower() in _PLAIN_ANSWER)
        for question, option in zip(questions, options, strict=False)
    )
    if len(options) != len(questions) or not has_options:
        return None
    starts = [0] * len(questions)
    for at in range(1, len(questions)):
        starts[at] = at if questions[at] or not options[at] else starts[at - 1]
    names = unique_names(
        questions[start]
        if option.lower() in _PLAIN_ANSWER and at == start
        else f"{questions[start]} - {option}"
        for at, (start, option) in enumerate(zip(starts, options, strict=True))
    )
    variables = {
        name: Variable(
            aliases=((option,) if option.lower() not in _PLAIN_ANSWER else ()),
            role=PARADATA if _OWN_COLUMNS.fullmatch(name_key(name)) else None,
        )
        for name, option in zip(names, options, strict=True)
    }
    answers = [row for row in rows[2:] if len(row) == len(names)]
    boxes: dict[str, dict[str, str]] = {}
    for start, span in groupby(range(len(names)), starts.__getitem__):
        columns = [at for at in span if not options[at].lower().startswith("other")]
        if _are_tick_boxes(columns, options, answers):
            question = unique_names([*names, *boxes, questions[start]])[-1]
            boxes[question] = {names[at]: options[at] for at in columns}
            variables[question] = Variable(categories=tuple(options[at] for at in columns))
    return Header(names, 2, "SurveyMonkey", variables, unpack=partial(_joined, boxes))


def _are_tick_boxes(columns: list[int], options: list[str], rows: Sequence[Row]) -> bool:
    """A ticked box holds its own wording, or its number."""
    seen = [{(row[at] or "").strip() for row in rows} - {""} for at in columns]
    by_wording = all(cells <= {options[at]} for at, cells in zip(columns, seen, strict=True))
    by_number = all(cells <= {str(number)} for number, cells in enumerate(seen, 1))
    has_blanks = any(not row[at] for row in rows for at in columns)
    return len(columns) > 1 and any(seen) and (by_wording or (by_number and has_blanks))


def _joined(boxes: dict[str, dict[str, str]], table: Table) -> Table:
    """Each question's boxes as one column, with | between the ticked options."""
    frame = table.frame
    for question, options in boxes.items():
        ticks = [
            as_text(frame[name]).replace(str(number), option)
            for number, (name, option) in enumerate(options.items(), 1)
        ]
        cells = pl.select(pl.concat_str(ticks, separator="|", ignore_nulls=True)).to_series()
        at = frame.get_column_index(ticks[0].name)
        frame = frame.drop(options).insert_column(at, cells.replace("", None).alias(question))
    return replace(table, frame=frame)
