"""The pages in an installed Firefox. Playwright needs its own build, so this speaks Marionette."""

import json
import os
import shutil
import socket
import subprocess
import time
import zipfile

import pytest

import lect

FIREFOX = shutil.which("firefox-esr")
ENTER = "\ue007"
pytestmark = pytest.mark.skipif(FIREFOX is None, reason="No Firefox: install firefox-esr.")


def eventually(find):
    deadline = time.monotonic() + 120
    while not (found := find()):
        assert time.monotonic() < deadline, "Firefox never got there."
        time.sleep(0.1)
    return found


class Marionette:
    """Each message is its length, a colon and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self._receive()
        self.call("NewSession")

    def _receive(self):
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def _find(self, selector):
        return next(iter(self.call("FindElement", using="css selector", value=selector).values()))

    def type(self, selector, text):
        self.call("ElementSendKeys", id=self._find(selector), text=text)

    def expect(self, selector, text):
        eventually(lambda: text in self.call("GetElementText", id=self._find(selector)))


@pytest.fixture
def firefox(tmp_path):
    preferences = {
        "marionette.port": 0,
        "network.dns.disabled": True,  # so that Firefox's own services reach no host
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        "dom.ipc.processPrelaunch.enabled": False,
        "fission.autostart": False,
    }
    (profile := tmp_path / "profile").mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(tmp_path)}) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(eventually(lambda: announced.exists() and announced.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), 120) as link,
                link.makefile("rwb") as stream,
            ):
                yield Marionette(stream)
        finally:
            process.kill()


def test_coding_predicting_and_uploading(serve, firefox, tmp_path):
    texts, labels = [f"{w} {n}" for n in range(12) for w in ("soup", "goal")], ["food", "sport"]
    lect.TextClassifier("bayes").fit(texts, labels * 12).save(tmp_path / "topics.lect")
    lect.NeighborsClassifier().fit({"size": [1.5, 9.5] * 12, "kind": labels * 12}, "kind").save(
        tmp_path / "kind.lect"
    )
    lect.CodingRound.start(tmp_path / "round.db", {"text": texts}, "text", labels).close()
    address = serve(*(tmp_path / name for name in ("round.db", "topics.lect", "kind.lect"))).address

    firefox.call("Navigate", url=f"{address}/round/")
    firefox.type("#name", f"Ann{ENTER}")
    for key, coded in (("1", 0), ("2", 1), ("u", 2)):
        firefox.expect("#coded", f"{coded} coded by you")
        firefox.type("#text", key)
    firefox.expect("#last", "Undo “food”")

    firefox.call("Navigate", url=f"{address}/kind/")
    firefox.type("#field-1", "9")
    firefox.expect("#verdict", "sport")

    firefox.call("Navigate", url=f"{address}/topics/")
    firefox.type("#text", "soup")
    firefox.expect("#verdict", "food")
    (tmp_path / "mine.csv").write_text("text\nsoup\n")
    firefox.type("#file", str(tmp_path / "mine.csv"))
    firefox.type("#column", ENTER)
    saved = tmp_path / "mine-labelled.xlsx"
    eventually(lambda: zipfile.is_zipfile(saved))
    assert lect.read_table(saved).frame["predicted"].to_list() == ["food"]
