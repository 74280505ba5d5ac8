"""The server's routes over loopback: alone, and with 100 visitors at once.

The baseline is a bare Starlette route that does no work, under the same load.
"""

import asyncio
import json
import logging
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import polars as pl
from timing import parser, print_ratio, run_python, timed

import lect

BARE = """
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from lect.web.server import Settings, listen, make_server

async def echo(request):
    return JSONResponse(await request.json())

server = make_server(Starlette(routes=[Route("/", echo, methods=["POST"])]))
listener = listen(Settings(port=0))
print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
server.run([listener])
"""


@contextmanager
def started(*arguments):
    """A server in a process of its own, as its port and process id."""
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.search(r":(\d+)/", process.stdout.readline())[1]), process.pid
        finally:
            process.terminate()


def serving(*arguments):
    return started("-m", "lect", "serve", *arguments, "--port=0", "--no-open")


def usage(pid):
    """A process's CPU seconds and peak megabytes, on Linux."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    return sum(map(int, ticks)) / 100, int(peak) / 1024


class Visitor:
    """One connection, written by hand: an HTTP library would take more CPU than the server."""

    def __init__(self, reader, writer):
        self.reader, self.writer, self.cookie, self.seconds = reader, writer, b"", []

    async def post(self, path, body):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(content)}\r\n"
        start = time.perf_counter()
        self.writer.write(head.encode() + self.cookie + b"\r\n" + content)
        headers = await self.reader.readuntil(b"\r\n\r\n")
        answer = await self.reader.readexactly(
            int(re.search(rb"content-length: (\d+)", headers)[1])
        )
        self.seconds.append(time.perf_counter() - start)
        if not headers.startswith(b"HTTP/1.1 200"):
            raise SystemExit(f"{path} failed: {answer.decode()}")
        if cookie := re.search(rb"set-cookie: ([^;]+)", headers):
            self.cookie = b"cookie: %b\r\n" % cookie[1]
        return answer


def load(name, server, visitors, behave):
    """Run `behave(visitor, number)` for each visitor at once, and print the rate and delays."""
    port, pid = server

    async def run():
        crowd = [
            Visitor(*await asyncio.open_connection("127.0.0.1", port)) for _ in range(visitors)
        ]
        await asyncio.gather(*(behave(visitor, number) for number, visitor in enumerate(crowd)))
        for visitor in crowd:
            visitor.writer.close()
        return 1000 * np.concatenate([visitor.seconds for visitor in crowd])

    before = usage(pid)[0]
    seconds, delays = timed(lambda: asyncio.run(run()))
    after, megabytes = usage(pid)
    print(
        f"{name:<30}{visitors:4} at once {len(delays) / seconds:8,.0f} a second   first "
        f"{delays[0]:7.1f}  median {np.median(delays):7.2f}  99% {np.quantile(delays, 0.99):7.1f} "
        f"ms   CPU {1000 * (after - before) / len(delays):7.2f} ms each  {megabytes:5,.0f} MB",
        flush=True,
    )
    return seconds


def sending(path, bodies, each):
    async def behave(visitor, number):
        start = number * each % len(bodies)
        for body in islice(cycle(bodies[start:] + bodies[:start]), each):
            await visitor.post(path, body)

    return behave


def typing(data, folder, model):
    corpus = data / "nextword"
    if model is None:
        model = folder / "words.lect"
        files = sorted(corpus.glob("*.txt.gz"))
        run_python("-m", "lect", "nextword", "train", *files, "-o", model)
    lines = (corpus / "heldout.txt").read_text().splitlines()[:200]
    keystrokes = [{"text": line[:end]} for line in lines for end in range(len(line))]
    api = f"/{model.stem}/api"

    async def with_profile(visitor, number):
        await visitor.post(f"{api}/profile/start", {})
        await visitor.post(f"{api}/learn", {"text": lines[number]})
        await sending(f"{api}/suggest", keystrokes, 100)(visitor, number)

    with serving(model, "--learn", folder / "profiles") as server:
        load("suggest", server, 1, sending(f"{api}/suggest", keystrokes, 2000))
        load("suggest", server, 100, sending(f"{api}/suggest", keystrokes, 200))
        load("suggest, each with a profile", server, 100, with_profile)
    with started("-c", BARE) as server:
        load("a bare route", server, 100, sending("/", keystrokes, 200))


def classifier(data, folder, _):
    tweets, model = data / "text" / "trump_vs_clinton.csv.gz", folder / "tweets.lect"
    lect.TextClassifier(keep_examples=True).fit_table(tweets).save(model)
    texts = lect.read_table(data / "text" / "emoji_100k.csv.gz").frame.select("text")
    bodies = texts.head(1000).to_dicts()
    with serving(model) as server:
        load("explain a tweet", server, 1, sending("/tweets/api/explain", bodies, 300))
        load("explain a tweet", server, 100, sending("/tweets/api/explain", bodies, 10))
        for rows in (9_900, 99_000):
            source = folder / "upload.csv"
            texts.head(rows).write_csv(source)
            behave = sending("/tweets/api/table", [source.read_bytes()], 1)
            ours = load(f"label {rows:,} rows", server, 1, behave)
            command = ("-m", "lect", "classify", "predict", model, source, "-o", folder / "out.csv")
            print_ratio(f"upload of {rows:,} rows", ours, "the command", run_python(*command)[0])


def table(data, folder, _):
    housing = lect.read_table(next((data / "tables").glob("housing.*"))).frame
    lect.NeighborsRegressor().fit(housing, "median_house_value").save(folder / "homes.lect")
    bodies = [{"row": row} for row in housing.drop("median_house_value").head(300).to_dicts()]
    with serving(folder / "homes.lect") as server:
        load("explain a row", server, 1, sending("/homes/api/explain", bodies, 200))


def coding(data, folder, _):
    async def behave(visitor, number):
        state = json.loads(await visitor.post("/round/api/join", {"name": f"coder {number}"}))
        for _ in range(100):
            code = {"item": state["item"], "label": "a"}
            state = json.loads(await visitor.post("/round/api/code", code))

    for items in (10_000, 100_000):
        path, texts = (
            folder / "round.db",
            pl.DataFrame({"text": [f"text {n}" for n in range(items)]}),
        )
        lect.CodingRound.start(path, texts, "text", ["a", "b"]).close()
        with serving(path) as server:
            load(f"code, among {items:,} items", server, 10, behave)
        path.unlink()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (typing, classifier, table, coding)}
    options = parser(__doc__)
    options.add_argument("--only", choices=parts)
    options.add_argument("--model", type=Path, help="a next-word model, to skip training one")
    arguments = options.parse_args()
    logging.getLogger("lect").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        for part in [parts[arguments.only]] if arguments.only else parts.values():
            part(arguments.data, Path(scratch), arguments.model)
