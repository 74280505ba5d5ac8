"""What each page of the workbench shows."""

import json
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from lect.coders import CodingRound
from lect.coders.rounds.priorities import code_count
from lect.core.errors import LectError
from lect.io.codebook import ANY_OF, NUMBER
from lect.web.site import render
from lect.web.workbench.files import MOST_BYTES, MOST_FILES
from lect.web.workbench.forms import READING, Option
from lect.workflows.project import coding, previews, results
from lect.workflows.project.calls import Call, flags, read_options
from lect.workflows.project.folder import CODEBOOK, ROUND
from lect.workflows.project.jobs import Job
from lect.workflows.project.steps import FOLLOWERS, OTHERS, STEPS, Step
from lect.workflows.project.study import Study

_LONG_DOCUMENT, _MOST_PLOTS = 3000, 13


@dataclass(frozen=True)
class Outcome:
    """A result, the job that is making it, or both."""

    call: Call
    record: results.Record | None
    job: Job | None
    is_stale: bool
    plots: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class StepPanel:
    step: Step
    main: Sequence[Option]
    more: Sequence[Option]
    values: Mapping[str, Any]
    """Those that were last used."""
    outcomes: Sequence[Outcome]


class Pages:
    def __init__(self, study: Study, options: Mapping[str, Mapping[str, Option]]) -> None:
        self.study, self.project, self.options = study, study.project, options

    def _render(self, page: str, data: Any = None, **fields: Any) -> Response:
        limits = {"mostBytes": MOST_BYTES, "mostFiles": MOST_FILES}
        reading = [self.options["words"][name].offering((), ()) for name in READING]
        return render(
            f"workbench/{page}.html", data=limits | (data or {}), page=page, study=self.study,
            settings=self.project.settings, reading_options=reading, **fields,
        )  # fmt: skip

    def _panel(self, name: str, columns: Sequence[Any] = (), **fixed: Any) -> StepPanel:
        """With the outcomes whose options have these `fixed` values."""
        # Jobs first: one that ends meanwhile then shows as a job, a result or both.
        jobs, found, step = self.study.steps.jobs, results.records(self.project), STEPS[name]
        calls = {key: record.call for key, record in found.items()}
        for key, job in jobs.items():
            calls[key] = (calls.pop(key, None), Call(**job.request))[1]
        outcomes = [
            Outcome(
                call,
                record := found.get(key),
                jobs.get(key),
                bool(record and self.study.is_stale(record, found)),
                results.plots(self.project, record.call)[:_MOST_PLOTS]
                if record and name != "train"
                else (),
            )
            for key, call in reversed(calls.items())
            if call.name == name
            and self.study.is_of_these_texts(call)
            and all(call.values.get(n) == v for n, v in fixed.items())
        ]
        names, files = [column["column"] for column in columns], self.project.files()
        # Texts and ids make no groups.
        groups = [c["column"] for c in columns if c["is_group"]]
        main, more = (
            [self.options[name][n].offering(groups if n == "by" else names, files) for n in fields]
            for fields in (step.main_fields, step.more_fields)
        )
        return StepPanel(step, main, more, outcomes[0].call.values if outcomes else {}, outcomes)

    def _corpus(self) -> dict[str, Any]:
        file, preview, job, text = self.project.settings["corpus"], None, None, None
        if file is not None and self.project.path(file).exists():
            preview, job = self.study.preview(file)
            text = preview and self.study.corpus()[1]
        else:
            file = None
        columns = [c for c in preview["columns"] if c["column"] != text] if preview else []
        return {"file": file, "preview": preview, "job": job, "text": text, "columns": columns}

    def data(self, request: Request) -> Response:
        fields: dict[str, Any] = {"examples": self.study.chores.jobs.get("examples")}
        corpus, query = self._corpus(), request.query_params
        if corpus["preview"]:
            file, text, words = corpus["file"], corpus["text"], query.get("q", "")[:200]
            at = int(page) if (page := query.get("page", "")[:7]).isdecimal() else 0
            count, rows = previews.search(self.project, file, text, words, at)
            reading = self.study.reading(file)
            fields |= {
                "search": {"words": words, "page": at, "count": count, "size": previews.PAGE_ROWS},
                "rows": rows.select(text, *(c["column"] for c in corpus["columns"][:5])),
                "is_long": corpus["preview"]["lengths"][text] > _LONG_DOCUMENT,
                "command": shlex.join(["lect", "inspect", file, *flags(reading)]),
                "python": f"table = lect.read_table({file!r}{read_options(reading)})",
                **{name: self._panel(name, corpus["columns"]) for name in ("split", "words")},
            }
        return self._render("data", files=self.project.files(), **corpus, **fields)

    def codebook(self, request: Request) -> Response:
        rows, problem = [], None
        try:
            rows = coding.codebook_rows(book) if (book := self.study.codebook()) else []
        except LectError as error:
            problem = str(error)
        data = {
            "rows": [row | {"was": row.get("label", "")} for row in rows],
            "draftKey": str(self.project.folder),
        }
        files = self.project.files()
        return self._render(
            "codebook",
            data,
            files=files,
            problem=problem,
            codes=self.study.codes(),
            **self._corpus(),
        )

    def code(self, request: Request) -> Response:
        corpus, fields = self._corpus(), dict[str, Any](round=None, starting=None)
        with suppress(LectError):
            fields["starting"] = self.study.follow_codebook()
        if corpus["preview"]:
            file, text = corpus["file"], corpus["text"]
            given = {
                "text": text,
                "codebook": CODEBOOK,
                **self.study.reading(file),
                "output": ROUND,
            }
            fields["command"] = shlex.join(["lect", "coders", "label", file, *flags(given)])
            fields["python"] = (
                f"lect.CodingRound.start({ROUND!r}, {file!r}, {text!r}, codebook={CODEBOOK!r}"
                f"{read_options(self.study.reading(file))})"
            )
        if (path := self.project.path(ROUND)).exists():
            opened = CodingRound(path)
            try:
                fields["round"] = {"counts": opened.counts(), "disputes": opened.disputes()}
                fields["round"] |= {"sampled": code_count(path)[2], **opened.settings}
            finally:
                opened.close()
            fields["review"], fields["reviewing"] = self.study.review()
        fields["earlier"] = coding.earlier_rounds(self.project)
        is_public = request.app.state.settings.public
        return self._render("code", is_public=is_public, **corpus, **fields)

    def _labels(self) -> dict[str, Any]:
        """The variable in use, and what stands in the way of learning it."""
        corpus, obstacle = self._corpus(), None
        try:
            self.study.call("train", {})
        except LectError as error:
            obstacle = str(error)
        return corpus | {
            "obstacle": obstacle,
            "variable": None if obstacle else self.study.variable(),
        }

    def train(self, request: Request) -> Response:
        fields = self._labels()
        panel = self._panel("train", fields["columns"], label=fields["variable"])
        mistakes = [
            coding.mistakes(self.project, o.record.call) for o in panel.outcomes if o.record
        ]
        return self._render("train", panel=panel, mistakes=next(iter(mistakes), None), **fields)

    def results(self, request: Request) -> Response:
        fields = self._labels()
        columns, variable = fields["columns"], fields["variable"]
        model = Call("train", {"label": variable}, {}).outputs["output"]
        columns = [column for column in columns if column["column"] != variable]
        panels = {
            "predict": self._panel("predict", model=model),
            **{name: self._panel(name, columns, label=variable) for name in ("shares", "regress")},
        }
        terms = self._terms(variable, columns) if variable else {}
        has_model = self.project.path(model).exists()
        return self._render("results", has_model=has_model, terms=terms, **panels, **fields)

    def _terms(self, variable: str, columns: Sequence[Any]) -> dict[str, dict[str, str]]:
        """For the regression's menus: each choice in words, and in a formula."""
        labels, kind = self.study.labels_of(variable)
        name = _name(variable)
        own = {variable: name}
        if kind == ANY_OF:
            own = {f"{variable} includes {label}": _name(label) for label in labels}
        elif kind != NUMBER:
            own = {
                f"{variable} is {n}": f"I({name} == {json.dumps(n, ensure_ascii=False)})"
                for n in labels
            }
        numbers, usable = (
            {c["column"]: _name(c["column"]) for c in columns if any(c[test] for test in tests)}
            for tests in (["is_number"], ["is_number", "is_group"])
        )
        as_term = own if kind == ANY_OF else {variable: name}
        return {"outcomes": own | numbers, "predictors": usable, "label": as_term}

    def tasks(self, request: Request) -> Response:
        followers = [name for names in FOLLOWERS.values() for name in names]
        return self._render("tasks", steps=[step for step in OTHERS if step.name not in followers])

    def task(self, name: str, request: Request) -> Response:
        files = self.project.files()
        earlier = self._panel(name).values.get("data")
        file = next((f for f in (request.query_params.get("file"), earlier) if f in files), None)
        preview, job = self.study.preview(file) if file else (None, None)
        panel = self._panel(name, preview["columns"] if preview else (), data=file)
        models = [
            o.call.outputs["output"] for o in panel.outcomes if o.record and name in FOLLOWERS
        ]
        followers = [(self._panel(n, model=m), m) for m in models for n in FOLLOWERS[name]]
        fields = {"file": file, "preview": preview, "job": job, "followers": followers}
        return self._render("task", files=files, panel=panel, **fields)

    def script(self, request: Request) -> Response:
        is_python = request.url.path.endswith(".py")
        write = results.python_script if is_python else results.shell_script
        name = "reproduce.py" if is_python else "reproduce.sh"
        headers = {"content-disposition": f'attachment; filename="{name}"'}
        found = results.records(self.project).values()
        own = [record for record in found if self.study.is_of_these_texts(record.call)]
        return Response(write(own), 200, headers, "text/plain")


def _name(column: str) -> str:
    return column if column.isidentifier() else f"`{column}`"
