"""`lect app`, from a dropped workbook to its results."""

import hashlib
import json
import re
import runpy
import shlex
import shutil
import time
from contextlib import contextmanager
from io import BytesIO

import httpx
import numpy as np
import openpyxl
import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import lect
from benchmarks.validity.texts import written
from lect.workflows.project import results
from lect.workflows.project.folder import Project

TOKEN, SLOW = "a-token-for-the-tests", 240_000
MARKUP = "<img src=x onerror=alert(1)>"


def posts(rows=400):
    random = np.random.default_rng(0)
    party = random.random(rows) < 0.5
    rude = random.random(rows) < np.where(party, 0.55, 0.2)
    texts = written(random, rude - 0.5, 1)
    texts = [
        f"{text} {'fool' if is_rude else 'friend'}"
        for text, is_rude in zip(texts, rude, strict=True)
    ]
    texts[0] += MARKUP
    return pl.DataFrame({"party": np.where(party, "left", "right"), "post": texts})


class App(httpx.Client):
    def act(self, action, **fields):
        response = self.post(f"/api/{action}", json=fields)
        assert response.status_code == 200, response.text
        return response.json()

    def add(self, name, content):
        drop = hashlib.sha256(name.encode() + content).hexdigest()[:20]
        self.post("/api/upload", params={"drop": drop, "name": name}, content=content)
        return self.act("uploaded", drop=drop, as_corpus=True)["added"][0]

    def settled(self, address):
        """The page, once no work is under way on it."""
        for _ in range(SLOW // 100):
            response = self.get(address)
            assert response.status_code == 200, response.text
            if "data-busy" not in response.text:
                return response.text
            time.sleep(0.1)
        pytest.fail("The work never ended.")


@pytest.fixture
def start(launch, monkeypatch):
    monkeypatch.setenv("LECT_TOKEN", TOKEN)

    @contextmanager
    def run(*flags):
        process, address = launch("app", "study", *flags)
        headers = {"authorization": f"Bearer {TOKEN}"}
        with App(base_url=address, headers=headers, trust_env=False, timeout=60) as app:
            app.process, app.address = process, address
            yield app

    return run


def accessible(page):
    found = Axe().run(page).response["violations"]
    assert [(fault["id"], fault["nodes"][0]["html"]) for fault in found] == []


def appears(page, wanted):
    """Wait for it, unless the page reports a failure first."""
    wanted.or_(page.locator(".failure, #problem:visible")).first.wait_for()
    assert wanted.count(), page.inner_text("body")


def press(page, name, role="button"):
    page.wait_for_timeout(450)  # or it would count as a second tap
    page.get_by_role(role, name=name, exact=True).first.click()


def test_a_study_goes_from_a_workbook_to_results_that_equal_the_commands(
    start, visit, cli, tmp_path
):
    posts().write_excel(workbook := tmp_path / "my posts.xlsx")
    with start() as app:
        page = visit(f"{app.address}/?token={TOKEN}")
        page.set_default_timeout(SLOW)
        accessible(page)
        page.set_input_files("#files", workbook)
        page.get_by_label("400 rows. The texts are in").wait_for()
        assert page.input_value("#text") == "post" and MARKUP in page.inner_text(".texts")
        page.get_by_label("Words to find").fill("FOOL")
        press(page, "Search")
        page.get_by_text(f"of {posts()['post'].str.contains('fool').sum()} texts").wait_for()
        accessible(page)

        press(page, "Next: the codebook", "link")
        page.get_by_label("Variable", exact=True).fill("tone")
        for at, label in enumerate(("rude", "civil")):
            page.get_by_label("Label", exact=True).nth(at).fill(label)
        page.reload()
        expect(page.get_by_label("Label", exact=True).last).to_have_value("civil")
        accessible(page)
        press(page, "Save, and go on to coding")

        page.get_by_label("Texts in the random sample").fill("80")
        accessible(page)
        press(page, "Start the round")
        press(page, "Code texts", "link")
        page.get_by_role("textbox").fill("ann")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="civil").wait_for()
        coding = lect.CodingRound(tmp_path / "study/coding/round.db")
        ann = coding.join("ann")

        def code(count):
            for turn in (coding.current(ann) for _ in range(count)):
                coding.code(ann, turn["item"], "rude" if "fool" in turn["text"] else "civil")

        code(80)
        assert "changed macro-F1 by" in app.settled("/code")
        code(11)  # the first was on the coder's page already
        assert coding.to_frame()["selection"].to_list() == ["random"] * 81 + ["uncertain"] * 10
        page.goto(f"{app.address}/code")
        page.get_by_text("Random sample: 81 texts, done").wait_for()
        accessible(page)

        press(page, "Next: train", "link")
        press(page, "Train")
        page.get_by_text("Scores are on the 81 texts of the random sample").wait_for()
        accessible(page)
        press(page, "Next: results", "link")
        press(page, "Label every text")
        page.locator("#shares-form").get_by_label("party").check()
        press(page, "Estimate shares")
        page.select_option("#outcome", label="tone is rude")
        page.locator("[data-formula]").get_by_label("party").check()
        press(page, "Fit a regression")
        appears(page, page.get_by_role("cell", name="party[T.right]"))
        accessible(page)
        with page.expect_download() as saved:
            press(page, "Download labelled.xlsx", "link")
        rows = list(openpyxl.load_workbook(BytesIO(saved.value.path().read_bytes())).active.values)
        assert [row[:2] for row in rows[1:]] == posts().rows() and rows[0][2] == "predicted"
        press(page, "Read the report", "link")
        page.get_by_text("For your methods section").wait_for()
        page.go_back()

        shutil.copytree(tmp_path / "study", again := tmp_path / "again")
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(again)
            found = results.records(Project("."))
            shutil.rmtree("results")
            (again / "script.py").write_bytes(app.get("/reproduce.py").content)
            runpy.run_path("script.py")
            for record in found.values():
                for name in record.call.outputs.values():
                    if name.endswith(("shares.csv", "coefficients.csv")):
                        assert (again / name).read_bytes() == app.get(f"/files/{name}").content
            commands = re.findall(r"(?m)^lect (.*)", app.get("/reproduce.sh").text)
            for command, record in zip(commands, found.values(), strict=True):
                printed = cli(*shlex.split(command), "--json").json
                assert printed == record.figures | {"notes": printed["notes"]}
        assert len(commands) == 4 and "Out of date" not in app.get("/results").text

        code(1)
        coding.close()
        page.reload()
        expect(page.get_by_text("Out of date.")).to_have_count(3)
        press(page, "Update")
        expect(page.locator("[data-busy]")).to_have_count(0, timeout=SLOW)
        assert "Out of date" not in app.settled("/train")
        press(page, "Delete")
        press(page, "Keep it")
        assert page.locator(".outcome").count() == 3
        press(page, "Delete")
        page.locator("#question-yes").click()
        expect(page.locator(".outcome")).to_have_count(2)
    assert (tmp_path / "study/data/my posts.xlsx").read_bytes() == workbook.read_bytes()


