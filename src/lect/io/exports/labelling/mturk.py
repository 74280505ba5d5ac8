"""Mechanical Turk's batch results, whose rows end before the header's Approve and Reject."""

from collections.abc import Sequence

from lect.io.exports.base import Header, Row, first_keys
from lect.io.roles import PARADATA
from lect.io.table import Variable, name_key, unique_names


def header(rows: Sequence[Row]) -> Header | None:
    if not {"hitid", "assignmentid", "workerid"} <= set(first_keys(rows[0])):
        return None
    names = unique_names(rows[0])
    keys = [name_key(cell or "") for cell in rows[0]]
    if "reject" not in keys and not any(key.startswith("answer.") for key in keys):
        return None
    last = max(at for at, key in enumerate(keys) if key not in ("approve", "reject", ""))
    own = names[: next((at for at, name in enumerate(names) if "." in name), 0)]
    variables = dict.fromkeys(own, Variable(role=PARADATA))
    return Header(names, 1, "MTurk", variables, optional=len(names) - 1 - last)
