"""Listening for requests, and telling the host where."""

import errno
import gc
import socket
import threading
import webbrowser
from collections.abc import Sequence
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette

from lect.core.errors import LectError
from lect.core.messages import logger, printable, progress
from lect.io import PathLike
from lect.runtime.blas import single_blas
from lect.web.api import shared_address
from lect.web.app import create_app
from lect.web.settings import Settings

_USUAL_PORT = 8000
_SHUTDOWN_SECONDS = 3


def run_server(sources: Sequence[PathLike], settings: Settings, browse: bool = False) -> None:
    """Serve until interrupted. The address is printed once every page is ready."""
    with progress("Getting the pages ready"):
        app = create_app(sources, settings)
    run_app(app, browse)


def run_app(app: Starlette, browse: bool) -> None:
    settings = app.state.settings
    with listen(settings) as listener:
        server = make_server(app)
        start = _announce(app, settings, listener.getsockname()[1])
        if browse:
            threading.Thread(target=webbrowser.open, args=[start], daemon=True).start()
        gc.freeze()  # or each full collection would walk the models, and stall a request
        # A request's matrices are small, and a second BLAS thread only spins against the server.
        with single_blas():
            server.run([listener])


def listen(settings: Settings) -> socket.socket:
    """Listen on the port asked for; without one, on 8000 or else any that is free."""

    def bind(port: int) -> socket.socket:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, port), family=family, backlog=2048)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    port = _USUAL_PORT if settings.port is None else settings.port
    try:
        return bind(port)
    except OSError as error:
        if settings.port is None and error.errno == errno.EADDRINUSE:
            return bind(0)
        cause = str(error.strerror).partition(" (while")[0]
        raise LectError(
            f"Can't listen on {settings.host}, port {port}: {cause}. Try another --port or --host."
        ) from error


def make_server(app: Starlette) -> uvicorn.Server:
    # An access log would hold visitors' addresses.
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="error",
        server_header=False,
        forwarded_allow_ips=["127.0.0.1", "::1", *app.state.settings.trust_proxy],
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    config.load()
    return uvicorn.Server(config)


def _announce(app: Starlette, settings: Settings, port: int) -> str:
    """Print the addresses, and give the one for the host's own browser."""
    everywhere = settings.host in ("0.0.0.0", "::", "")
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    local = f"http://{'localhost' if everywhere else host}:{port}"
    shared = shared_address(settings, port)
    lines = [f"Serving at {local}/"]
    for mounted in app.state.mounted:
        page = mounted.page
        invitation = page.invitation * settings.public
        lines.append(f"  {page.title}: {shared}{mounted.site.path}{invitation}")
    token = f"/?token={quote(settings.token, safe='')}"
    if settings.private:
        lines.append(f"Open your project with this link, and keep it to yourself: {local}{token}")
    elif settings.public:
        lines.append(f"Your own link, which unlocks the exports: {shared}{token}")
    print(printable("\n".join(lines)), flush=True)
    logger.info("Press Ctrl-C to stop.")
    if settings.public or settings.private:
        return local + token
    return local + (app.state.mounted[0].site.path if len(app.state.mounted) == 1 else "/")
