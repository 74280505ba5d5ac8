"""An open project: what its steps run on, which results are out of date, and its jobs."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from lect.coders.rounds.priorities import code_count, set_random_sample
from lect.core.errors import LectError
from lect.core.messages import muted
from lect.io.codebook import ANY_OF, NOTE, NUMBER, ONE_OF, Codebook, read_codebook
from lect.workflows.project import chores, coding, previews, results
from lect.workflows.project.calls import FILE_OPTIONS, Call
from lect.workflows.project.folder import (
    CACHE,
    CODEBOOK,
    RESULTS,
    ROUND,
    ROUND_ORIGIN,
    Project,
    read_json,
)
from lect.workflows.project.jobs import FAILED, Execute, Job, JobQueue
from lect.workflows.project.steps import STUDY

_WATCH_SECONDS = 2


class Study:
    def __init__(self, project: Project, worker: Sequence[str]) -> None:
        self.project, self._claim = project, project.claim()
        results.recover(project)
        self.steps, self.chores = (
            JobQueue(project.folder, project.path(f"{CACHE}/{name}.json"), worker, self._carry_out)
            for name in ("steps", "chores")
        )
        self.before_moving_round: Callable[[], None] = lambda: None
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()
        self.steps.close()
        self.chores.close()
        self._claim.close()

    def _carry_out(self, request: Mapping[str, Any], execute: Execute) -> None:
        if "chore" not in request:
            results.produce(self.project, Call(**request), execute)
            return
        execute(request)
        example = f"data/{chores.EXAMPLE_CORPUS}"
        if request["chore"] == chores.add_examples.__name__ and not self.project.settings["corpus"]:
            self.choose_corpus(example)

    def _chore(self, key: str, chore: Callable[..., None], **arguments: Any) -> None:
        self.chores.submit(key, {"chore": chore.__name__, "arguments": arguments})

    def _keep_doing(self, key: str, chore: Callable[..., None], **arguments: Any) -> Job | None:
        """Start a chore, unless it is under way or has failed with these arguments."""
        job = self.chores.jobs.get(key)
        if job is None or (job.state == FAILED and job.request["arguments"] != arguments):
            self._chore(key, chore, **arguments)
        return self.chores.jobs.get(key)

    def add_examples(self) -> None:
        self._chore("examples", chores.add_examples)

    def preview(self, file: str) -> tuple[dict[str, Any] | None, Job | None]:
        """What was understood of a file, or else the job that is reading it."""
        if found := previews.preview(self.project, file):
            return found, None
        version = previews.version(self.project, self.project.readable(file))
        return None, self._keep_doing(f"read {file}", previews.make_preview, file=file, **version)

    def choose_corpus(self, file: str) -> None:
        if file != self.project.settings["corpus"]:
            self.project.update(corpus=self.project.readable(file), text=None, label_column=None)

    def corpus(self) -> tuple[str, str]:
        """The file of texts, and their column."""
        file, text = self.project.settings["corpus"], self.project.settings["text"]
        if file is None or not (found := previews.preview(self.project, file)):
            raise LectError("There are no texts yet. Add them on the Data page.")
        return file, text if text in found["lengths"] else found["text"]

    def reading(self, file: str | None) -> dict[str, Any]:
        return dict(self.project.settings["reading"].get(file, {}))

    def codebook(self) -> Codebook | None:
        stamp = self.project.stamp(CODEBOOK)
        return _codebook(self.project.path(CODEBOOK), stamp) if stamp else None

    def variables(self) -> list[str]:
        """What can be learned: the column of labels, or else the codebook's variables."""
        if column := self.project.settings["label_column"]:
            return [column]
        book = self.codebook()
        return (
            [question.name for question in book.questions if question.kind != NOTE] if book else []
        )

    def variable(self) -> str:
        names, chosen = self.variables(), self.project.settings["variable"]
        if not names:
            raise LectError("There are no labels yet. Write a codebook, or name a column of them.")
        return str(chosen if chosen in names else names[0])

    def labels_of(self, variable: str) -> tuple[list[str], str]:
        """A variable's labels, and its kind."""
        if self.project.settings["label_column"] is None and (book := self.codebook()):
            return book.question(variable).labels, book.question(variable).kind
        found = previews.preview(self.project, self.corpus()[0]) or {"columns": []}
        for column in (column for column in found["columns"] if column["column"] == variable):
            if column["is_multilabel"] or len(column["labels"]) <= (
                2 if column["is_number"] else 200
            ):
                return column["labels"], ANY_OF if column["is_multilabel"] else ONE_OF if column[
                    "labels"
                ] else NUMBER
        return [], NUMBER

    def round_origin(self) -> dict[str, Any]:
        """What a round that started now would be made from."""
        file, text = self.corpus()
        stamps = [self.project.stamp(name) for name in (file, CODEBOOK)]
        return {"corpus": file, "text": text, "reading": self.reading(file), "stamps": stamps}

    def start_round(self, random_sample: int, overlap: float | None) -> None:
        if self.codebook() is None:
            raise LectError("Write a codebook first.")
        origin = self.round_origin()
        self.project.update(random_sample=random_sample, label_column=None)
        if self.project.path(ROUND).exists():
            set_random_sample(self.project.path(ROUND), random_sample)
        else:
            self._chore("round", coding.start_round, origin=origin, overlap=overlap)

    def follow_codebook(self) -> Job | None:
        """Bring the round up to date with the codebook and texts. The job fails if it can't be."""
        if self.project.path(ROUND).exists():
            origin = self.round_origin()
            if read_json(self.project.path(ROUND_ORIGIN)) != origin:
                return self._keep_doing("round", coding.start_round, origin=origin, overlap=None)
            if (job := self.chores.jobs.get("round")) and job.state == FAILED:
                self.chores.cancel("round")
        return self.chores.jobs.get("round")

    def set_round_aside(self) -> None:
        """It keeps its codes, under another name."""
        self.chores.cancel("round")
        self.chores.cancel("review")
        self.before_moving_round()
        coding.set_round_aside(self.project)

    def bring_back(self, name: str) -> None:
        if name in coding.earlier_rounds(self.project):
            self.set_round_aside()
            coding.bring_back(self.project, name)

    def codes(self) -> int:
        return code_count(self.project.path(ROUND))[0] if self.project.path(ROUND).exists() else 0

    def review(self, fewest_new: int = 0) -> tuple[dict[str, Any] | None, Job | None]:
        """The last review of the codes. If enough have come since, the job that makes the next."""
        found, codes = read_json(self.project.path(coding.REVIEW)), self.codes()
        if not codes or self.project.settings["label_column"]:
            return None, None
        version = {"codes": codes, "stamp": self.project.stamp(ROUND), "variable": self.variable()}
        version["pretrained"] = self.project.settings["pretrained"]
        earlier = found["version"] if found else {"codes": 0}
        if earlier != version and abs(codes - earlier["codes"]) >= fewest_new:
            self._keep_doing("review", coding.review, version=version)
        return found, self.chores.jobs.get("review")

    def _watch(self) -> None:
        """Invited coders go on while no page of the owner's is open."""
        while not self._closed.wait(_WATCH_SECONDS):
            with suppress(LectError, OSError):
                self.review(coding.BATCH)

    def call(self, name: str, given: Mapping[str, Any]) -> Call:
        """A step with the user's options, and the files and columns that the project decides."""
        values = dict(given)
        if name in (step.name for step in STUDY):
            values |= self._decided(name, values)
        for option in (option for option in FILE_OPTIONS if option in values):
            if (option, values[option]) != ("dictionary", "vader"):
                self.project.readable(values[option])
        return Call(name, values, self.reading(values.get("data")))

    def _decided(self, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
        file, text = self.corpus()
        if name == "split" and "data" in given:
            return {}
        values: dict[str, Any] = {"data": file, "text": text}
        if name in ("split", "words"):
            return values
        if name == "predict":
            model = Call("train", {"label": self.variable()}, {}).outputs["output"]
            if not self.project.path(model := given.get("model", model)).exists():
                raise LectError("There is no model yet. Train one first.")
            is_coded = self.codes() and not self.project.settings["label_column"]
            return values | {"model": model} | ({"labels": ROUND} if is_coded else {})
        label = given.get("label") or self.variable()
        if label not in self.variables():
            raise LectError(f"The project's labels no longer come from {label}.")
        values["label"], book = label, self.codebook()
        if self.project.settings["label_column"]:
            if self.labels_of(label)[1] == ANY_OF and "multilabel" not in given:
                values["multilabel"] = True
        else:
            if not self.codes():
                raise LectError("There are no codes yet. Code some texts first.")
            values |= {"data": ROUND, "text": "text"} if name == "train" else {"labels": ROUND}
            if name == "train" and book and book.question(label).kind == NUMBER:
                values["numeric"] = True
        if (
            given.get("pretrained")
            and book
            and label in (q.name for q in book.questions if q.entries)
        ):
            values["codebook"] = CODEBOOK
        return values

    def run(self, name: str, given: Mapping[str, Any]) -> str:
        if name == "train":
            self.project.update(pretrained=bool(given.get("pretrained")))
        elif name in ("shares", "regress") and self.project.settings["pretrained"]:
            given = {**given, "pretrained": True}
        return self._submit(self.call(name, given))

    def _submit(self, call: Call) -> str:
        self.steps.submit(call.key, asdict(call))
        return call.key

    def retry(self, file: str) -> None:
        """The steps that stopped at how a file was read, now that the user has said how."""
        for job in (job for job in self.steps.jobs.values() if job.state == FAILED):
            if (call := Call(**job.request)).values.get("data") == file:
                self._submit(Call(call.name, call.values, self.reading(file)))

    def cancel(self, key: str) -> None:
        self.steps.cancel(key)
        self.chores.cancel(key)
        if key == f"read {self.project.settings['corpus']}":
            self.project.update(corpus=None, text=None, label_column=None)

    def run_again(self, key: str) -> None:
        """With the results that it is made from, if those are out of date too."""
        found = results.records(self.project)
        if key not in found:
            raise LectError("That result is gone. Reload the page.")
        call = self._as_now(found[key].call)
        for source in _sources(call, found):
            if self.is_stale(source, found):
                self.run_again(source.call.key)
        self._submit(call)

    def _as_now(self, call: Call) -> Call:
        is_decided = call.name in (step.name for step in STUDY) and call.name != "split"
        dropped = ("labels", "codebook") if is_decided else ()
        return self.call(call.name, {n: v for n, v in call.values.items() if n not in dropped})

    def is_of_these_texts(self, call: Call) -> bool:
        """False for a step of the study that was run on another corpus than the present one."""
        own = (self.project.settings["corpus"], ROUND)
        is_own = call.values.get("data") in own or call.outputs.get("output") in own
        return is_own or call.step not in STUDY

    def is_stale(self, record: results.Record, found: Mapping[str, results.Record]) -> bool:
        """Whether its inputs, or those of a result that it used, have changed since."""
        try:
            is_same = self._as_now(record.call) == record.call
            is_same &= all(self.project.stamp(n) == stamp for n, stamp in record.stamps.items())
        except LectError:
            return True
        return not is_same or any(self.is_stale(s, found) for s in _sources(record.call, found))

    def delete_result(self, key: str) -> None:
        self.steps.cancel(key)
        if key in results.records(self.project):
            self.project.remove(f"{RESULTS}/{key}")
            self._forget_corpus()

    def delete_file(self, file: str) -> None:
        if file in self.project.files():
            self.chores.cancel(f"read {file}")
            self.project.remove(file)
            previews.forget(self.project, file)
            self._forget_corpus()

    def _forget_corpus(self) -> None:
        if (file := self.project.settings["corpus"]) and not self.project.path(file).exists():
            self.project.update(corpus=None, text=None, label_column=None)


def _sources(call: Call, found: Mapping[str, results.Record]) -> list[results.Record]:
    folders = (PurePosixPath(name).parent for name in call.inputs)
    keys = (folder.name for folder in folders if folder.parent.name == RESULTS)
    return [found[key] for key in keys if key in found and key != call.key]


@lru_cache(1)
def _codebook(path: Path, stamp: str) -> Codebook:
    with muted():
        return read_codebook(path)
