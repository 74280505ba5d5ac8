import base64
import re
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

import lect
from lect.web import Settings, create_app

NEW_ENGLANDER = {
    "soda",
    "grinder",
    "rotary",
    "bubbler",
    "sneakers",
    "carriage",
    "wicked",
    "jimmies",
}
TEXAN = {"coke", "y'all", "crawfish", "eighteen-wheeler", "tennis shoes", "garage sale"}
SCRIPT = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    survey = lect.datasets.load_simulated_dialect_survey(700)
    model = lect.DialectModel(network=False, k=30, sigma_km=200, alpha=2)
    path = tmp_path_factory.mktemp("quiz") / "us.lect"
    model.fit(survey.responses, questions=survey.questions).save(path)
    return path


@pytest.fixture(scope="module")
def model(model_file):
    return lect.load(model_file)


def reply(model, name, *words, write_in=""):
    question = model.questions[name]
    codes = [question.codes[question.index(word)] for word in words]
    return {"question": name, "codes": codes, "write_in": write_in}


def step(client, *answers, seed=0):
    response = client.post("/us/api/step", json={"answers": answers, "seed": seed})
    assert response.status_code == 200, response.text
    return response.json()


def take(clients, words, seed=0):
    """Tick these words and skip the other questions, asking each server in turn."""
    answers = []
    while question := (last := step(clients[len(answers) % len(clients)], *answers, seed=seed))[
        "question"
    ]:
        codes = [option["code"] for option in question["answers"] if option["text"] in words]
        answers.append({"question": question["id"], "codes": codes})
    return answers, last


def levels(layer):
    return np.frombuffer(base64.b64decode(layer), np.uint8) / 255


def test_speakers_end_at_home_whichever_worker_serves_each_step(serve, model_file, model):
    one, another = serve(model_file), serve(model_file)
    answers, last = take([one], NEW_ENGLANDER)
    assert len({answer["question"] for answer in answers}) == last["length"] == 25
    assert last["guess"]["lat"] > 41 and last["guess"]["lon"] > -73.5
    assert take([one, another], NEW_ENGLANDER) == (answers, last)
    southern = take([one], TEXAN)[1]["guess"]
    assert southern["lat"] < 36.5 and -104 < southern["lon"] < -78

    given = {}
    for answer in answers[:6]:
        assert answer["question"] == model.next_question(given, seed=0).id
        given[answer["question"]] = answer["codes"]


def test_the_result_and_its_layers_are_the_models(serve, model_file, model):
    client = serve(model_file)
    words = {"drink": ["soda", "tonic"], "circle": ["rotary"], "shoes": ["sneakers"]}
    last = step(client, *(reply(model, name, *said) for name, said in words.items()))
    result = client.post("/us/api/result", json={"link": last["link"]}).json()
    location = model.locate(words)
    assert result["guess"] == last["guess"] and result["guess"]["place"] == location.place
    for name, clue in (("most_similar", "clue"), ("least_similar", "counter_clue")):
        expected = [(city.name, getattr(city, clue).answer) for city in getattr(location, name)]
        assert [(city["name"], city["clue"]["answer"]) for city in result[name]] == expected
        assert len(expected) == 3
    assert result["clues"][0]["map"]["answers"] == [location.clues[0].answer]

    alike = np.interp(
        levels(result["likeness"]["shares"]), (0, 0.5, 1), result["likeness"]["scale"]
    )
    assert alike == pytest.approx(location.similarity, abs=0.005)
    said = levels(last["said"]["shares"]) * last["said"]["top"]
    assert said == pytest.approx(model.surface("shoes", "sneakers"), abs=0.003)
    outlined = levels(result["guess"]["heat"]) >= 0.5
    mass = location.posterior @ location.region
    assert location.posterior @ outlined == pytest.approx(mass, abs=0.08)

    grid = client.get("/us/api/map", params={"v": result["map"]})
    assert (grid.headers["content-encoding"], len(grid.json()["row"])) == ("gzip", len(said))
    assert "immutable" in grid.headers["cache-control"]
    assert client.get("/us/api/map", headers={"accept-encoding": "identity"}).json() == grid.json()


