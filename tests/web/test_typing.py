import httpx
import pytest
from playwright.sync_api import expect

from lect import NextWordModel
from lect.web.pages import profiles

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


def test_words_are_taken_by_tab_and_click_and_the_saving_is_counted(serve, visit, model_file):
    page = visit(f"{serve(model_file).address}/words/")
    box = page.get_by_label("Your text")
    box.press_sequentially("Th")
    expect(page.locator("#suggestions button").first).to_contain_text("Thank")
    box.press("Tab")
    expect(page.locator("#suggestions button").first).to_contain_text("you")
    suggestion(page, "you").click()
    box.press("!")
    expect(box).to_have_value("Thank you!")
    expect(page.locator("#saved")).to_have_text("6")
    box.press("Escape")
    box.press("Tab")
    expect(box).not_to_be_focused()


def test_a_late_reply_never_replaces_a_newer_one(serve, visit, model_file):
    page, held = visit(f"{serve(model_file).address}/words/", phone=True), []
    expect(suggestion(page, "See")).to_be_visible()
    expect(page.get_by_text("Tab takes the first word")).to_be_hidden()
    page.route("**/suggest", lambda route: route.continue_() if held else held.append(route))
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
    page.get_by_label("Learn from what I write").check()
    page.get_by_text("What it has learned").click()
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
    page.get_by_role("button", name="Erase my profile").click()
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
