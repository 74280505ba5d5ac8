import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from lect.web import Settings, create_app
from lect.web.server import listen, make_server

expect.set_options(timeout=30_000)  # for a loaded machine


@pytest.fixture
def serve():
    """Serve files from a thread, on a free loopback port, and give an httpx client for them.

    With `public=True` the server acts as it does off loopback. Its token is `client.token`.
    """
    with ExitStack() as stack:

        def start(*sources, public=False, **options):
            settings = Settings(port=0, **{"allow_host": ("lect.test",) * public} | options)
            server, listener = make_server(create_app(sources, settings)), listen(settings)
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            client = httpx.Client(base_url=address, trust_env=False, timeout=60)
            client.address, client.token = address, settings.token
            return stack.enter_context(client)

        yield start


@pytest.fixture
def launch(tmp_path):
    """Run a serving command in a process of its own, and give the process and its address."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "lect", *map(str, arguments), "--port=0", "--no-open"]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path)
            stack.enter_context(process)
            stack.callback(process.send_signal, signal.SIGKILL)
            for line in process.stdout:
                if found := re.match(r"Serving at (\S+)/", line):
                    return process, found[1]
            pytest.fail("The server did not start.")

        yield start


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome")
        program = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(program).exists():
            pytest.skip("No browser: install chromium, or run `playwright install chromium`.")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open an address as a new visitor. A console error or a request elsewhere fails the test.

    A test that provokes an error on purpose clears `page.problems`. One that calls `page.route`
    passes `intercept=True`, which also turns off the browser's cache.
    """
    problems, contexts = [], []

    def open_page(address, phone=False, intercept=False, **options):
        size = {"width": 390, "height": 800} if phone else {"width": 1200, "height": 800}
        options |= {"viewport": size, "has_touch": phone, "is_mobile": phone}
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        if intercept:
            # Requests can slip past while Chromium switches interception on, so it stays on.
            page.context.route("**/never-requested", lambda route: route.abort())
        else:
            page.route = lambda *_, **__: pytest.fail("Open the page with intercept=True.")
        own = (urlsplit(address).netloc, "")

        def check(request):
            if urlsplit(request.url).netloc not in own:
                problems.append(f"request to {request.url}")

        page.on("request", check)
        page.on("console", lambda entry: entry.type == "error" and problems.append(entry.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.problems = problems
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        for page in context.pages:
            # A handler that is cut short would raise its error in whichever test comes next.
            page.unroute_all(behavior="ignoreErrors")
        context.close()
    assert not problems
