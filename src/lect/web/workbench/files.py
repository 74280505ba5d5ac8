"""Files into a project and out of it."""

import os
import re
import shutil
from pathlib import PurePosixPath
from typing import Any

from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from lect.core.errors import LectError, quoted
from lect.web.api import PRIVATE, reply
from lect.workflows.project.folder import CACHE, RESULTS, Project

MOST_BYTES, MOST_FILES = 1 << 30, 20_000
_INCOMING, _DEEPEST = f"{CACHE}/incoming", 8
_ODD = re.compile(r'[\x00-\x1f\x7f<>:"\\|?*]')
# In an origin of its own, a report's script can't reach the app.
_REPORT_POLICY = "sandbox allow-scripts allow-downloads allow-modals; frame-ancestors 'none'"


class Files:
    """The files of one drop gather out of sight, and join the project together."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._sizes: dict[str, dict[str, int]] = {}
        self._added: dict[str, list[str]] = {}
        project.remove(_INCOMING)

    def _folder(self, drop: str) -> str:
        if not re.fullmatch(r"[a-z0-9]{8,40}", drop):
            raise LectError("Reload the page, and add the files again.")
        return f"{_INCOMING}/{drop}"

    async def receive(self, request: Request) -> Response:
        drop, name = (request.query_params.get(field, "") for field in ("drop", "name"))
        parts = [_ODD.sub("_", part) for part in PurePosixPath(name.lstrip("/")).parts]
        if not 0 < len(parts) <= _DEEPEST or any(
            p[0] == "." or len(p.encode()) > 200 for p in parts
        ):
            raise LectError(
                f"{quoted(name)} is hidden, has a part of over 200 bytes, or is over {_DEEPEST} "
                "levels deep. Rename or move it."
            )
        parts[0] = re.sub("^[-~]", "_", parts[0])
        path = self._project.path("/".join([self._folder(drop), *parts]))
        sizes = self._sizes.setdefault(drop, {})
        sizes[name] = 0
        room, stated = MOST_BYTES - sum(sizes.values()), request.headers.get("content-length", "")
        self._check(drop, stated.isdecimal() and int(stated) > room)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                async for chunk in request.stream():
                    sizes[name] += len(chunk)
                    self._check(drop, sizes[name] > room)
                    file.write(chunk)
                file.flush()
                await run_in_threadpool(os.fsync, file.fileno())
        except BaseException as error:
            path.unlink(missing_ok=True) if path.is_file() else None
            if isinstance(error, OSError):
                raise LectError(f"Could not store {quoted(name)}: {error.strerror}.") from error
            raise
        return reply({})

    def _check(self, drop: str, is_too_large: bool) -> None:
        if is_too_large or len(self._sizes[drop]) > MOST_FILES:
            shutil.rmtree(self._project.path(self._folder(drop)), ignore_errors=True)
            raise HTTPException(
                413,
                f"One drop takes {MOST_BYTES >> 30} GB in {MOST_FILES:,} files at most. Copy more "
                "into the project's folder yourself.",
            )

    def finish(self, drop: str) -> list[str]:
        """The new files' names. Asking again gives the same."""
        folder = self._project.path(self._folder(drop))
        if drop not in self._added:
            self._added[drop] = list(map(self._project.add, sorted(folder.glob("*"))))
            self._project.remove(self._folder(drop))
            self._sizes.pop(drop, None)
        return self._added[drop]

    def send(self, request: Request) -> Response:
        name = self._project.readable(request.path_params["name"])
        path = self._project.path(name)
        if name.startswith(f"{RESULTS}/") and path.suffix in (".html", ".svg"):
            return FileResponse(path, headers=PRIVATE | {"content-security-policy": _REPORT_POLICY})
        sent: dict[str, Any] = {"headers": PRIVATE, "media_type": "application/octet-stream"}
        if not path.is_dir():
            return FileResponse(path, filename=path.name, **sent)
        base = self._project.path(f"{_INCOMING}/{os.urandom(8).hex()}")
        archive = shutil.make_archive(str(base), "zip", path)
        removal = BackgroundTask(os.unlink, archive)
        return FileResponse(archive, filename=f"{path.name}.zip", background=removal, **sent)
