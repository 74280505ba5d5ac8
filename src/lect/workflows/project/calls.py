"""A step with its options: as a command's arguments, as Python, and as the files that it uses."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from string import Formatter
from typing import Any

from lect.core.parameters import as_flag
from lect.io.paths import extension
from lect.workflows.project.folder import RESULTS, slug
from lect.workflows.project.steps import STEPS, WITH_CODES, Step

FILE_OPTIONS = (
    "model",
    "data",
    "labels",
    "codebook",
    "questions",
    "sites",
    "wording",
    "dictionary",
)
_KEPT_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".sav", ".dta")


def flags(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, bool):
            yield as_flag(name, str(value))
            continue
        for text in map(str, value if isinstance(value, list) else [value]):
            flag = "--" + name.replace("_", "-")
            yield from [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def keywords(values: Mapping[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in values.items())


def read_options(reading: Mapping[str, Any]) -> str:
    """The argument for how to read a file, if that isn't the default."""
    return f", options=lect.ReadOptions({keywords(reading)[2:]})" if reading else ""


@dataclass(frozen=True)
class Call:
    name: str
    values: Mapping[str, Any]
    reading: Mapping[str, Any]

    @property
    def step(self) -> Step:
        return STEPS[self.name]

    @property
    def key(self) -> str:
        """The name of its result's folder."""
        given = {name: self.values.get(name) for name in self.step.named_by}
        if model := given.get("model"):
            given["model"] = PurePosixPath(model).parent.name.partition("-")[2]
        if data := given.get("data"):
            given["data"] = data.removeprefix("data/")
        parts = (v if isinstance(v, list) else [v] for v in given.values())
        return slug(self.name, *(word for part in parts for word in part))

    @property
    def folder(self) -> str:
        return f"{RESULTS}/{self.key}"

    @property
    def inputs(self) -> list[str]:
        return [self.values[name] for name in FILE_OPTIONS if name in self.values]

    @property
    def outputs(self) -> dict[str, str]:
        ending = extension(self.values.get("data", ""))
        ending = ending if ending in _KEPT_FORMATS else ".xlsx" if "xls" in ending else ".csv"
        return {
            option: f"{self.folder}/{name.format(ending=ending)}"
            for option, name in self.step.outputs.items()
            if not (option == "disputed" and self.values.get("numeric"))
        }

    @property
    def arguments(self) -> list[str]:
        options = dict(self.values)
        files = [options.pop(name) for name in ("model", "data") if name in options]
        return [
            *self.step.command.split(),
            *files,
            *flags({**options, **self.reading, **self.outputs}),
        ]

    @property
    def command(self) -> str:
        return shlex.join(["lect", *self.arguments])

    @property
    def python(self) -> str:
        values = {**self.values, **self.outputs}
        if "type" in values:
            values["type"] = dict(pair.rpartition("=")[::2] for pair in values["type"])
        template = WITH_CODES if self.name == "predict" and "labels" in values else self.step.python
        named = {name for _, name, _, _ in Formatter().parse(template) if name}
        rest = {n: v for n, v in self.values.items() if n not in named and n != "data"}
        data, reading = repr(values.get("data")), read_options(self.reading)
        fields = {name: repr(values.get(name)) for name in named}
        fields |= {"table": f"lect.read_table({data}{reading})"}
        options = keywords(rest) + reading * ("table" not in named)
        return template.format_map(fields | {"options": options})
