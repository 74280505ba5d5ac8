"""What every request passes first: Host, Origin and rate, and the tokens of private pages."""

import ipaddress
import math
import re
import secrets
import socket
import time
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lect.core.errors import quoted
from lect.web.settings import Settings, is_loopback

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; font-src 'self'"
)
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_PROXY_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"})
_JSON_ROUTE = re.compile(r"(/[^/]+)?/api/.+")
_BURST_SECONDS = 4
_MOST_VISITORS = 100_000
_COOKIE_SECONDS = 400 * 86_400


class RateLimit:
    """A leaky bucket per visitor. It holds salted hashes, in memory, and no address."""

    def __init__(self, rate: float) -> None:
        self._interval, self._salt = 1 / rate, secrets.token_hex()
        self._empty_at: dict[int, float] = {}

    def wait(self, address: str, now: float) -> float:
        """The seconds until this visitor may ask again; 0 if they may now."""
        if ":" in address and "." not in address and _is_address(address):
            address = str(ipaddress.ip_network((address, 64), strict=False))  # one household
        visitor = hash(self._salt + address)
        empty_at = max(self._empty_at.pop(visitor, now), now)
        wait = max(0.0, empty_at - now - _BURST_SECONDS)
        self._empty_at[visitor] = empty_at if wait else empty_at + self._interval
        if len(self._empty_at) > _MOST_VISITORS:
            self._empty_at = dict(list(self._empty_at.items())[_MOST_VISITORS // 2 :])
        return wait


class Guards:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings
        self._limit = RateLimit(settings.rate) if settings.public else None
        self._proxied = {name.lower() for name in settings.allow_host}
        machine = socket.gethostname().lower()
        own = {settings.host.lower(), machine, f"{machine}.local"} if settings.public else set()
        self._names = self._proxied | own
        self._check_names = lru_cache(256)(self._misnamed)
        framers = " ".join(sorted(settings.origins)) or "'none'"
        policy = f"{POLICY}; frame-ancestors {framers}".encode()
        self._headers = [(b"content-security-policy", policy), *_HEADERS]
        self._origins = {origin.encode() for origin in settings.origins}
        self._shared = CORSMiddleware(
            self._guard,
            allow_origins=sorted(settings.origins),
            allow_methods=("GET", "POST"),
            allow_headers=("authorization",),
            expose_headers=("retry-after",),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
        elif self._is_shared(scope):
            # Another site's page never acts with its visitor's cookies.
            headers = [pair for pair in scope["headers"] if pair[0] != b"cookie"]
            await self._shared({**scope, "headers": headers}, receive, send)
        else:
            await self._guard(scope, receive, send)

    def _is_shared(self, scope: Scope) -> bool:
        """Whether a page at an allowed origin asks for a JSON route."""
        allowed = self._origins and dict(scope["headers"]).get(b"origin") in self._origins
        return bool(allowed and _JSON_ROUTE.fullmatch(scope["path"]))

    async def _guard(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                added = (pair for pair in self._headers if pair[0] not in own)
                message["headers"] = [*message["headers"], *added]
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        origin = None if self._is_shared(scope) else headers.get(b"origin")
        if problem := self._check_names(headers.get(b"host", b""), origin):
            return JSONResponse({"error": problem[1]}, problem[0])
        if self._limit is None:
            if _PROXY_HEADERS.isdisjoint(headers):
                return None
            cause = "This request came through a proxy. Start lect with --allow-host NAME for that."
            return JSONResponse({"error": cause}, 403)
        if wait := self._limit.wait((scope.get("client") or [""])[0], time.monotonic()):
            retry = {"retry-after": str(math.ceil(wait))}
            return JSONResponse({"error": "Too many requests. Wait a moment."}, 429, retry)
        return None

    def _misnamed(self, host_header: bytes, origin_header: bytes | None) -> tuple[int, str] | None:
        """Another site's name for this server would let that site's scripts use it."""
        host, origin = host_header.decode("latin-1"), (origin_header or b"").decode("latin-1")
        try:
            name, sender = urlsplit(f"//{host}").hostname or "", urlsplit(origin)
        except ValueError:
            return 400, "The Host or Origin header is malformed."
        known = is_loopback(name) or name in self._names
        if set(host) & set("@/?#\\") or not (known or (self.settings.public and _is_address(name))):
            return 400, f"This server doesn't answer to {quoted(host)}. --allow-host adds a name."
        if origin_header is None or sender.netloc.lower() == host.lower():
            return None
        if sender.netloc.lower() in self._proxied:
            return None
        return 403, f"Requests from pages at {quoted(origin)} are not accepted. See --allow-origin."


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def carries(request: Request, token: str, cookie: str) -> bool:
    """Whether a request has the token: as a bearer token, as `?token=` or in its cookie."""
    offered = (
        request.headers.get("authorization", "").removeprefix("Bearer "),
        request.query_params.get("token", ""),
        request.cookies.get(cookie, ""),
    )
    return any(secrets.compare_digest(text.encode(), token.encode()) for text in offered)


def is_host(request: Request) -> bool:
    """Whoever has the token; on loopback everyone, unless the server is private."""
    settings = request.app.state.settings
    is_open = not (settings.public or settings.private)
    return is_open or carries(request, settings.token, _host_cookie(request))


def _host_cookie(request: Request) -> str:
    """Cookies ignore ports, so two servers on one machine need two names."""
    return f"lect_host_{request.scope['server'][1]}"


def signed_in(request: Request) -> Response:
    """Move the host's token from the address bar to a cookie."""
    require_host(request)
    response = RedirectResponse("/", 303)
    set_cookie(request, response, _host_cookie(request), request.app.state.settings.token, "/")
    return response


def require_host(request: Request) -> None:
    if not is_host(request):
        raise needs_token(
            "This is for the host only. Open the link that lect printed at its start."
        )


def needs_token(cause: str) -> HTTPException:
    return HTTPException(401, cause, {"www-authenticate": "Bearer"})


def set_cookie(request: Request, response: Response, name: str, value: str, path: str) -> None:
    """A lasting cookie that scripts can't read."""
    secure = request.scope["scheme"] == "https"
    response.set_cookie(name, value, _COOKIE_SECONDS, path=path, secure=secure, httponly=True)
