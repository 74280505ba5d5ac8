"""Qualtrics: a row of ids, a row of wordings and, in newer CSV files, a row of import ids."""

import re
from collections.abc import Sequence
from functools import partial

import polars as pl

from lect.io.columns.cells import as_text
from lect.io.exports.base import Header, Row, first_keys
from lect.io.roles import PARADATA
from lect.io.table import Table, Variable, name_key, unique_names

_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_OWN_COLUMNS = re.compile(
    r"(start|end|recorded)date|status|ipaddress|progress|duration\(?inseconds\)?|finished"
    r"|response(id|set)|recipient\w+|external(data)?reference|location(latitude|longitude|accuracy)"
    r"|distributionchannel|userlanguage|v([1-9]|10)"
)
# Status is a word, or the sum of 1 for a preview, 2 for a test, 4 if imported, 8 for spam and 16
# if offline.
_NO_RESPONSE = r"(?i)preview|vorschau|aperçu|vista previa|test|spam|^(?:1|2|8|9|10|12|17)$"


def header(rows: Sequence[Row]) -> Header | None:
    if len(rows) < 2 or len(rows[0]) != len(rows[1]):
        return None
    ids, wordings = first_keys(rows[0]), first_keys(rows[1])
    has_imports = len(rows) > 2 and any(_IMPORT_ID.match(cell or "") for cell in rows[2][:30])
    is_legacy = ("v1", "responseid") in zip(ids, wordings, strict=True)
    is_repeated = len({"startdate", "enddate", "responseid"} & set(ids) & set(wordings)) > 1
    # In Excel the wordings may be in another language, but they are still no dates.
    is_worded = ids[:3] == ["startdate", "enddate", "status"] and wordings[0].isalpha()
    if not (has_imports or is_legacy or is_repeated or is_worded):
        return None
    names = unique_names(rows[0])
    variables = {
        name: Variable(
            (wording or "").strip(),
            role=PARADATA if _is_own(name, is_legacy) else None,
        )
        for name, wording in zip(names, rows[1], strict=True)
    }
    marks = [
        name
        for name, key in zip(names, wordings if is_legacy else ids, strict=False)
        if key in ("status", "distributionchannel")
    ]
    return Header(
        names, 2 + has_imports, "Qualtrics", variables, no_responses=partial(_no_responses, marks)
    )


def spss_header(names: list[str]) -> Header | None:
    """Its SPSS files have the wordings as variable labels, and no further rows."""
    if first_keys(names)[:3] != ["startdate", "enddate", "status"]:
        return None
    variables = {name: Variable(role=PARADATA) for name in names if _is_own(name, False)}
    marks = [name for name in names if name in ("Status", "DistributionChannel")]
    return Header(names, 1, "Qualtrics", variables, no_responses=partial(_no_responses, marks))


def _is_own(name: str, is_legacy: bool) -> bool:
    key = name_key(name)
    return bool(_OWN_COLUMNS.fullmatch(key)) and (is_legacy or not key.startswith("v"))


def _no_responses(marks: list[str], table: Table) -> pl.Series:
    rows = pl.repeat(False, len(table), eager=True)
    for name in marks:
        rows |= as_text(table.frame[name]).str.contains(_NO_RESPONSE).fill_null(False)
    return rows