def test_a_write_in_counts_as_what_it_spells_and_stays_out_of_the_link(serve, model_file, model):
    client = serve(model_file)

    def link(*words, write_in=""):
        return step(client, reply(model, "drink", *words, write_in=write_in))["link"]

    assert link("other", write_in=" Soft-Drink! ") == link("soft drink")
    assert link(write_in="Grandma Jones's brew") == link("other")
    assert link(write_in=model.questions["drink"].codes[1]) == link("other")


def test_the_quiz_keeps_to_its_length_and_pool_and_skips_place_nobody(serve, model, tmp_path):
    model.with_pool(["shoes", "cart"]).save(tmp_path / "us.lect")
    assert len(take([serve(tmp_path / "us.lect", ask=1)], ())[0]) == 1
    client = serve(tmp_path / "us.lect")
    answers, last = take([client], ())
    assert {answer["question"] for answer in answers} == {"shoes", "cart"}
    assert last["guess"] is last["said"] is None
    assert client.post("/us/api/result", json={"link": last["link"]}).json()["guess"] is None


def test_mistakes_get_a_400_with_their_cause(serve, model_file):
    client = serve(model_file)
    for body, cause in (
        ({"answers": {"drink": "1"}}, "must be a list"),
        ({"answers": ["drink"]}, "must be an object"),
        ({"answers": [{"question": "drnk"}]}, "Did you mean 'drink'"),
        ({"answers": [{"question": "drink", "codes": [1]}]}, "has no code"),
        ({"answers": [{"question": "drink", "codes": ["1"] * 99}]}, "has only"),
        ({"answers": [{"question": "drink", "write_in": "x" * 201}]}, "longer than 200"),
        ({"answers": [{"question": "drink"}] * 2}, "answered twice"),
        ({"seed": -1}, "must be from 0"),
    ):
        response = client.post("/us/api/step", json=body)
        assert response.status_code == 400 and cause in response.json()["error"]
    assert "damaged" in client.post("/us/api/result", json={"link": "AQ"}).json()["error"]
    assert client.post("/us/api/respond", json={}).status_code == 404

    junk = st.recursive(
        st.none() | st.integers() | st.text(max_size=5) | st.sampled_from(["drink", "1"]),
        lambda inner: st.lists(inner, max_size=3),
        max_leaves=4,
    )
    entry = st.fixed_dictionaries(
        {"question": st.just("drink") | junk}, optional={"codes": junk, "write_in": junk}
    )

    @settings(
        max_examples=60,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(entry, max_size=2))
    def never_fails(answers):
        assert client.post("/us/api/step", json={"answers": answers}).status_code in (200, 400)

    never_fails()


def test_the_host_rewords_the_quiz_from_its_own_download(serve, model_file, model, tmp_path):
    wording = pl.read_csv(BytesIO(serve(model_file).get("/us/wording").content))
    changes = {"start": "Lass!", "title": "Iwwerschriwwen", "question.drink": "Wat drénks du?"}
    changed = pl.col("key").replace_strict(changes, default=pl.col("text"))
    wording.with_columns(text=changed).write_csv(path := tmp_path / "lb.csv", separator=";")
    model.with_pool(["drink"]).save(tmp_path / "us.lect")
    client = serve(tmp_path / "us.lect", wording=path, title=SCRIPT, intro="Moien {x}")
    page = client.get("/us/").text
    assert "Lass!" in page and "Moien {x}" in page and "&lt;img" in page and SCRIPT not in page
    assert step(client)["question"]["text"] == "Wat drénks du?"

    for row, cause in (("Strat,Go", "Did you mean 'start'"), ("near,Bei {town}", "'{place}'")):
        path.write_text(f"Key,Text\n{row}\n")
        with pytest.raises(lect.LectError, match=cause):
            create_app([model_file], Settings(wording=path))


