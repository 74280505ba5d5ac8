"""What the host of a server decides."""

import ipaddress
import os
import re
import secrets
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lect.core.errors import LectError, quoted

_SHORTEST_TOKEN = 16
_ORIGIN = re.compile(r"https?://(\[[0-9a-f:]+\]|[a-z0-9._-]+)(:\d+)?")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _token() -> str:
    return os.environ.get("LECT_TOKEN") or secrets.token_urlsafe(18)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `lect serve`, under the same names."""

    host: str = "127.0.0.1"
    port: int | None = None
    allow_host: tuple[str, ...] = ()
    allow_origin: tuple[str, ...] = ()
    trust_proxy: tuple[str, ...] = ()
    rate: float = 50
    token: str = field(default_factory=_token, repr=False)
    show_examples: bool = False
    learn: Path | None = None
    collect: Path | None = None
    title: str | None = None
    intro: str | None = None
    wording: Path | None = None
    ask: int = 25
    private: bool = False
    """Whether the host needs the token on loopback too."""

    def __post_init__(self) -> None:
        if self.port is not None and not 0 <= self.port < 2**16:
            raise LectError(f"--port must be from 0 to 65535, not {self.port}.")
        if not self.rate > 0 or self.ask < 1:
            raise LectError("--rate and --ask must be above 0.")
        if len(self.token) < _SHORTEST_TOKEN:
            raise LectError(
                f"LECT_TOKEN is easy to guess. Use {_SHORTEST_TOKEN} or more characters."
            )
        for name in self.allow_host:
            if set(name) & set("/:* "):
                raise LectError(
                    f"--allow-host takes a bare name, as quiz.example.org, not {quoted(name)}."
                )
        for origin in self.origins:
            if not _ORIGIN.fullmatch(origin):
                raise LectError(
                    "--allow-origin takes a site's scheme and name with no path, as "
                    f"https://example.org, not {quoted(origin)}."
                )
        for proxy in self.trust_proxy:
            try:
                ipaddress.ip_network(proxy)
            except ValueError as error:
                raise LectError(
                    "--trust-proxy takes an address or a network, as 172.17.0.0/16, not "
                    f"{quoted(proxy)}."
                ) from error

    @cached_property
    def origins(self) -> frozenset[str]:
        """The allowed origins, as browsers spell them."""
        spelled = (origin.lower().removesuffix("/") for origin in self.allow_origin)
        return frozenset(
            origin.removesuffix(":443" if origin.startswith("https") else ":80")
            for origin in spelled
        )

    @cached_property
    def public(self) -> bool:
        """Whether other machines can reach the server, directly or through a proxy."""
        return bool(self.allow_host) or not is_loopback(self.host)

    @property
    def shows_training_data(self) -> bool:
        return self.show_examples or not self.public
