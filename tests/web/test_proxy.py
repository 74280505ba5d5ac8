"""lect behind nginx with HTTPS, set up as the guide says, on loopback."""

import getpass
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

import lect

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
NAME = "lect.localhost"  # browsers take any such name to loopback
GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "serve.md"
pytestmark = pytest.mark.skipif(
    not (NGINX and shutil.which("openssl")), reason="No proxy: install nginx and openssl."
)


@pytest.fixture
def proxy(tmp_path):
    """Put nginx before an address, and give its own."""
    processes = []

    def start(address):
        certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key"
        command = [*certify.split(), "-out", "certificate", "-subj", f"/CN={NAME}"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        location = re.search(r"```nginx\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        # nginx inherits the listening socket, so there is no race for the port or the start.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setblocking(False)
            port, handle = listener.getsockname()[1], listener.fileno()
            (tmp_path / "nginx.conf").write_text(f"""
                daemon off; user {getpass.getuser()}; pid nginx.pid; error_log stderr; events {{}}
                http {{
                    access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                    server {{
                        listen 127.0.0.1:{port} ssl;
                        ssl_certificate certificate; ssl_certificate_key key;
                        {location.replace("http://127.0.0.1:8000", address)}
                    }}
                }}""")
            command = [NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
            environment = os.environ | {"NGINX": f"{handle};"}
            processes.append(subprocess.Popen(command, env=environment, pass_fds=[handle]))
        return f"https://{NAME}:{port}"

    yield start
    for process in processes:
        process.terminate()
        process.wait()


def test_a_host_invites_a_coder_and_a_visitor_labels_a_large_table(serve, visit, proxy, tmp_path):
    texts, labels = [f"{w} {n}" for n in range(12) for w in ("soup", "goal")], ["food", "sport"]
    lect.TextClassifier("bayes").fit(texts, labels * 12).save(tmp_path / "topics.lect")
    lect.CodingRound.start(tmp_path / "round.db", {"text": texts}, "text", labels).close()
    client = serve(tmp_path / "round.db", tmp_path / "topics.lect", allow_host=(NAME,))
    address = proxy(client.address)

    host = visit(f"{address}/?token={client.token}", ignore_https_errors=True)
    host.get_by_role("link", name="Progress and codes").click()
    invitation = host.get_by_label("The invitation").input_value()
    assert invitation.startswith(f"{address}/round/?token=")
    page = visit(invitation, ignore_https_errors=True)
    assert page.url == f"{address}/round/"
    page.get_by_label("Your name").fill("Ann")
    for key, coded in (("Enter", 0), ("1", 1)):
        page.keyboard.press(key)
        expect(page.locator("#coded")).to_have_text(f"{coded} coded by you")
    cookies = [*host.context.cookies(), *page.context.cookies()]
    assert len(cookies) == 3 and all(cookie["secure"] and cookie["httpOnly"] for cookie in cookies)
    assert page.evaluate("fetch('export').then(reply => reply.status)") == 401

    # Past nginx's own limit of 1 MB, at an address that is redirected to end in a slash.
    (tmp_path / "mine.csv").write_text("text,other\n" + f"soup,{'x' * 1000}\n" * 1100)
    page.goto(f"{address}/topics")
    page.get_by_label("Table", exact=True).set_input_files(tmp_path / "mine.csv")
    page.get_by_label("Download as").select_option("csv")
    with page.expect_download() as download:
        page.get_by_role("button", name="Upload").click()
    download.value.save_as(tmp_path / "labelled.csv")
    assert (
        lect.read_table(tmp_path / "labelled.csv").frame["predicted"].to_list() == ["food"] * 1100
    )
    assert all("401" in problem for problem in page.problems)
    page.problems.clear()