def test_a_shared_link_previews_its_place(serve, model_file, model):
    client = serve(model_file)
    last = step(client, reply(model, "circle", "rotary"))
    preview = f'from near {last["guess"]["place"]}">'
    assert preview in client.get("/us/", params={"r": last["link"]}).text
    assert preview not in client.get("/us/", params={"r": SCRIPT}).text


def at_question(page, number):
    expect(page.locator("#count")).to_contain_text(f"Question {number} of")
    return page.locator("#question").text_content()


def test_the_quiz_by_keyboard_to_a_link_and_an_image(serve, visit, model_file):
    page = visit(serve(model_file, ask=4).address + "/us/")
    expect(page.locator("#cover canvas")).to_be_visible()
    expect(page.locator(".credit")).to_contain_text("Simulated survey")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    first = at_question(page, 1)
    expect(page.locator("#how")).to_contain_text("as you spoke growing up")
    expect(page.locator("#next")).to_be_disabled()
    words = page.locator(".option span").all_text_contents()
    for key in ("1", "2", "Enter"):
        page.keyboard.press(key)
    second = at_question(page, 2)
    expect(page.locator("#question")).to_be_focused()
    expect(page.locator("#said-title")).to_have_text(f"“{words[0]}”, “{words[1]}”")
    expect(page.locator("#announcer")).to_contain_text("Narrowed to")
    expect(page.locator("#guess-map .region")).to_have_attribute("d", re.compile("^M"))

    page.get_by_role("button", name="Back").press("Enter")
    assert at_question(page, 1) == first
    expect(page.locator(".option :checked")).to_have_count(2)
    page.keyboard.press("Enter")
    assert at_question(page, 2) == second
    page.reload()
    assert at_question(page, 2) == second
    page.get_by_role("button", name="Skip").press("Enter")
    at_question(page, 3)
    page.get_by_role("checkbox", name="Other", exact=True).press("Space")
    page.keyboard.type(f"1 {SCRIPT}\n")
    at_question(page, 4)
    page.keyboard.press("1")
    page.keyboard.press("Enter")

    expect(page.locator("#verdict")).to_contain_text("You sound like you’re from near")
    expect(page.locator(".cities li")).to_have_count(6)
    page.get_by_label("Where you are probably from", exact=True).press("ArrowRight")
    expect(page.get_by_role("img", name="Who talks like you")).to_be_visible()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save image").press("Enter")
    from matplotlib.image import imread

    image = imread(saved.value.path(), "png")
    warmth = image[400:1300, :, 0] - image[400:1300, :, 2]
    assert image.shape[1] == 1800 and (warmth > 0.3).mean() > 0.005 < (warmth < -0.1).mean()

    page.get_by_role("button", name="Copy link").press("Enter")
    friend = visit(page.locator("#link").input_value(), phone=True)
    expect(friend.locator("#verdict em")).to_have_text(page.locator("#verdict em").text_content())
    assert friend.locator(".cities").text_content() == page.locator(".cities").text_content()
    friend.get_by_role("button", name="Take the quiz yourself").first.tap()
    expect(friend.get_by_role("button", name="Start the quiz")).to_be_visible()

    page.go_back()
    at_question(page, 4)


