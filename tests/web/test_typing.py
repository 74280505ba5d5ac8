import re

import httpx
import pytest
from playwright.sync_api import expect

from lect import NextWordModel
from lect.nextword.components import pretrained
from lect.web.pages import profiles
from tests.pretrained import tiny_llama

LINES = ["See you soon.", "See you soon!", "See you in London.", "Thank you very much."] * 3


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("typing") / "words.lect"
    NextWordModel().fit(LINES).save(path)
    return path


def suggestion(page, word):
    return page.get_by_role("group", name="Suggestions").get_by_role(
        "button", name=word, exact=True
    )


def wait_until(page, condition):
    """Route handlers run only while Playwright is called, so a plain sleep would never end."""
    for _ in range(1000):
        if condition():
            return
        page.wait_for_timeout(30)
    pytest.fail("The page did not send its request.")


def switch_on(page):
    page.get_by_label("Learn from what I write").check()
    page.get_by_text("What it has learned").click()
    page.get_by_label("Your text").focus()
    return page.get_by_label("Your text")


def expect_learned(page, *words):
    """Each word was written once, so the list is in alphabetical order."""
    expect(page.locator("#words button")).to_have_text([f"{word}1" for word in sorted(words)])


def put(page, text):
    """Fill the box, with the cursor at the bar."""
    box = page.get_by_label("Your text")
    box.fill(text.replace("|", ""))
    box.evaluate(
        "(box, at) => box.setSelectionRange(at, at)",
        len(text[: text.index("|")].encode("utf-16-le")) // 2,
    )
    box.press("Shift")
    return box


def test_words_are_taken_by_tab_and_click_and_the_saving_is_counted(serve, visit, model_file):
    page = visit(f"{serve(model_file).address}/words/")
    box = page.get_by_label("Your text")
    box.press_sequentially("Th")
    expect(page.locator("#suggestions button").first).to_contain_text("Thank")
    box.press("Tab")
    expect(page.locator("#suggestions button").first).to_have_accessible_name("you")
    suggestion(page, "you").click()
    box.press("!")
    expect(box).to_have_value("Thank you!")
    expect(page.locator("#saved")).to_have_text("6")
    box.press("Escape")
    box.press("Tab")
    expect(box).not_to_be_focused()


def test_a_late_reply_never_replaces_a_newer_one(serve, visit, model_file):
    page, held = visit(f"{serve(model_file).address}/words/", phone=True, intercept=True), []
    expect(suggestion(page, "See")).to_be_visible()
    expect(page.get_by_text("Tab takes the first word")).to_be_hidden()
    page.route("**/complete", lambda route: route.continue_() if held else held.append(route))
    page.get_by_label("Your text").fill("Th")
    page.get_by_label("Your text").fill("Lo")
    expect(suggestion(page, "London")).to_be_visible()
    with page.expect_request_finished():
        held[0].continue_()
    page.wait_for_timeout(100)
    suggestion(page, "London").tap()
    expect(page.get_by_label("Your text")).to_have_value("London ")


