import shutil
import threading
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import lect
from lect.web import Settings, create_app

QUESTIONS = """question_id,question,answer_code,answer
drink,A fizzy drink?,1,soda
drink,,2,pop
drink,,3,"well, it depends"
you,Several <b>people</b>?,1,you guys
you,,2,y'all
granny,Your grandmother?,,
"""
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def pilot(tmp_path):
    (tmp_path / "pilot.csv").write_text(QUESTIONS)
    return tmp_path / "pilot.csv"


def respond(client, drink=("1",), write_in="", more=(), **details):
    answers = [{"question": "drink", "codes": drink, "write_in": write_in}, *more]
    return client.post("/pilot/api/respond", json={"answers": answers, "consent": True} | details)


def exported(client):
    return pl.read_csv(BytesIO(client.get("/pilot/export").content), infer_schema=False)


def test_a_pilot_runs_from_a_questions_file_alone(serve, visit, pilot):
    page = visit(serve(pilot).address + "/pilot/", phone=True)
    page.get_by_role("button", name="Start the survey").tap()
    page.get_by_label("pop").tap()
    page.get_by_label("Other").tap()
    page.get_by_label("In your own words").fill("<i>fizz</i>")
    page.get_by_role("button", name="Next").tap()
    expect(page.locator("#question")).to_have_text("Several <b>people</b>?")
    page.get_by_role("button", name="Skip").tap()
    expect(page.locator("#question")).to_have_text("Your grandmother?")
    expect(page.locator(".option")).to_have_count(0)
    page.get_by_label("In your own words").fill("Nan")
    page.get_by_role("button", name="Finish").tap()
    page.get_by_label("Town where you grew up").fill("Leeds")
    page.get_by_label("I agree").tap()
    page.get_by_role("button", name="Send my answers").tap()
    expect(page.locator("#stored")).to_contain_text("Thank you")
    (row,) = lect.read_table(pilot.with_name("pilot-responses.db")).frame.to_dicts()
    assert [row[name] for name in ("drink", "you", "granny")] == [
        "pop|Other: <i>fizz</i>",
        None,
        "Other: Nan",
    ]
    assert float(row["lat"]) == pytest.approx(53.8, abs=0.1) and "I agree" in row["consent"]


def test_a_long_pilot_gives_each_taker_a_share_in_the_files_order(serve, pilot):
    client, asked = serve(pilot, ask=2), set()
    for seed in range(12):
        answers = []
        body = {"answers": answers, "seed": seed}
        while question := client.post("/pilot/api/step", json=body).json()["question"]:
            answers.append({"question": question["id"]})
        asked.add(tuple(answer["question"] for answer in answers))
    assert asked == {("drink", "you"), ("drink", "granny"), ("you", "granny")}


def test_the_file_and_each_export_go_straight_into_training(serve, cli, pilot, tmp_path):
    client, random = serve(pilot), np.random.default_rng(0)
    towns = {"Boston, MA": "1", "Albany, NY": "1", "Chicago": "2", "Omaha, Nebraska": "2"}
    for number in range(48):
        place, code = list(towns.items())[number % 4]
        you = {"question": "you", "codes": [str(random.integers(1, 3))]}
        granny = {"question": "granny", "write_in": random.choice(["Nan", "=Oma", "Mimi"])}
        drink = [code, "3"] if number % 7 == 0 else [code]
        respond(client, drink, "Tonic" * (number % 12 == 0), [you, granny], place=place)
    (tmp_path / "export.csv").write_bytes(client.get("/pilot/export").content)
    (tmp_path / "export.xlsx").write_bytes(client.get("/pilot/export?format=xlsx").content)
    (tmp_path / "questions.csv").write_bytes(client.get("/pilot/questions").content)

    cli("dialect", "train", tmp_path / "pilot-responses.db", "-o", tmp_path / "pilot.lect")
    models = [lect.load(tmp_path / "pilot.lect")] + [
        lect.DialectModel(network=False).fit(tmp_path / name, questions=tmp_path / "questions.csv")
        for name in ("export.csv", "export.xlsx")
    ]
    for model in models:
        assert model.pool_ == ["drink", "you", "granny"]
        assert set(model.questions["drink"].answers) == {"soda", "pop", "well, it depends", "Tonic"}
        assert set(model.questions["granny"].answers) == {"Nan", "=Oma", "Mimi"}
        assert model.locate({"drink": "pop"}).lon < -85 < model.locate({"drink": "soda"}).lon

    # The trained quiz carries on in the pilot's file.
    client = serve(tmp_path / "pilot.lect", collect=tmp_path / "pilot-responses.db")
    respond(client, ["Tonic"])
    assert exported(client)["drink"].to_list()[47:] == ["pop", "Tonic"]


def test_nothing_is_stored_without_consent_or_with_a_mistake(serve, pilot):
    client = serve(pilot)
    for details, cause in (
        ({"consent": False}, "without consent"),
        ({"consent": "yes"}, "true or false"),
        ({"drink": []}, "no answer to store"),
        ({"age": 500}, "from 1 to 120"),
        ({"gender": "=1+1"}, "no gender"),
        ({"receipt": "short"}, "16 characters"),
        ({"place": "x" * 121}, "longer than"),
    ):
        response = respond(client, **details)
        assert response.status_code == 400 and cause in response.json()["error"]
    assert exported(client).is_empty()