def test_a_phone_adds_its_answers_and_takes_them_back(serve, visit, model_file, tmp_path):
    client = serve(model_file, ask=1, collect=tmp_path / "responses.db")
    page = visit(client.address + "/us/", phone=True)
    page.get_by_role("button", name="Start the quiz").tap()
    page.locator(".option").first.tap()
    page.get_by_role("button", name="See my map").tap()
    page.get_by_label("Town where you grew up").fill("Springfield")
    expect(page.locator("#towns option[value='Springfield, Illinois']")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_label("Age", exact=True).fill("41")
    page.get_by_label("Gender").select_option("Female")
    page.locator("#send").tap()
    assert len(client.get("/us/export").text.splitlines()) == 1
    page.get_by_label("I agree").tap()
    page.locator("#send").tap()
    expect(page.locator("#stored")).to_contain_text("can’t place that town")
    page.get_by_label("Town where you grew up").fill("Springfield, Illinois")
    expect(page.locator("#town-hint")).to_contain_text("take that for Springfield, Illinois")
    page.locator("#send").tap()
    expect(page.locator("#stored")).to_contain_text("Thank you")
    (row,) = lect.read_table(tmp_path / "responses.db").frame.to_dicts()
    assert (row["age"], row["gender"], round(float(row["lat"]))) == ("41", "female", 40)
    expect(visit(page.url).locator("#collect")).to_be_hidden()
    page.reload()
    expect(page.locator("#stored")).to_contain_text("Your town: Springfield, Illinois")
    page.get_by_role("button", name="Delete my answers").tap()
    expect(page.locator("#stored")).to_contain_text("deleted")
    assert len(client.get("/us/export").text.splitlines()) == 1
    page.get_by_role("button", name="Undo").press("Enter")
    expect(page.locator("#stored")).to_contain_text("Thank you")
    assert lect.read_table(tmp_path / "responses.db").frame["age"].to_list() == ["41"]

    page.go_back()
    page.locator(".option").nth(1).tap()
    page.get_by_role("button", name="See my map").tap()
    expect(page.locator("#stored")).to_contain_text("earlier answers are stored")
    expect(page.get_by_label("Town where you grew up")).to_have_value("Springfield, Illinois")


def test_a_damaged_link_or_a_lost_connection_is_explained_and_costs_nothing(
    serve, visit, model_file
):
    page = visit(serve(model_file).address + "/us/?r=AQIDBAUGBw", intercept=True)
    expect(page.get_by_role("alert")).to_contain_text("damaged or cut short")
    page.route("**/model-*", lambda route: route.abort())
    page.get_by_role("button", name="Start the quiz").click()
    page.locator(".option").first.click()
    page.locator("#next").click()
    expect(page.get_by_role("alert")).to_contain_text("can’t be loaded")
    page.unroute("**/model-*")
    page.locator("#next").press("Enter")
    at_question(page, 2)
    assert all("Failed to load resource" in problem for problem in page.problems)
    page.problems.clear()


def test_a_second_tap_does_nothing_and_going_back_or_starting_again_loses_nothing(
    serve, visit, model_file
):
    page = visit(serve(model_file).address + "/us/")
    page.get_by_role("button", name="Start the quiz").press("Enter")
    at_question(page, 1)
    # Made together, these are as close in time as a double tap, however busy the machine is.
    page.evaluate("""async () => {
      const [skip, progress] = ["skip", "progress"].map((id) => document.getElementById(id));
      const taps = [1, 2].map((detail) => new MouseEvent("click", { detail, bubbles: true }));
      skip.dispatchEvent(taps[0]);
      while (progress.value < 1) await new Promise((resolve) => setTimeout(resolve, 20));
      skip.dispatchEvent(taps[1]);
    }""")
    for number in range(2, 10):
        at_question(page, number)
        page.keyboard.press("1")
        page.keyboard.press("Enter")
    for number in (10, 9, 8):
        at_question(page, number)
        page.locator("#back").press("Enter")
    at_question(page, 7)
    page.get_by_role("button", name="Finish now").press("Enter")
    expect(page.locator("#basis")).to_contain_text("from 8 of your answers")
    page.get_by_role("button", name="Start again").press("Enter")
    page.get_by_role("button", name="my earlier answers").press("Enter")
    expect(page.locator("#basis")).to_be_visible()
    expect(page.locator("#basis")).to_contain_text("from 8 of your answers")
