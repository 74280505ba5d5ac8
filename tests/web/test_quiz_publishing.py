import json
import re
import threading
from base64 import b64decode
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import lect
from lect.dialect.locate.network import Network
from lect.geo.sphere import distance_km, unit_vectors
from lect.web.quiz.page.publishing import publish_quiz
from lect.web.quiz.sheets import Reply
from lect.web.quiz.steps import Quiz

STORED = Path(__file__).parents[1] / "dialect" / "stored" / "dialect-1.lect"
REPLAY = """async (takers) => {
  const { step, result } = await import("./static/quiz-course.js");
  const found = [];
  for (const [seed, replies] of takers.entries()) {
    const { question, maps, link } = await step(replies, seed);
    const { said, guess } = maps();
    const { likeness, guess: _, ...rest } = await result(link);
    const clues = rest.clues.map(({ answer }) => answer);
    found.push({ ...rest, clues, link, next: question?.id, said: said?.share_overall,
      guess: { ...guess, posterior: null, heat: [...guess.heat] } });
  }
  return found;
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        self.server.asked.append(self.requestline)


@pytest.fixture
def host():
    """A plain file server for a folder, on a port of its own. It keeps what it was `asked`."""
    with ExitStack() as stack:

        def start(folder):
            server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder))
            server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.02]).start()
            stack.enter_context(server)
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture(scope="module")
def survey():
    return lect.datasets.load_simulated_dialect_survey(540)


@pytest.fixture(scope="module")
def model(survey):
    """With a made-up network, since training one is slow and any will do."""
    model = lect.DialectModel(network=False, k=30, sigma_km=200, alpha=2)
    model.fit(survey.responses.head(500), questions=survey.questions)
    locator, random = model.fitted.locator, np.random.default_rng(0)
    shapes = (len(model.fitted.counts), 32), (32,), (32, len(locator.surfaces.zones))
    network = Network(*(random.normal(0, 0.3, shape).astype("f4") for shape in shapes))
    weights = np.linspace(0.3, 0.8, len(locator.calibration.evidence))
    locator = replace(
        locator, network=network, calibration=replace(locator.calibration, network=weights)
    )
    model.fitted_ = replace(model.fitted, locator=locator)
    return model


def answer_all(page, count):
    page.locator("#start").press("Enter")
    for number in range(count):
        expect(page.locator("#progress")).to_have_js_property("value", number)
        page.locator(".option").first.click()
        page.locator("#next").click()
    expect(page.locator("#result-map canvas")).to_be_visible()


def test_the_browsers_scorer_agrees_with_pythons(model, survey, host, visit, tmp_path):
    publish_quiz(model, tmp_path / "quiz", ask=30)
    quiz, takers = Quiz(model, 30), []
    for index, row in enumerate(survey.responses.tail(40).to_dicts()):
        given = [(q, q.read([row[q.id]])[0]) for q in model.questions if row[q.id]]
        takers.append([Reply(q, ticked, "") for q, ticked in given[index % 5 :: 1 + index % 7]])
    sent = [
        [
            {"question": r.question.id, "codes": [r.question.codes[i] for i in r.ticked]}
            for r in replies
        ]
        for replies in takers
    ]
    found = visit(host(tmp_path).address + "/quiz/").evaluate(REPLAY, sent)
    same, apart = [], []
    for seed, (replies, theirs) in enumerate(zip(takers, found, strict=True)):
        step = quiz.step(replies, seed)
        ours, guess = quiz.result(step["link"]), theirs["guess"]
        assert (theirs["link"], theirs["answered"]) == (step["link"], ours["answered"])
        assert theirs["said"] == pytest.approx(
            step["said"] and step["said"]["share_overall"], abs=0.005
        )
        assert guess["area_share"] == pytest.approx(ours["guess"]["area_share"], abs=0.01)
        assert (
            np.abs(guess["heat"] - np.frombuffer(b64decode(ours["guess"]["heat"]), "u1")).mean()
            < 1.5
        )
        spots = (unit_vectors(one["lat"], one["lon"]) for one in (guess, ours["guess"]))
        apart.append(distance_km(*spots))
        same.append(
            [
                theirs["next"] == (step["question"] or {}).get("id"),
                guess["place"] == ours["guess"]["place"],
                theirs["clues"][:1] == [clue["answer"] for clue in ours["clues"][:1]],
                theirs["most_likely"][0]["name"] == ours["most_likely"][0]["name"],
            ]
        )
        for name in ("most_similar", "least_similar"):
            expected = [city["similarity"] for city in ours[name]]
            assert [city["similarity"] for city in theirs[name]] == pytest.approx(
                expected, abs=0.015
            )
    # Rounded tables may break a near tie the other way.
    assert np.median(apart) < 1 and (np.mean(same, axis=0) >= 0.85).all()


def test_under_a_path_the_host_learns_nothing_and_links_open(host, visit, tmp_path):
    (tmp_path / "2027").mkdir()
    stored = lect.load(STORED)
    published = publish_quiz(stored, tmp_path / "2027" / "quiz", ask=3)
    server = host(tmp_path)
    page = visit(server.address + "/2027/quiz/")
    answer_all(page, 3)
    verdict = page.locator("#verdict em").text_content()
    assert "#r=" in page.url
    friend = visit(page.url, phone=True)
    expect(friend.locator("#verdict em")).to_have_text(verdict)
    own = {f"GET /2027/quiz/{name} HTTP/1.1" for name in ("", *published.files)}
    assert set(server.asked) <= own

    link = Quiz(stored, 3).links.encode({"drink": [stored.questions["drink"].index("pop")]})
    older = visit(f"{server.address}/2027/quiz/index.html?r={link}")
    expect(older.locator("#clues")).to_contain_text("“pop”")


def test_in_another_origins_iframe_it_sizes_itself_and_posts_only_with_consent(
    host, serve, browser, tmp_path
):
    for name in ("static", "news"):
        (tmp_path / name).mkdir()
    files, news = host(tmp_path / "static"), host(tmp_path / "news")
    collector = serve(STORED, collect=tmp_path / "r.db", allow_origin=(files.address,))
    addresses = {"url": files.address + "/q", "collect": collector.address + "/dialect-1"}
    published = publish_quiz(lect.load(STORED), tmp_path / "static" / "q", ask=2, **addresses)
    (tmp_path / "news" / "index.html").write_text(f"<h1>News</h1>{published.embed}")
    with browser.new_context() as context:
        page, posts = context.new_page(), []
        page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
        page.goto(news.address)
        frame = page.frame_locator("iframe")
        answer_all(frame, 2)
        page.wait_for_function("document.querySelector('iframe').clientHeight > 1200")
        page.frames[1].wait_for_function(
            "() => Math.abs(document.body.offsetHeight - innerHeight) < 2"
        )
        frame.locator("#town").fill("Tulsa")
        frame.locator("#age").fill("30")
        assert not posts
        frame.locator("#consent").check()
        expect(frame.locator("#town-hint")).to_contain_text("Tulsa, Oklahoma")
        frame.locator("#send").click()
        expect(frame.locator("#stored")).to_contain_text("Thank you")
    assert lect.read_table(tmp_path / "r.db").frame.select("place", "age").rows() == [
        ("Tulsa", "30")
    ]


def test_the_editor_sets_every_word_and_the_look(host, visit, tmp_path):
    stored, folder = lect.load(STORED), tmp_path / "quiz"
    wording = publish_quiz(stored, folder).to_frame()
    (folder / "CNAME").write_text("quiz.test")

    def translated(text):
        return re.sub(r"\{\w+\}|[A-Za-z]", lambda found: found[0] if found[0][1:] else "ש", text)

    wording = wording.with_columns(pl.col("text").str.replace("{source}", "", literal=True))
    texts = ["he" if key == "language" else translated(text) for key, text in wording.rows()]
    wording.with_columns(text=pl.Series(texts)).write_csv(tmp_path / "he.csv")
    (tmp_path / "logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    )
    look = {"colours": {"accent": "navy", "heat": "white,navy"}, "font": "Courier New"}
    published = publish_quiz(
        stored,
        folder,
        url="https://news.test/q/",
        wording=tmp_path / "he.csv",
        logo=tmp_path / "logo.svg",
        ask=2,
        **look,
    )
    written = {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")}
    assert written == {*published.files, "lect-files.json"} and (folder / "CNAME").exists()

    page = visit(host(tmp_path).address + "/quiz/", phone=True)
    expect(page.locator("#start")).to_have_css("background-color", "rgb(0, 0, 128)")
    expect(page.locator("body")).to_have_css("font-family", '"Courier New", sans-serif')
    expect(page.locator("#logo")).to_be_visible()
    assert page.get_attribute("[property='og:image']", "content").startswith("https://news.test/q/")
    answer_all(page, 2)
    assert page.evaluate("[document.dir, document.documentElement.scrollWidth]") == ["rtl", 390]
    everything = (
        page.text_content("header") + page.text_content("main") + page.text_content(".skip")
    )
    assert not re.findall("[A-Za-z]+", re.sub("</?p[^>]*>", "", everything))


def test_the_folder_holds_no_question_outside_the_pool(tmp_path):
    stored = lect.load(STORED).with_pool(["drink", "shoes"])
    publish_quiz(stored, tmp_path / "quiz")
    page = (tmp_path / "quiz" / "index.html").read_text()
    data = json.loads(re.search('type="application/json">(.*)</script>', page)[1])
    assert {question["id"] for question in data["questions"]} == {"drink", "shoes"}
    assert data["collect"] is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"colours": {"acent": "red"}}, "Did you mean 'accent'"),
        ({"colours": {"accent": "red;}"}}, "takes one colour"),
        ({"font": "x;}body{"}, "names of fonts"),
        ({"font": "absent.woff2"}, "There is no file"),
        ({"logo": "logo.exe"}, "ends in .png"),
        ({"url": "example.org"}, "whole address"),
        ({"collect": "https://example.org"}, "quiz's own address"),
        ({"collect": "http://a.test/q/", "url": "https://b.test/"}, "post to http"),
        ({}, "lect didn't write"),
    ],
)
def test_mistakes_leave_the_folder_as_it_was(tmp_path, options, cause):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(lect.LectError, match=cause):
        publish_quiz(lect.load(STORED), tmp_path, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
