"""doccano's JSON for text classification: each text has a list of labels, empty if it has none."""

from lect.io.exports.base import Record, RecordExport
from lect.io.table import Variable

_LABELS = ("label", "labels", "cats")


def recognise(record: Record) -> RecordExport | None:
    text = next((key for key in ("text", "data") if isinstance(record.get(key), str)), None)
    if text is None or not any(isinstance(record.get(key), list) for key in _LABELS):
        return None
    variables = dict.fromkeys(_LABELS, Variable(aliases=("label",), literal=True))
    return RecordExport("doccano", None, text, variables, _LABELS)
