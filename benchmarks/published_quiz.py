"""The Harvard quiz as published: its weight, a step's time, and its accuracy beside Python's.

It runs in Chromium, from a plain file server that compresses nothing, under a path. `--takers 0`
leaves out the accuracy.
"""

import shutil
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from quiz import harvard_and_takers, sheets_of

from lect.geo.sphere import distance_km, unit_vectors
from lect.web.quiz.page.publishing import publish_quiz
from lect.web.quiz.sheets import Reply
from lect.web.quiz.steps import Quiz

TAKE = """async (takers) => {
  const { step } = await import("./static/quiz-course.js");
  const ends = [];
  for (const [seed, [sheet, cell]] of takers.entries()) {
    const replies = [];
    let now;
    while ((now = await step(replies, seed)).question) {
      replies.push({ question: now.question.id, codes: sheet[now.question.id] ?? [] });
    }
    const { guess } = now.maps();
    ends.push([guess.lat, guess.lon, guess.heat[cell] >= 127.5]);
  }
  return ends;
}"""
# From a tap until the next question is painted, and until both small maps are drawn.
STEP = """async () => {
  document.querySelector(".option input").click();
  await new Promise((resolve) => setTimeout(resolve, 300));
  const until = (signal) => new Promise(signal).then(() => performance.now() - start);
  const note = document.getElementById("guess-note");
  await new Promise(requestAnimationFrame);
  const start = performance.now();
  const maps = until((done) => new MutationObserver(done).observe(note, { childList: true }));
  document.getElementById("next").click();
  return Promise.all([until((done) => setTimeout(done)), maps]);
}"""
BYTES = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def weight_and_time(browser, address, name, **screen):
    with browser.new_context(**screen) as context:
        page, asked = context.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address)
        page.wait_for_selector("#cover canvas")
        before = page.evaluate(BYTES)
        with page.expect_response("**/model-*"):
            page.click("#start")
        context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 4})
        page.wait_for_timeout(3000)
        times = []
        for number in range(1, 25):
            times.append(page.evaluate(STEP))
            assert page.evaluate("document.getElementById('progress').value") == number
            page.wait_for_timeout(600)
        foreign = [url for url in asked if not url.startswith(address)]
        print(
            f"{name}: {before / 1e6:.2f} MB before the first question and "
            f"{page.evaluate(BYTES) / 1e6:.2f} MB in all, in {len(asked)} requests, "
            f"{len(foreign)} elsewhere. Slowed four times, the next question and "
            f"the maps take a median {np.median(times, axis=0).round()} ms, and at most "
            f"{np.max(times, axis=0).round()} ms",
            flush=True,
        )


def python_end(quiz, sheet, seed):
    given = {}
    while len(given) < quiz.length:
        name = quiz.model.next_question(given, seed=seed).id
        given[name] = sheet.get(name, [])
    questions = [quiz.questions[name] for name in given]
    replies = [Reply(q, list(map(q.codes.index, given[q.id])), "") for q in questions]
    guess = quiz.step(replies, seed)["guess"]
    return guess["lat"], guess["lon"]


def accuracy(browser, address, model, people):
    sheets, home = sheets_of(people, model), people.select("lat", "lon").cast(float).to_numpy().T
    page, quiz = browser.new_page(), Quiz(model, 25)
    page.goto(address)
    cells = model.grid.cells_at(*home)[0].tolist()
    *spots, held = np.array(page.evaluate(TAKE, list(map(list, zip(sheets, cells, strict=True))))).T
    ours = np.array([python_end(quiz, sheet, seed) for seed, sheet in enumerate(sheets)]).T
    browsers, pythons = (
        np.median(distance_km(unit_vectors(*home), unit_vectors(*ends))) for ends in (spots, ours)
    )
    print(
        f"{len(sheets):,} takers: median error {browsers:.1f} km in the browser and {pythons:.1f} "
        f"km in Python; the browser's outline holds {held.mean():.1%}"
    )


if __name__ == "__main__":
    harvard, held_out = harvard_and_takers(__doc__, 500)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        publish_quiz(harvard, Path(scratch, "quiz"))
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=scratch))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}/quiz/"
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        phone = {"viewport": {"width": 390, "height": 800}, "device_scale_factor": 3}
        weight_and_time(chromium, site, "Phone", **phone)
        weight_and_time(chromium, site, "Laptop", viewport={"width": 1200, "height": 800})
        if len(held_out):
            accuracy(chromium, site, harvard, held_out)
