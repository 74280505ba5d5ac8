"""Load on a server over loopback."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path

from harness import BUDGET_SECONDS


def serving(*arguments: object) -> tuple:
    """Python's arguments for `lect serve`."""
    return ("-m", "lect", "serve", *arguments, "--port=0", "--no-open")


@contextmanager
def started(arguments: tuple):
    """A server in a process of its own, as its port and process id."""
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.search(r":(\d+)/", process.stdout.readline())[1]), process.pid
        finally:
            process.terminate()


def peak_megabytes(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


class Visitor:
    """One connection, written by hand: an HTTP library would take more CPU than the server."""

    def __init__(self, number, everyone, reader, writer):
        self.number, self.reader, self.writer, self.cookie = number, reader, writer, b""
        self.everyone = everyone
        """A barrier for all the visitors."""
        self.requests = []
        """The path, delay, body and length of the answer of each request."""

    async def send(self, path, body=None):
        """POST the body, which is bytes or goes as JSON; without one, GET."""
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        verb, length = ("GET", 0) if content is None else ("POST", len(content))
        head = f"{verb} {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n"
        start = time.perf_counter()
        self.writer.write(head.encode() + self.cookie + b"\r\n" + (content or b""))
        headers = await self.reader.readuntil(b"\r\n\r\n")
        size = int(re.search(rb"content-length: (\d+)", headers)[1])
        answer = await self.reader.readexactly(size)
        self.requests.append((path, time.perf_counter() - start, content, size))
        if not headers.startswith(b"HTTP/1.1 200"):
            raise SystemExit(f"{path} failed: {answer.decode()}")
        if cookie := re.search(rb"set-cookie: ([^;]+)", headers):
            self.cookie = b"cookie: %b\r\n" % cookie[1]
        return answer


def visit(port: int, visitors: int, behave: Callable) -> list[tuple]:
    """Run `behave(visitor)` for each visitor at once, and give all their requests."""

    async def run():
        everyone = asyncio.Barrier(visitors)
        crowd = [
            Visitor(number, everyone, *await asyncio.open_connection("127.0.0.1", port))
            for number in range(visitors)
        ]
        await asyncio.gather(*map(behave, crowd))
        for visitor in crowd:
            visitor.writer.close()
        return [request for visitor in crowd for request in visitor.requests]

    return asyncio.run(run())


@dataclass(frozen=True)
class Load:
    """Visitors who each repeat `turn(visitor, number)` for a while. The time is the median delay
    of their requests to `path`; those to other paths only lead up to it."""

    server: tuple
    path: str
    turn: Callable
    visitors: int = 1

    def measure(self) -> dict:
        with started(self.server) as (port, pid):
            requests = visit(port, self.visitors, self._behave)
            megabytes = peak_megabytes(pid)
        requests = [request for request in requests if request[0].partition("?")[0] == self.path]
        delays = sorted(request[1] for request in requests)
        middle, tail = (delays[int(share * (len(delays) - 1))] for share in (0.5, 0.99))
        return {"seconds": middle, "megabytes": megabytes, "tail": tail}

    async def _behave(self, visitor):
        await self.turn(visitor, 0)
        visitor.requests.clear()  # they only warmed the server up
        await visitor.everyone.wait()
        end = time.perf_counter() + BUDGET_SECONDS
        for number in count(1):
            await self.turn(visitor, number)
            if time.perf_counter() > end:
                break


def sending(server: tuple, path: str, bodies=(None,), visitors: int = 1, **options) -> Load:
    """A load that sends the bodies in turn, or GETs the path."""
    queue = cycle(bodies)
    return Load(
        server, path, lambda visitor, _: visitor.send(path, next(queue)), visitors, **options
    )
