import threading
from contextlib import suppress
from io import BytesIO

import httpx
import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect

from lect import CodingRound, read_table

TEXTS = ["=1+1", "<script>alert(1)</script>", "@you; =2", "-3.5", "plain"]


@pytest.fixture
def round_file(tmp_path):
    labels = {"yes": "It <b>is</b>", "no": ""}
    CodingRound.start(tmp_path / "round.db", {"text": TEXTS}, "text", labels, overlap=1).close()
    return tmp_path / "round.db"


def code_all(client, name):
    state = client.post("/round/api/join", json={"name": name}).json()
    while state["item"]:
        state = client.post("/round/api/code", json={"item": state["item"], "label": "yes"}).json()


def test_coding_by_keyboard_with_undo_skip_and_a_reload(serve, visit, round_file):
    page = visit(serve(round_file).address)
    page.get_by_role("link", name="Code texts").click()
    page.get_by_label("Your name").fill("Ann")
    page.keyboard.press("Enter")
    expect(page.locator("#coded")).to_have_text("0 coded by you")
    first = page.locator("#text").text_content()
    for key, last in (("1", "Undo “yes”"), ("u", "Undo"), ("2", "Undo “no”"), ("s", "Undo skip")):
        page.keyboard.press(key)
        expect(page.locator("#last")).to_have_text(last)
    page.reload()
    for coded in (1, 2, 3):
        expect(page.locator("#coded")).to_have_text(f"{coded} coded by you")
        assert page.locator("#text").text_content() in TEXTS
        page.keyboard.press("1")
    expect(page.get_by_role("heading", name="That's all")).to_be_visible()
    codes = read_table(round_file).frame
    assert codes.select("coder", "text", "label").row(0) == ("Ann", first, "no")
    assert codes["label"].to_list() == ["no", "yes", "yes", "yes"]


def test_off_loopback_an_invited_phone_codes_by_tapping(serve, visit, round_file):
    client = serve(round_file, public=True)
    invitation = CodingRound(round_file).settings["token"]
    page = visit(f"{client.address}/round/?token={invitation}", phone=True)
    assert "token" not in page.url
    page.get_by_label("Your name").fill("Bo")
    page.get_by_role("button", name="Start coding").tap()
    page.get_by_role("button", name="yes It <b>is</b>").tap()
    expect(page.locator("#coded")).to_have_text("1 coded by you")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_off_loopback_coders_reach_neither_the_export_nor_each_other(serve, round_file):
    client = serve(round_file, public=True)
    invited = {"authorization": f"Bearer {CodingRound(round_file).settings['token']}"}
    assert client.get("/round/").status_code == 401
    assert client.get("/round/?token=wrong&key=wrong").status_code == 401
    assert client.post("/round/api/join", json={"name": "Ann"}).status_code == 401
    key = client.post("/round/api/join", json={"name": "Ann"}, headers=invited).json()["key"]
    for private in ("/round/export", "/round/progress"):
        assert client.get(private, headers=invited).status_code == 401
    assert "progress" not in client.get("/").text
    client.cookies.clear()
    again = client.post("/round/api/join", json={"name": " ann"}, headers=invited)
    assert "already coding" in again.json()["error"]
    assert client.post("/round/api/undo", headers=invited).status_code == 403
    assert client.post(f"/round/api/current?key={key}").json()["coder"] == "Ann"
    assert "progress" in client.get(f"/?token={client.token}", follow_redirects=True).text
    assert key in client.get("/round/progress").text
    assert client.get("/round/export").status_code == 200


def test_exported_text_stays_text_in_a_spreadsheet(serve, round_file):
    client = serve(round_file)
    code_all(client, "=cmd")
    table = pl.read_csv(client.get("/round/export").content, infer_schema=False)
    assert set(table["text"]) == {"'=1+1", TEXTS[1], "@you; =2", "-3.5", "plain"}
    assert set(table["coder"]) == {"'=cmd"}
    sheet = openpyxl.load_workbook(BytesIO(client.get("/round/export?format=xlsx").content)).active
    assert {str(row[3].value) for row in sheet} == {"text", *TEXTS}
    assert all(cell.data_type != "f" for row in sheet for cell in row)


