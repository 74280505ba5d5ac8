"""Long work, in processes of its own. What was asked for is on disk until it has ended."""

import json
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lect.core.messages import logger
from lect.workflows.project.folder import read_json, write_json

QUEUED, RUNNING, FAILED = "queued", "running", "failed"


@dataclass
class Job:
    key: str
    request: Mapping[str, Any]
    state: str = QUEUED
    doing: str = "Waiting for its turn"
    share: float | None = None
    error: str = ""
    parameters: Sequence[str] = ()
    """The options that the error names."""
    process: subprocess.Popen[bytes] | None = field(default=None, repr=False)
    cancelled: bool = False


Execute = Callable[[Mapping[str, Any]], Any]
Handler = Callable[[Mapping[str, Any], Execute], None]
"""Carries out a request. It calls `execute` with what the process should do, for its answer."""


class JobFailed(Exception):
    pass


class JobQueue:
    """Runs requests in turn. The `worker` takes a line of JSON, and answers in such lines."""

    def __init__(self, folder: Path, journal: Path, worker: Sequence[str], handle: Handler) -> None:
        self._folder, self._journal, self._worker, self._handle = folder, journal, worker, handle
        self._changed, self._closed = threading.Condition(), False
        self.jobs = {key: Job(key, asked) for key, asked in (read_json(journal) or {}).items()}
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, key: str, request: Mapping[str, Any]) -> None:
        """It replaces any other request of this key. The same one again changes nothing."""
        with self._changed:
            job = self.jobs.get(key)
            if job is None or job.state == FAILED or job.request != request:
                self._drop(key)
                self.jobs = self.jobs | {key: Job(key, request)}
                self._record()

    def cancel(self, key: str) -> None:
        with self._changed:
            self._drop(key)
            self._record()

    def close(self) -> None:
        """Unfinished requests stay in the journal, for the next start."""
        with self._changed:
            self._closed = True
            for key in self.jobs:
                self._drop(key)
            self._changed.notify()
        self._thread.join()

    def _drop(self, key: str) -> None:
        if job := self.jobs.get(key):
            # Replaced and never changed, so that pages read it without the lock.
            self.jobs = {other: kept for other, kept in self.jobs.items() if other != key}
            job.cancelled = True
            if job.process is not None:
                job.process.terminate()

    def _record(self) -> None:
        if not self._closed:
            asked = {key: job.request for key, job in self.jobs.items() if job.state != FAILED}
            write_json(self._journal, asked)
            self._changed.notify()

    def _next(self) -> Job | None:
        return next((job for job in self.jobs.values() if job.state == QUEUED), None)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._next())
                if self._closed or (job := self._next()) is None:
                    return
                job.state, job.doing = RUNNING, "Starting"
            self._run(job)

    def _run(self, job: Job) -> None:
        try:
            self._handle(job.request, lambda work: self._execute(job, work))
        except Exception as error:
            if not isinstance(error, JobFailed | ValueError | OSError):
                logger.exception("A job failed.")
            job.error = str(error) or type(error).__name__
        with self._changed:
            if job.error:
                job.state = FAILED
            elif not job.cancelled:
                self._drop(job.key)
            try:
                self._record()
            except ValueError as error:  # as when the disk is full
                logger.error("%s", error)

    def _execute(self, job: Job, work: Mapping[str, Any]) -> Any:
        with self._changed:
            if job.cancelled:
                raise JobFailed("Cancelled.")
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = job.process = subprocess.Popen(self._worker, cwd=self._folder, **pipes)
        assert process.stdin is not None and process.stdout is not None
        said: dict[str, Any] = {}
        with process:
            # The pipe stays open: the worker ends when it closes, as when the server is killed.
            process.stdin.write(json.dumps(work).encode() + b"\n")
            process.stdin.flush()
            for line in process.stdout:
                said = json.loads(line)
                job.doing, job.share = said.get("doing", job.doing), said.get("share")
        job.process = None
        if "answer" in said and not job.cancelled:
            return said["answer"]
        job.parameters = said.get("parameters", ())
        stopped = f"The work stopped at {time.strftime('%H:%M')}, perhaps for lack of memory."
        raise JobFailed(said.get("error", stopped))
