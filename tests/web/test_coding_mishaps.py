"""Double taps, lost replies, second tabs, and the host's control over who codes."""

import re
import socket

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from lect import CodingRound, read_table
from lect.web import Settings
from lect.web.api import shared_address

# An event's time is that of its making, so the taps are close however slow the machine is.
FIRST_TAP = """button => {
  const taps = [1, 2].map(() => new MouseEvent("click", { bubbles: true, detail: 1 }));
  button.dispatchEvent(taps[0]);
  window.tapAgain = () => (button.dispatchEvent(taps[1]), document.documentElement.className);
}"""


@pytest.fixture
def start(tmp_path):
    def run(texts=tuple(f"text {n}" for n in range(6)), folder="", **options):
        (tmp_path / folder).mkdir(exist_ok=True)
        path = tmp_path / folder / "round.db"
        coding = CodingRound.start(path, {"text": texts}, "text", ["yes", "no"], **options)
        coding.close()
        return path, f"/round/?token={coding.settings['token']}"

    return run


def join(page, name):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#leave")).to_contain_text(name)
    return page


def lose_reply(page, route):
    """The next such request reaches the server, but neither its reply nor cookie comes back."""

    def deliver(call):
        asked = call.request
        httpx.post(asked.url, content=asked.post_data, headers=asked.all_headers(), trust_env=False)
        call.abort()

    page.route(f"**/api/{route}", deliver, times=1)


def test_two_taps_are_one_act_and_keys_work_on_a_russian_layout(serve, visit, start):
    page = join(visit(serve(start(overlap=0)[0]).address + "/round/", phone=True), "Ann")
    for button, last in (("[data-label=yes]", "“yes”"), ("#skip", "skip"), ("#undo", "“yes”")):
        page.locator(button).evaluate(FIRST_TAP)
        expect(page.locator("#last")).to_have_text(f"Undo {last}")
        assert page.evaluate("tapAgain()") == "", "a second request is under way"
        page.dispatch_event("body", "input")  # the next tap is meant
    expect(page.locator("#coded")).to_have_text("1 coded by you")
    page.dispatch_event("#text", "keydown", {"key": "г", "code": "KeyU"})
    expect(page.locator("#coded")).to_have_text("0 coded by you")


def test_each_act_can_be_repeated_after_a_lost_reply(serve, visit, start):
    path, invitation = start(overlap=0)
    page = visit(serve(path, public=True).address + invitation, intercept=True)
    page.get_by_label("Your name").fill("Ann")
    steps = [("join", "Enter", 0), ("code", "1", 1), ("code", "2", 2), ("undo", "u", 1)]
    for route, key, coded in steps:
        lose_reply(page, route)
        page.keyboard.press(key)
        expect(page.locator("#problem")).to_be_visible()
        page.keyboard.press(key)
        expect(page.locator("#problem")).to_be_hidden()
        expect(page.locator("#coded")).to_have_text(f"{coded} coded by you")
    lose_reply(page, "code")
    page.keyboard.press("2")
    expect(page.locator("#problem")).to_be_visible()
    page.keyboard.press("1")
    expect(page.locator("#problem")).to_contain_text("that code stands")
    expect(page.locator("#last")).to_have_text("Undo “no”")
    assert read_table(path).frame["label"].to_list() == ["yes", "no"]
    questions = []
    page.on("dialog", lambda question: (questions.append(question.message), question.dismiss()))
    page.get_by_role("button", name="Sign out").click()
    page.keyboard.press("u")
    expect(page.locator("#coded")).to_have_text("1 coded by you")
    assert "your own link" in questions[0]
    page.problems.clear()


def test_a_tab_acts_only_as_the_coder_that_it_shows(serve, visit, start):
    path, _ = start(overlap=0)
    first = join(visit(serve(path).address + "/round/"), "Ann")
    first.keyboard.press("1")
    expect(first.locator("#coded")).to_have_text("1 coded by you")
    second = first.context.new_page()
    second.goto(first.url)
    second.get_by_role("button", name="Change coder").click()
    join(second, "Bo").keyboard.press("2")
    expect(second.locator("#coded")).to_have_text("1 coded by you")
    first.keyboard.press("u")
    expect(first.locator("#signed-out")).to_contain_text("now codes as 'Bo'")
    assert read_table(path).frame["coder"].to_list() == ["Ann", "Bo"]
    first.problems.clear()