def test_killing_the_server_loses_no_acknowledged_code_and_the_round_resumes(launch, tmp_path):
    pl.DataFrame({"text": [f"text {n}" for n in range(3000)]}).write_csv(tmp_path / "texts.csv")
    command = (
        "coders",
        "label",
        "texts.csv",
        "--text",
        "text",
        "--labels",
        "a,b",
        "-o",
        "round.db",
    )
    process, address = launch(*command)
    acknowledged, busy = [], threading.Event()

    def work(name):
        with (
            httpx.Client(base_url=address, trust_env=False) as client,
            suppress(httpx.TransportError),
        ):
            state = client.post("/round/api/join", json={"name": name}).json()
            while True:
                response = client.post(
                    "/round/api/code", json={"item": state["item"], "label": "a"}
                )
                acknowledged.append((name, state["text"]))
                state = response.json()
                if len(acknowledged) > 60:
                    busy.set()

    coders = [threading.Thread(target=work, args=[name]) for name in ("ann", "bo", "cy")]
    for coder in coders:
        coder.start()
    busy.wait(60)
    process.kill()
    for coder in coders:
        coder.join()
    stored = read_table(tmp_path / "round.db").frame
    assert len(acknowledged) > 60 and set(acknowledged) <= set(
        stored.select("coder", "text").rows()
    )
    _, address = launch(*command)
    state = httpx.post(f"{address}/round/api/join", json={"name": "Ann"}, trust_env=False).json()
    assert state["coded"] == stored.filter(coder="ann").height


BOOK = {
    "variable": ["relevant", "relevant", "topics", "topics", "remark"],
    "kind": ["", "", "any of", "", "note"],
    "label": ["yes", "no", "economy", "<i>health</i>", ""],
    "when": ["", "", "relevant=yes", "", ""],
}


@pytest.fixture
def disputed(tmp_path):
    path = tmp_path / "round.db"
    coding = CodingRound.start(
        path, {"text": ["one"]}, "text", codebook=BOOK, overlap=1, adjudicators="Cy"
    )
    ann = coding.join("Ann")
    coding.code(ann, coding.current(ann)["item"], {"relevant": "yes", "topics": ["economy"]})
    return path


def test_several_variables_are_coded_by_keyboard_and_a_third_person_rules(serve, visit, disputed):
    address = serve(disputed).address
    page = visit(f"{address}/round/")
    page.get_by_label("Your name").fill("Bo")
    page.keyboard.press("Enter")
    expect(page.locator("#text")).to_have_text("one")
    expect(page.get_by_role("group", name="topics")).to_be_hidden()
    for key in ("1", "1", "2", "Enter", "s", "1", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("link", name="Rule on disputed texts").click()
    expect(page.get_by_role("heading", name="That's all")).to_be_visible()
    page.get_by_role("button", name="Change coder").click()
    page.get_by_label("Your name").fill("Cy")
    page.keyboard.press("Enter")
    expect(page.locator("#codes .differs")).to_have_text(["economy", "economy, <i>health</i>"])
    expect(page.get_by_role("checkbox", name="economy")).to_be_checked()
    page.get_by_role("button", name="Rule and go on").click()
    expect(page.locator("#coded")).to_have_text("1 ruled by you")
    assert read_table(disputed).frame.select("topics", "remark", "ruling").rows()[1:] == [
        ("economy|<i>health</i>", "s1", None),
        ("economy", None, "yes"),
    ]


def test_off_loopback_only_adjudicators_see_other_codes(serve, disputed):
    coding = CodingRound(disputed)
    bo = coding.join("Bo")
    coding.code(bo, coding.current(bo)["item"], {"relevant": "no"})
    client = serve(disputed, public=True)
    for name, status in (("Dee", 403), ("Cy", 200)):
        found = client.post(
            f"/round/api/current?key={coding.join(name).key}", json={"ruling": True}
        )
        assert found.status_code == status
    assert len(found.json()["codes"]) == 2
