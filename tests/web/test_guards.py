import mimetypes
import socket

import pytest

from lect import CodingRound, LectError
from lect.web import Settings
from lect.web.guards import RateLimit


@pytest.fixture
def round_file(tmp_path):
    CodingRound.start(tmp_path / "round.db", {"text": ["one", "two"]}, "text", ["a", "b"]).close()
    return tmp_path / "round.db"


def test_the_home_page_lists_each_file_under_a_name_of_its_own(serve, round_file):
    client = serve(round_file, round_file)
    assert [m["url"] for m in client.get("/api/models").json()["models"]] == [
        "/round/",
        "/round-2/",
    ]
    for address in ("/", "/round/", "/static/lect.css", "/nowhere"):
        assert "default-src 'none'" in client.get(address).headers["content-security-policy"]
    assert 'href="/round-2/"' in client.get("/").text


@pytest.mark.parametrize(
    ("headers", "status", "public_status"),
    [
        ({"host": "localhost:8000"}, 200, 200),
        ({"host": "[::1]:8000"}, 200, 200),
        ({"host": "other.test"}, 400, 400),
        ({"host": "other.test@localhost"}, 400, 400),
        ({"host": "["}, 400, 400),
        ({"host": "lect.test"}, 400, 200),
        ({"host": "192.0.2.7:8000"}, 400, 200),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200, 200),
        ({"host": "localhost:8000", "origin": "http://localhost:9000"}, 403, 403),
        ({"origin": "https://other.test"}, 403, 403),
        ({"origin": "https://lect.test"}, 403, 200),
        ({"origin": "null"}, 403, 403),
        ({"x-forwarded-for": "192.0.2.7"}, 403, 200),
    ],
)
def test_host_and_origin(serve, round_file, headers, status, public_status):
    assert serve(round_file).get("/", headers=headers).status_code == status
    assert serve(round_file, public=True).get("/", headers=headers).status_code == public_status


def test_malformed_requests_get_their_cause(serve, round_file):
    client = serve(round_file)
    for content, status, cause in [
        (b"{", 400, "not valid JSON"),
        (b"\xff\xfe\x00", 400, "not valid JSON"),
        (b"[" * 100_000, 400, "not valid JSON"),
        (b"[]", 400, "JSON object"),
        (b"{}", 400, "'name' is missing"),
        (b'{"name": 3}', 400, "must be text"),
        (b'{"name": "%b"}' % (b"x" * 61), 400, "longer than 60"),
        (b" " * (2 << 20), 413, "larger than the 1 MB"),
        (iter([b" " * (1 << 20)] * 2), 413, "larger than the 1 MB"),
    ]:
        response = client.post("/round/api/join", content=content)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), cause
    assert client.post("/round/api/join", content=rb'{"name": "\ud83d"}').status_code == 200
    assert client.get("/round/api/join").status_code == 405
    assert "nothing at this address" in client.get("/round/x").json()["error"]


def test_the_rate_is_limited_off_loopback_only(serve, round_file):
    for public, statuses in ((False, {200}), (True, {200, 429})):
        client = serve(round_file, public=public, rate=0.5)
        assert {client.get("/api/models").status_code for _ in range(8)} == statuses


def test_a_visitor_waits_only_for_their_own_requests():
    limit = RateLimit(rate=1)
    assert [limit.wait("2001:db8::1", 0) for _ in range(6)] == [0, 0, 0, 0, 0, 1]
    assert limit.wait("2001:db8::2", 0) == 1
    assert limit.wait("192.0.2.1", 0) == limit.wait("2001:db8::1", 1) == 0


def test_only_loopback_is_private():
    assert not any(Settings(host=host).public for host in (Settings().host, "localhost", "::1"))
    assert all(Settings(host=host).public for host in ("0.0.0.0", "::", "", "192.0.2.7"))
    with pytest.raises(LectError, match="easy to guess"):
        Settings(token="abc")


def test_the_command_explains_a_busy_port_and_a_missing_model(cli, round_file):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", round_file, "--no-open", "--port", taken.getsockname()[1])
    assert outcome.status == 2 and "Try another --port" in outcome.err
    assert "There is no file" in cli("serve", "absent.lect").err
    assert "at least one model" in cli("serve").err


def test_an_allowed_origin_reaches_the_json_routes_and_nothing_else(serve, round_file):
    client = serve(round_file, allow_origin=("https://News.test:443/",))
    news, other = {"origin": "https://news.test"}, {"origin": "https://other.test"}
    asking = {"access-control-request-method": "POST"}
    asking["access-control-request-headers"] = "content-type"
    for response, status in (
        (client.options("/round/api/join", headers=news | asking), 200),
        (client.get("/api/models", headers=news), 200),
        (client.post("/round/api/join", json={}, headers=news), 400),
    ):
        assert response.status_code == status
        assert response.headers["access-control-allow-origin"] == news["origin"]
        assert "access-control-allow-credentials" not in response.headers
    for response in (client.get("/round/export", headers=news), client.get("/", headers=other)):
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    for wrong in ("*", "news.test", "https://news.test/quiz", "null"):
        with pytest.raises(LectError, match="--allow-origin takes"):
            Settings(allow_origin=(wrong,))


def test_visitors_behind_a_trusted_proxy_have_their_own_rate(serve, round_file):
    for proxies, statuses in (((), {200, 429}), (("198.51.100.0/24",), {200})):
        client = serve(round_file, public=True, rate=0.05, trust_proxy=proxies)
        chains = ({"x-forwarded-for": f"192.0.2.{n}, 198.51.100.9"} for n in range(8))
        assert {client.get("/api/models", headers=h).status_code for h in chains} == statuses
    with pytest.raises(LectError, match="--trust-proxy takes"):
        Settings(trust_proxy=("*",))


def test_scripts_have_their_type_whatever_the_system_says(serve, round_file):
    mimetypes.add_type("text/plain", ".js")
    assert "javascript" in serve(round_file).get("/static/lect.js").headers["content-type"]