def test_a_killed_app_finishes_what_it_was_asked_and_a_cancelled_run_keeps_the_last(
    start, tmp_path
):
    with start() as app:
        app.add("posts.csv", posts().write_csv().encode())
        app.settled("/")
        app.act("label-column", column="party")
        key = app.act("run", step="train")["key"]
        assert app.act("run", step="train")["key"] == key
        app.process.kill()
        app.process.wait()
    with start() as app:
        assert "Read the report" in app.settled("/train")
        model = (tmp_path / "study/results" / key / "model.lect").read_bytes()
        app.act("run", step="train", group="party")
        app.act("cancel", key=key)
        for _ in range(SLOW // 100):
            if "Read the report" in app.settled("/train"):
                break
            time.sleep(0.1)
        assert app.get(f"/files/results/{key}/model.lect").content == model


def test_where_the_reader_stops_the_page_asks(start):
    rows = (f"{n % 5}\t{n % 7 + 1},{n % 9 + 1}00\n" if n % 10 else "1\t\n" for n in range(60))
    with start() as app:
        file = app.add("survey.tsv", ("rooms\tsize\n" + "".join(rows)).encode())
        app.settled(f"/impute?file={file}")
        app.act("run", step="impute", data=file)
        asked = app.settled("/impute")
        assert "“Decimal mark”" in asked and 'id="asked-' in asked and "--decimal" not in asked
        app.act("reading", file=file, decimal=",")
        assert "--decimal , " in app.settled("/impute")


def test_only_the_owner_gets_in_and_only_to_the_folder(start, tmp_path, cli):
    (tmp_path / "secret.csv").write_text("text\nsecret\n")
    with start() as app:
        for name in ("../secret.csv", "a/../../b.csv", ".lect/lock", "a/" * 9 + "b.csv"):
            given = {"drop": "12345678", "name": name}
            assert app.post("/api/upload", params=given, content=b"x").status_code == 400
        assert app.add("a.csv", b"text\none\n") == app.add("a.csv", b"text\none\n")
        assert app.add("a.csv", b"text\ntwo\n") == "data/a (2).csv"
        (tmp_path / "study/data/link.csv").symlink_to(tmp_path / "secret.csv")
        (tmp_path / "study/data/folder").mkdir()
        (tmp_path / "study/data/folder/a.txt").symlink_to(tmp_path / "secret.csv")
        for name in (
            "data/link.csv",
            "data/folder",
            "..%2fsecret.csv",
            ".lect/lock",
            str(tmp_path),
        ):
            assert app.get(f"/files/{name}").status_code == 400
            assert app.post("/api/corpus", json={"file": name}).status_code == 400
        outside = {"step": "scale", "data": "data/a.csv", "stop_words": "../secret.csv"}
        assert app.post("/api/run", json=outside).status_code == 400
        with httpx.Client(base_url=app.address, trust_env=False) as stranger:
            for address in ("/", "/code", "/files/data/a.csv", "/reproduce.sh", "/?token=wrong"):
                assert stranger.get(address).status_code == 401
            assert stranger.post("/api/examples").status_code == 401
            app.act("codebook", rows=[{"label": "yes"}, {"label": "no"}])
            app.settled("/")
            app.act("round", random_sample=20)
            app.settled("/code")
            coding = lect.CodingRound(tmp_path / "study/coding/round.db")
            assert stranger.get("/round/").status_code == 401
            invited = f"/round/?token={coding.settings['token']}"
            coding.close()
            assert stranger.get(invited, follow_redirects=True).status_code == 200
            for address in ("/", "/round/progress", "/round/export", "/files/coding/round.db"):
                assert stranger.get(address).status_code == 401
        assert app.post("/api/examples", headers={"origin": "http://other.test"}).status_code == 403
        assert app.get("/", headers={"host": "other.test"}).status_code == 400
        assert "open in another" in cli("app", "study", "--no-open").err
    (tmp_path / "study/lect-project.json").write_text(json.dumps({"format": 99}))
    assert "newer lect" in cli("app", "study", "--no-open").err


def test_the_other_tasks_run_on_the_built_in_data(start, visit, tmp_path):
    with start() as app:
        page = visit(f"{app.address}/?token={TOKEN}")
        page.set_default_timeout(SLOW)
        press(page, "Try the built-in data")
        appears(page, page.get_by_label("rows. The texts are in"))
        press(page, "Other tasks", "link")
        accessible(page)
        press(page, "Measure agreement", "link")
        page.select_option("#file", label="simulated-codes.csv")
        press(page, "Measure agreement")
        page.locator(".findings").get_by_text("Krippendorff's alpha is 0.487").wait_for()
        accessible(page)