def test_a_browser_learns_views_and_erases_a_profile_of_its_own(serve, visit, model_file, tmp_path):
    address = f"{serve(model_file, learn=tmp_path).address}/words/"
    page, other = visit(address), visit(address)
    page.get_by_label("Your text").fill("Not this secret. ")
    switch_on(page)
    page.get_by_label("Your text").focus()
    page.keyboard.press("End")
    page.keyboard.type("See the quokka. See the quokka. ")
    expect(page.get_by_role("button", name="Forget quokka")).to_have_text("quokka2")
    expect(page.locator("#words")).not_to_contain_text("secret")
    for visitor in (page, other):
        visitor.get_by_label("Your text").fill("See the quo")
    expect(suggestion(page, "quokka")).to_be_visible()
    expect(suggestion(other, "See")).to_be_hidden()
    expect(suggestion(other, "quokka")).to_be_hidden()
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Erase my profile").press("Enter")
    expect(suggestion(page, "quokka")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase my profile").press("Enter")
    expect(suggestion(page, "quokka")).to_be_hidden()
    assert not list(tmp_path.rglob("*.profile"))


def test_profiles_need_the_servers_secret_and_survive_a_restart(
    serve, model_file, tmp_path, monkeypatch
):
    monkeypatch.setattr(profiles, "_KEPT_OPEN", 1)
    monkeypatch.setattr(profiles, "MOST_PROFILES", 2)
    assert "--learn" in serve(model_file).post("/words/api/profile/start").json()["error"]
    client, cookies = serve(model_file, learn=tmp_path), {}
    chosen = {"cookie": "lect_profile=../chosen"}
    assert client.post("/words/api/learn", json={"text": "hi"}, headers=chosen).status_code == 404
    for word in ("quokka", "quagga"):
        client.post("/words/api/profile/start")
        client.post("/words/api/learn", json={"text": f"a {word} b {word}"})
        cookies[word], client.cookies = dict(client.cookies), httpx.Cookies()
    assert client.post("/words/api/profile/start").status_code == 429
    for server in (client, serve(model_file, learn=tmp_path)):
        for word, own in cookies.items():
            server.cookies = own
            answer = server.post("/words/api/suggest", json={"text": "a qu"}).json()
            assert answer == {"suggestions": [word], "replaces": "qu"}
    assert server.post("/words/api/profile/forget", json={"word": word}).json() == {"removed": 2}
    monkeypatch.setattr(profiles, "MOST_BYTES", 1)
    assert server.post("/words/api/learn", json={"text": "more"}).status_code == 413


def test_a_suggestion_is_spaced_as_on_a_phone(serve, visit, model_file):
    page = visit(f"{serve(model_file).address}/words/")
    for text, keys, result in [
        ("See you in Lo|ndn, and", "", "See you in London, and"),
        ("😀 See you in Lo| and", "x", "😀 See you in London xand"),
        ("See you in Lo| and", ",", "See you in London, and"),
        ("Thank |very", "", "Thank you very"),
        ("5% Thank you very|", " x", "5% Thank you very x"),
        ("(See you in Lo|", ")", "(See you in London)"),
        ('"See you in Lo|', '"', '"See you in London"'),
        ("See you in Lo|", '"', 'See you in London "'),
        ("See you in Lo|", "'s", "See you in London's"),
        ("See you in Lo|", "\n", "See you in London\n"),
        ("x-Lo|", "", "x-London "),
    ]:
        box = put(page, text)
        expect(page.locator("#suggestions")).to_have_attribute("aria-busy", "false")
        box.press("Tab")
        page.keyboard.type(keys)
        expect(box).to_have_value(result)
    for text in ("5%", '"yes."', "ok 😀"):
        put(page, f"{text}|").press("Tab")
        expect(box).to_have_value(re.compile(rf"^{text} \w+ $"))


def test_tab_waits_for_the_suggestions_for_this_text(serve, visit, model_file):
    page, held = visit(f"{serve(model_file).address}/words/", intercept=True), []
    expect(suggestion(page, "See")).to_be_visible()
    page.route("**/complete", lambda route: route.continue_() if held[3:] else held.append(route))
    box = page.get_by_label("Your text")
    box.press_sequentially("Lond")
    wait_until(page, lambda: len(held) == 4)
    box.press("Tab")
    expect(box).to_have_value("Lond")
    for route in held:
        route.continue_()
    expect(box).to_have_value("London ")


def test_better_suggestions_follow_but_not_under_a_finger(serve, visit, tmp_path, monkeypatch):
    monkeypatch.setenv("LECT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pretrained, "_LISTED_WORDS", 500)
    tiny_llama.write(tmp_path / "tiny")
    NextWordModel(pretrained=tmp_path / "tiny").fit(LINES).save(tmp_path / "words.lect")
    address = f"{serve(tmp_path / 'words.lect').address}/words/"
    better = {"suggestions": [{"text": "better", "start": 4, "end": 4}]}
    for finger, result in ((True, "See you "), (False, "See better ")):
        page, held = visit(address, intercept=True), []
        expect(page.locator("#announcer")).not_to_be_empty()

        def hold(route, request, held=held):
            route.continue_() if request.post_data_json["quick"] or held else held.append(route)

        page.route("**/complete", hold)
        box = page.get_by_label("Your text")
        box.fill("See ")
        wait_until(page, lambda held=held: held)
        expect(suggestion(page, "you")).to_be_visible()
        page.wait_for_timeout(250)
        if finger:
            suggestion(page, "you").hover()
            page.mouse.down()
        with page.expect_request_finished():
            held[0].fulfill(json=better)
        if not finger:
            expect(suggestion(page, "better")).to_be_visible()
        page.wait_for_timeout(250)
        page.mouse.up() if finger else box.press("Tab")
        expect(box).to_have_value(result)


def test_the_profile_has_the_text_as_it_stands(serve, visit, model_file, tmp_path):
    page = visit(f"{serve(model_file, learn=tmp_path).address}/words/")
    box = switch_on(page)
    page.keyboard.type("Good quoka. ")
    expect_learned(page, "good", "quoka")
    for _ in range(3):
        box.press("ArrowLeft")
    page.keyboard.type("k")
    expect_learned(page, "good", "quokka")
    box.press("Control+Home")
    page.keyboard.type("New start. ")
    expect_learned(page, "good", "quokka", "new", "start")
    box.press("Control+a")
    page.keyboard.type("Retyped text. ")
    expect_learned(page, "good", "quokka", "new", "start", "retyped", "text")
    page.get_by_label("Search the learned words").fill("QUO")
    expect_learned(page, "quokka")
    expect(page.locator("#learned")).to_contain_text("offered once you write it again")


def test_only_what_is_typed_while_learning_is_on_is_stored(serve, visit, model_file, tmp_path):
    address = f"{serve(model_file, learn=tmp_path).address}/words/"
    page = visit(address)
    page.get_by_label("Your text").press_sequentially("Secret one. Secret and")
    switch_on(page)
    page.keyboard.type(" more. Open words. ")
    expect_learned(page, "open", "words")
    other = page.context.new_page()
    other.goto(address)
    other.get_by_label("Learn from what I write").uncheck()
    expect(page.get_by_label("Learn from what I write")).not_to_be_checked()
    page.get_by_label("Your text").press_sequentially("Secret two. ")
    page.get_by_label("Learn from what I write").check()
    page.get_by_label("Your text").press_sequentially("Last.")
    expect_learned(page, "open", "words", "last")


def test_a_sentence_is_sent_again_after_a_lost_reply(serve, visit, model_file, tmp_path):
    page = visit(f"{serve(model_file, learn=tmp_path).address}/words/", intercept=True)
    switch_on(page)
    page.route("**/learn", lambda route: (route.fetch(), route.abort()))
    page.keyboard.type("Said once. And")
    expect(page.locator("#unsent")).to_contain_text("sent again")
    page.unroute("**/learn")
    page.evaluate("dispatchEvent(new Event('online'))")
    expect(page.locator("#unsent")).to_be_hidden()
    expect_learned(page, "said", "once")
    page.problems.clear()


def test_an_entry_is_offered_at_once_and_starts_no_learning(serve, visit, model_file, tmp_path):
    page = visit(f"{serve(model_file, learn=tmp_path).address}/words/")
    page.get_by_text("My words and phrases").click()
    page.get_by_label("Word or phrase").fill("<b>12</b> Mill Lane")
    page.get_by_label("Shortcut").fill("addr")
    page.get_by_label("Shortcut").press("Enter")
    expect(page.locator("#entries")).to_contain_text("<b>12</b> Mill Lane")
    page.reload()
    expect(page.get_by_label("Learn from what I write")).not_to_be_checked()
    box = put(page, "at addr|")
    box.press("Tab")
    expect(box).to_have_value("at <b>12</b> Mill Lane ")
    page.get_by_role("button", name="Start over").press("Enter")
    expect(box).to_have_value("")
    page.get_by_role("button", name="Bring my text back").press("Enter")
    expect(box).to_have_value("at <b>12</b> Mill Lane ")


def test_the_text_outlasts_a_reload_until_it_is_cleared(serve, visit, model_file):
    page = visit(f"{serve(model_file).address}/words/", phone=True)
    box = put(page, "Thank you very |")
    page.reload()
    expect(box).to_have_value("Thank you very ")
    expect(suggestion(page, "much")).to_be_visible()
    page.get_by_role("button", name="Start over").press("Enter")
    expect(box).to_have_value("")
    page.reload()
    expect(suggestion(page, "See")).to_be_visible()
    expect(box).to_have_value("")


def test_another_site_gets_probabilities_and_spans(serve, model_file):
    client, origin = (
        serve(model_file, allow_origin=("https://a.test",)),
        {"origin": "https://a.test"},
    )
    fields = {"text": "😀 in Lno", "after": "don!", "n": 1}
    response = client.post("/words/api/complete", json=fields, headers=origin)
    assert response.headers["access-control-allow-origin"] == "https://a.test"
    (best,) = response.json()["suggestions"]
    assert best.pop("probability") > 0.5
    assert best == {"text": "London", "start": 5, "end": 11, "kind": "correction"}
    assert client.post("/words/api/complete", json={"text": "", "quick": 1}).status_code == 400
