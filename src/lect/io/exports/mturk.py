"""Mechanical Turk's batch results, whose rows end before the header's Approve and Reject."""

from collections.abc import Sequence

from lect.io.exports.base import Header, Row, first_keys
from lect.io.roles import PARADATA
from lect.io.table import Variable, unique_names


def header(rows: Sequence[Row]) -> Header | None:
    if not {"hitid", "assignmentid", "workerid"} <= set(first_keys(rows[0])):
        return None
    names = unique_names(rows[0])
    if "Reject" not in names and not any(name.startswith("Answer.") for name in names):
        return None
    last = max(at for at, name in enumerate(names) if name not in ("Approve", "Reject"))
    own = names[: next((at for at, name in enumerate(names) if "." in name), 0)]
    variables = dict.fromkeys(own, Variable(role=PARADATA))
    return Header(names, 1, "MTurk", variables, optional=len(names) - 1 - last)