def test_a_receipt_replaces_or_erases_only_its_own_response(serve, pilot):
    client, path = serve(pilot), pilot.with_name("pilot-responses.db")
    respond(client)
    receipt = respond(client, write_in="first secret").json()["receipt"]
    respond(client, write_in="second secret", receipt=receipt)
    assert exported(client)["drink"].to_list() == ["soda", "soda|Other: second secret"]
    assert receipt.encode() not in path.read_bytes() and b"127.0.0.1" not in path.read_bytes()
    for offered, deleted in (("x" * 20, False), (receipt, True), (receipt, False)):
        assert client.post("/pilot/api/withdraw", json={"receipt": offered}).json() == {
            "deleted": deleted
        }
    assert exported(client)["drink"].to_list() == ["soda"] and b"secret" not in path.read_bytes()


def test_an_unclear_town_is_kept_as_typed_and_never_guessed(serve, pilot):
    client = serve(pilot)
    typed = ["Cambridge", "Cambridge, Massachusetts", "=HYPERLINK(1)", "(", "n/a"]
    located = [respond(client, place=place).json()["located"] for place in typed]
    assert located == [False, True, False, False, False]
    assert exported(client)["place"].to_list()[:3] == [*typed[:2], "'=HYPERLINK(1)"]
    towns = client.post("/pilot/api/towns", json={"text": "cambri"}).json()["towns"]
    assert towns[:3] == ["Cambridge, England", "Cambridge, Ontario", "Cambridge, Massachusetts"]
    assert all(respond(client, place=town).json()["located"] for town in towns)


def test_off_loopback_anyone_answers_but_only_the_host_exports(serve, pilot):
    client = serve(pilot, public=True)
    assert respond(client).status_code == 200
    for name in ("export", "questions", "wording"):
        assert client.get(f"/pilot/{name}").status_code == 401
        assert client.get(f"/pilot/{name}", params={"token": client.token}).status_code == 200


def test_questions_may_change_but_another_survey_is_refused(serve, pilot):
    respond(serve(pilot))
    pilot.write_text(QUESTIONS.replace("A fizzy", "A sweet").replace("granny,Your", "gran,Your"))
    assert exported(serve(pilot)).select("drink", "granny", "gran").row(0) == ("soda", None, None)
    for content, cause in (
        ("question_id,question,answer\ndrink,A hot drink?,tea\n", "under the ids 'drink'"),
        ("question_id,question,answer\nroll,Bread?,bap\n", "another survey"),
        ("question_id,question,answer\nAge,How old?,young\n", "another id"),
        ("id,text,label\n1,a tweet,yes\n", "neither a model nor a questions file"),
    ):
        pilot.write_text(content)
        with pytest.raises(lect.LectError, match=cause):
            create_app([pilot], Settings())


def test_a_kill_during_writes_loses_no_acknowledged_response(launch, serve, pilot):
    process, address = launch("serve", pilot)
    acknowledged, enough = [], threading.Event()

    def keep_answering(name):
        with httpx.Client(base_url=address, trust_env=False) as client, suppress(httpx.HTTPError):
            for number in range(10_000):
                you = {"question": "you", "codes": ["2"]}
                respond(client, [], f"{name}{number}", [you]).raise_for_status()
                acknowledged.append(f"Other: {name}{number}")
                if len(acknowledged) >= 40:
                    enough.set()

    takers = [threading.Thread(target=keep_answering, args=[name]) for name in "wxyz"]
    for taker in takers:
        taker.start()
    assert enough.wait(60)
    process.kill()
    for taker in takers:
        taker.join()
    client = serve(pilot)
    stored = exported(client)
    assert set(acknowledged) <= set(stored["drink"]) and set(stored["you"]) == {"y'all"}
    assert respond(client).status_code == 200


def test_stored_responses_open_and_collecting_carries_on(serve, tmp_path):
    path = shutil.copy(STORED / "quiz-responses.db", tmp_path / "responses.db")
    before = lect.read_table(path).frame
    assert before.select("place", "age", "gender", "drink").rows() == [
        ("Boston, MA", "41", "female", "soda|tonic"),
        ("Austin, Texas", None, "male", "coke|Other: sodie"),
        (None, None, None, "pop"),
    ]
    questions = lect.datasets.load_simulated_dialect_survey(10).questions
    questions.write_csv(tmp_path / "pilot.csv")
    client = serve(tmp_path / "pilot.csv", collect=path)
    respond(client)
    assert lect.read_table(path).frame.select(before.columns).head(3).equals(before)
    assert client.post("/pilot/api/withdraw", json={"receipt": "simulated-taker-2"}).json()[
        "deleted"
    ]
    assert exported(client)["response_id"].to_list() == ["1", "2", "4"]


def test_the_other_respondents_settle_the_country_and_the_reply_names_the_town(serve, pilot):
    client = serve(pilot)
    assert respond(client, place="Perth").json()["place"] is None
    for town in ("Leeds", "Hull", "Swindon", "Norwich"):
        respond(client, place=town)
    chosen = [respond(serve(pilot), place=town).json()["place"] for town in ("Perth", "Stoke")]
    assert chosen == ["Perth, Scotland", "Stoke-on-Trent, England"]


def test_an_id_that_passes_to_another_open_or_yes_or_no_question_is_refused(serve, pilot):
    rows = "question_id,question,answer\nw,{},yes\nw,,no\ngran,{},\n"
    pilot.write_text(rows.format("Do you say wicked?", "Your grandmother?"))
    serve(pilot)
    pilot.write_text(
        rows.format("Would you ever say 'wicked'?", "What do you call your grandmother?")
    )
    serve(pilot)
    pilot.write_text(rows.format("Do you say hella?", "What do you call your grandfather?"))
    with pytest.raises(lect.LectError, match="under the ids 'w', 'gran'"):
        create_app([pilot], Settings())