def test_two_rounds_of_one_name_on_one_machine_keep_their_coders(serve, start):
    addresses = []
    with httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as browser:
        for folder in ("one", "other"):
            path, invitation = start(folder=folder)
            addresses.append(serve(path, public=True).address)
            browser.get(addresses[-1] + invitation)
            browser.post(f"{addresses[-1]}/round/api/join", json={"name": folder})
        states = [browser.post(f"{address}/round/api/current").json() for address in addresses]
    assert [state["coder"] for state in states] == ["one", "other"]


def test_a_name_taken_by_mistake_is_freed_by_signing_out_or_by_the_host(serve, start):
    path, invitation = start(coders="Bo,Cy")
    client = serve(path, public=True)
    host = {"authorization": f"Bearer {client.token}"}

    def post(route, headers=None, **fields):
        return client.post(f"/round/api/{route}", json=fields, headers=headers)

    client.get(invitation, follow_redirects=True)
    post("join", name="Cy"), post("leave")
    assert post("current").status_code == 403
    post("code", item=post("join", name="Cy").json()["item"], label="yes")
    assert {post(act, name="Cy").status_code for act in ("reset", "remove", "invitation")} == {401}
    key = post("reset", host, name="cy").json()["key"]
    assert post("current").status_code == 403
    assert "already coding" in post("join", name="Cy").json()["error"]
    assert post(f"current?key={key}").json()["coded"] == 1
    post(f"leave?key={key}")
    assert "already coding" in post("join", name="Cy").json()["error"]
    start(coders="Bo,Dee")
    assert serve(path, public=True).post(f"/round/api/current?key={key}").status_code == 401


def test_the_host_removes_a_coder_and_changes_the_invitation(serve, visit, start):
    path, invitation = start()
    client = serve(path, public=True)
    coder = join(visit(client.address + invitation), "Cy")
    host = visit(f"{client.address}/?token={client.token}", phone=True)
    host.get_by_role("link", name="Progress and codes").click()
    link = host.get_by_label("The invitation")
    expect(link).to_have_value(f"https://lect.test{invitation}")
    expect(host.locator("#held")).to_have_text("1")
    assert Axe().run(host).violations_count == 0
    assert host.evaluate("document.documentElement.scrollWidth") == 390
    host.on("dialog", lambda question: question.accept())
    host.get_by_role("button", name="Remove").click()
    expect(host.locator("#held")).to_have_text("0")
    coder.keyboard.press("1")
    expect(coder.locator("#signed-out")).to_be_visible()
    refused = client.post(invitation.replace("?", "api/join?"), json={"name": "cy"})
    assert "was removed" in refused.json()["error"]
    host.wait_for_load_state()
    host.get_by_role("button", name="Change the invitation").click()
    expect(link).not_to_have_value(f"https://lect.test{invitation}")
    assert client.get(invitation).status_code == 401
    assert client.get(link.input_value().removeprefix("https://lect.test")).status_code == 303
    host.problems.clear()


def test_progress_gives_the_true_overlap_and_the_texts_that_are_still_open(serve, visit, start):
    path, _ = start([f"text {n}" for n in range(60)], overlap=0.5)
    coding = CodingRound(path)
    ann, bo = coding.join("Ann"), coding.join("Bo")
    for coder, labels in ((ann, ["yes"] * 59), (bo, [None] * 4 + ["yes"] * 26)):
        for label in labels:
            coding.code(coder, coding.current(coder)["item"], label)
    assert coding.counts() == {"done": 55, "left": 0, "skipped": 4, "held": 1}
    coding.close()
    client = serve(path)
    assert "59 coded so far, 26 (44%) have more" in client.get("/round/progress").text
    page = join(visit(f"{client.address}/round/"), "Bo")
    expect(page.locator("#reached")).to_have_text("55 of 60 texts done")
    expect(page.locator("#others")).to_have_text(re.compile("coders: 1. .* coder: 4."))


def test_each_paragraph_runs_in_the_direction_of_most_of_its_letters(serve, visit, start):
    text = "RT @somebody_else: שלום, עולם\nשלום is how they greet"
    page = join(visit(serve(start([text])[0]).address + "/round/"), "Ann")
    assert page.locator("#text").text_content() == text
    assert [p.get_attribute("dir") for p in page.locator("#text > *").all()] == ["rtl", "ltr"]


def test_a_server_on_every_address_is_shared_under_the_machines_name():
    assert shared_address(Settings(host="0.0.0.0"), 81) == f"http://{socket.gethostname()}:81"
