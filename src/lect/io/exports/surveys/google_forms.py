"""Google Forms: a first column with the time of submission, then a column per question."""

import re
from collections.abc import Sequence

from lect.io.exports.base import Header, Row, first_keys
from lect.io.roles import PARADATA
from lect.io.table import Variable, unique_names

_TIMESTAMP = ("timestamp", "zeitstempel", "horodateur", "marcatemporal", "tijdstempel")
# The form's own download. One from its sheet has the locale's dates, and is any table.
_SUBMITTED = re.compile(r"\d{4}/\d\d/\d\d \d\d?:\d\d:\d\d.* [A-Z]{3,4}(?:[+-][\d:]+)?")


def header(rows: Sequence[Row]) -> Header | None:
    if len(rows) < 2 or not rows[0] or first_keys(rows[0][:1])[0] not in _TIMESTAMP:
        return None
    if not rows[1] or not _SUBMITTED.fullmatch(rows[1][0] or ""):
        return None
    names = unique_names(rows[0])
    return Header(names, 1, "Google Forms", {names[0]: Variable(role=PARADATA)})
