"""A project's results: a folder each, with a record of what made it."""

import re
import shlex
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from lect.workflows.project.calls import Call
from lect.workflows.project.folder import CACHE, RESULTS, Project, read_json, write_json
from lect.workflows.project.steps import STEPS

RECORD = "result.json"
_PREVIOUS = f"{CACHE}/previous"


@dataclass(frozen=True)
class Record:
    call: Call
    stamps: Mapping[str, str | None]
    """Of its inputs, when it began."""
    finished: float
    shown: Mapping[str, Any]
    """Its summary, tables and notes."""
    figures: Mapping[str, Any]
    """What the command prints as JSON."""


def records(project: Project) -> dict[str, Record]:
    """By key, in an order in which they can be made."""
    saved = filter(None, map(read_json, project.path(RESULTS).glob(f"*/{RECORD}")))
    found = [Record(**record | {"call": Call(**record["call"])}) for record in saved]
    found.sort(key=lambda record: (list(STEPS).index(record.call.name), record.finished))
    return {record.call.key: record for record in found}


def plots(project: Project, call: Call) -> list[tuple[str, str]]:
    """The file and caption of each of a result's figures."""
    folder = call.outputs.get("figures")
    try:
        captions = project.path(f"{folder}/captions.md").read_text("utf-8")
    except OSError:
        return []
    found = re.findall(r"(?m)^- (\S+): (.*)", captions)
    return [(f"{folder}/{name}", re.sub(r"\\(.)", r"\1", text)) for name, text in found]


def produce(project: Project, call: Call, execute: Callable[[Mapping[str, Any]], Any]) -> None:
    """Make a result. Until it is whole, the one before it is kept."""
    folder, previous = project.path(call.folder), project.path(f"{_PREVIOUS}/{call.key}")
    stamps = {name: project.stamp(name) for name in call.inputs}
    if (folder / RECORD).exists():
        previous.parent.mkdir(parents=True, exist_ok=True)
        folder.rename(previous)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        answer = execute({"arguments": call.arguments})
        write_json(folder / RECORD, asdict(Record(call, stamps, time.time(), **answer)))
    finally:
        settle(project, call.key)


def settle(project: Project, key: str) -> None:
    """Keep a result's new version if it was finished, and else go back to the one before."""
    name, previous = f"{RESULTS}/{key}", f"{_PREVIOUS}/{key}"
    if not project.path(f"{name}/{RECORD}").exists():
        project.remove(name)
        if project.path(previous).exists():
            project.path(previous).rename(project.path(name))
    project.remove(previous)


def recover(project: Project) -> None:
    """After a kill."""
    for path in list(project.path(_PREVIOUS).glob("*")):
        settle(project, path.name)


def shell_script(found: Iterable[Record]) -> str:
    lines = ["#!/bin/sh", "# Makes this project's results again. Run it in its folder.", "set -e"]
    for record in found:
        lines += ["", shlex.join(["mkdir", "-p", record.call.folder]), record.call.command]
    return "\n".join(lines) + "\n"


def python_script(found: Iterable[Record]) -> str:
    lines = ['"""Makes this project\'s results again. Run it in its folder."""']
    lines += ["", "import os", "", "import lect"]
    for record in found:
        lines += ["", f"os.makedirs({record.call.folder!r}, exist_ok=True)", record.call.python]
    return "\n".join(lines) + "\n"
