"""A typing profile per browser, each in a file that only that browser's secret names."""

import hashlib
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from starlette.exceptions import HTTPException

from lect.nextword import Profile

MOST_PROFILES = 10_000
MOST_BYTES = 1 << 20
_KEPT_OPEN = 128
_KEPT_IDS = 10_000


@dataclass
class _Opened:
    profile: Profile
    users: int = 0
    warm: bool = False
    """Whether its last use was a suggestion, so that the next has nothing to catch up on."""


class Profiles:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._folder, self._lock = folder, threading.Lock()
        self._opened: dict[str, _Opened] = {}
        self._done: dict[tuple[str, str], object] = {}
        self._count = sum(1 for _ in folder.glob("*.profile"))

    def _path(self, secret: str) -> Path:
        return self._folder / f"{hashlib.sha256(secret.encode()).hexdigest()}.profile"

    def exists(self, secret: str) -> bool:
        return self._path(secret).exists()

    def create(self) -> str:
        """A new profile's secret. Only the server makes one, so no visitor can choose theirs."""
        secret = secrets.token_urlsafe(24)
        with self._lock:
            if self._count >= MOST_PROFILES:
                raise HTTPException(
                    429,
                    f"This server has no room for another profile: it holds {MOST_PROFILES:,}. "
                    "Ask its host to delete old ones.",
                )
            self._count += 1
        Profile(self._path(secret)).close()
        return secret

    def check_room(self, secret: str) -> None:
        if self._path(secret).stat().st_size > MOST_BYTES:
            raise HTTPException(
                413, f"Your profile is full, at {MOST_BYTES >> 20} MB. Erase it to start again."
            )

    @contextmanager
    def once(self, secret: str, name: str) -> Iterator[bool]:
        """Whether a request with this id is new, so that one sent again changes nothing."""
        key, own = (secret, name), object()
        with self._lock:
            is_new = not name or self._done.setdefault(key, own) is own
            if len(self._done) > _KEPT_IDS:
                del self._done[next(iter(self._done))]
        try:
            yield is_new
        except BaseException:
            self._done.pop(key, None)
            raise

    def is_ready(self, secret: str) -> bool:
        """Whether a suggestion would wait for neither the disk nor another request."""
        opened = self._opened.get(secret)
        return opened is not None and opened.warm and not opened.users and not self._lock.locked()

    @contextmanager
    def open(self, secret: str, suggesting: bool = False) -> Iterator[Profile | None]:
        with self._lock:
            opened = self._opened.pop(secret, None)
            if opened is None and self.exists(secret):
                opened = _Opened(Profile(self._path(secret)))
            if opened is not None:
                opened.users += 1
                self._opened[secret] = opened
        try:
            yield None if opened is None else opened.profile
        finally:
            if opened is not None:
                opened.warm = suggesting and opened.users == 1
                self._release(secret, opened)

    def _release(self, secret: str, opened: _Opened) -> None:
        with self._lock:
            opened.users -= 1
            if secret not in self._opened and not opened.users:
                opened.profile.close()
            for oldest in list(self._opened)[:-_KEPT_OPEN]:
                if not self._opened[oldest].users:
                    self._opened.pop(oldest).profile.close()

    def erase(self, secret: str) -> None:
        with self.open(secret) as profile:
            if profile is not None:
                profile.erase()
                with self._lock:
                    if self._opened.pop(secret, None):
                        self._path(secret).unlink()
                        self._count -= 1

    def close(self) -> None:
        with self._lock:
            while self._opened:
                self._opened.popitem()[1].profile.close()
