"""Label Studio's JSON: a record per task, with its data and each annotator's results."""

from collections.abc import Iterator
from typing import Any

from lect.io.exports.base import Record, RecordExport
from lect.io.table import Variable

_ANNOTATIONS = ("annotations", "completions")


def recognise(record: Record) -> RecordExport | None:
    annotations = _annotations(record)
    if not isinstance(record.get("data"), dict) or not annotations:
        return None
    if not all(isinstance(entry, dict) and "result" in entry for entry in annotations):
        return None
    questions = {str(result.get("from_name")) for a in annotations for result in a["result"] or ()}
    aliases = ("label",) if len(questions) == 1 else ()
    variables = dict.fromkeys(questions, Variable(aliases=aliases, literal=True))
    return RecordExport("Label Studio", _rows, None, variables, tuple(questions))


def _annotations(task: Record) -> list[Any]:
    return next((task[key] for key in _ANNOTATIONS if isinstance(task.get(key), list)), [])


def _rows(task: Record) -> Iterator[Record]:
    """A row per annotation, or one with no label for a task that has none."""
    for annotation in _annotations(task) or [{}]:
        answers: Record = {}
        for result in () if annotation.get("was_cancelled") else annotation.get("result") or ():
            if "from_name" in result:
                answers.setdefault(result["from_name"], []).extend(_answers(result))
        coder = annotation.get("completed_by")
        own = {
            "item": task.get("id"),
            "coder": coder.get("email") or coder.get("id") if isinstance(coder, dict) else coder,
            **answers,
            "coded_at": annotation.get("created_at"),
        }
        # Data that was imported with labels must not pass for an annotator's.
        taken = {*own, "label"}
        yield own | {f"data_{k}" if k in taken else k: v for k, v in task["data"].items()}


def _answers(result: Record) -> list[Any]:
    value = result.get("value", {})
    if "start" in value:
        return [value]
    if "taxonomy" in value:
        return [" > ".join(path) for path in value["taxonomy"]]
    for kind in ("choices", "rating", "number", "text"):
        if kind in value:
            return value[kind] if isinstance(value[kind], list) else [str(value[kind])]
    return [value]
