// The quiz's screens. The taker's state is kept in this tab, and scored here.
import { $, data, guarded, single } from "./lect.js";
import { prepareCollecting, showCollecting } from "./quiz-collect.js";
import { coverPicture } from "./quiz-colours.js";
import { fits, loadScorer, result, step } from "./quiz-course.js";
import { framed, toTop } from "./quiz-frame.js";
import { grid, loadGrid, showMap } from "./quiz-map.js";
import { formReply, isSkip, prepareQuestion, showGlimpses, showQuestion } from "./quiz-question.js";
import { prepareResult, showResult } from "./quiz-result.js";
import { emphasised, say } from "./quiz-words.js";

const SHELF = `lect-quiz ${location.pathname}`;
const PREFETCH_MS = 250;
let taker = recall() ?? newTaker();
let touched = !framed;

/**
 * `undone` holds the replies that Back took away, `link` and `sheet` are the finished quiz,
 * and `before` is the taker whom "Start again" replaced.
 */
function newTaker(before = null) {
  const [seed, ...secret] = crypto.getRandomValues(new Uint32Array(5));
  const receipt = secret.map((part) => part.toString(36).padStart(7, "0")).join("");
  return { seed, receipt, answers: [], undone: [], started: false, finished: false, link: null, sheet: null, stored: null, before };
}

// A browser may refuse storage. The quiz then works, but a reload starts it afresh.
function recall() {
  try {
    const kept = JSON.parse(sessionStorage.getItem(SHELF));
    return fits([...kept.answers, ...kept.undone, ...(kept.before?.answers ?? [])]) ? kept : null;
  } catch {
    return null;
  }
}

function remember() {
  try {
    sessionStorage.setItem(SHELF, JSON.stringify(taker));
  } catch {}
}

function show(screen, own = true) {
  for (const name of ["welcome", "asking", "result"]) $(name).hidden = name !== screen;
  $("again").hidden = screen === "welcome";
  $("again").textContent = say(own ? "again" : "shared_invitation");
  $("again").className = own ? "quiet" : "primary";
  // A framed quiz leaves the focus with the article until the reader turns to it.
  if (!touched) return;
  $(screen).querySelector("h1").focus({ preventScroll: true });
  toTop();
}

/** A published quiz keeps its link after the #, which browsers don't send to the host. */
const addressOf = (link) => location.origin + location.pathname + (link ? `${data.link_mark}r=${link}` : "");
const linkInAddress = () => new URLSearchParams(location.hash.slice(1)).get("r") ?? new URLSearchParams(location.search).get("r");

function visit(link) {
  if (!framed && (link || linkInAddress())) history.pushState(null, "", addressOf(link));
}

async function welcome() {
  $("restore").hidden = !taker.before;
  show("welcome");
  if (!data.model) return;
  $("cover-caption").replaceChildren(...emphasised(data.cover));
  await loadGrid();
  const { words } = grid.cover;
  const marks = words.map(({ answer, x, y }) => ({ kind: "word", name: answer, x, y }));
  showMap($("cover"), { picture: coverPicture(words, grid.opacity), marks });
}

async function advance(answers, undone = taker.undone, stop = false) {
  $("asking").ariaBusy = true;
  const next = await step(answers, taker.seed).finally(() => ($("asking").ariaBusy = false));
  Object.assign(taker, { answers, undone, started: true, finished: false });
  if (stop || !next.question) return finish(next.link);
  remember();
  showQuestion(next, undone.findLast((reply) => reply.question === next.question.id));
  show("asking");
  if (!data.model) return;
  // The question is painted first, and its maps straight after.
  requestAnimationFrame(() => setTimeout(() => showGlimpses(next.maps(), answers.at(-1))));
  // The model comes while the first question is read. If that fails, the next step tries again.
  if (!answers.length) setTimeout(() => loadScorer().catch(() => {}), PREFETCH_MS);
}

async function finish(link) {
  Object.assign(taker, { link, sheet: JSON.stringify(taker.answers), finished: true });
  remember();
  if (data.model) visit(link);
  await conclude(link);
}

/** What was answered before going back still counts. */
function finishEarly() {
  const replies = [...taker.undone, ...taker.answers, formReply()];
  const latest = new Map(replies.filter((reply) => !isSkip(reply)).map((reply) => [reply.question, reply]));
  const asked = new Set([...taker.answers, formReply()].map((reply) => reply.question));
  const ahead = [...latest.values()].filter((reply) => !asked.has(reply.question)).reverse();
  return advance([...taker.answers, formReply(), ...ahead], taker.undone, true);
}

async function conclude(link) {
  const own = !data.model || link === taker.link;
  if (own) taker.answers = JSON.parse(taker.sheet); // the browser's Back may have undone some
  if (data.model) showResult(await result(link), own, addressOf(link));
  if (data.collect) {
    $("collect").hidden = !own || (!!data.model && taker.answers.every(isSkip));
    showCollecting(taker);
  }
  show("result", own);
}

async function back() {
  if (taker.answers.length) return advance(taker.answers.slice(0, -1), [...taker.undone, taker.answers.at(-1)]);
  taker.started = false;
  remember();
  await welcome();
}

function forget() {
  taker = newTaker(taker.answers.length ? { ...taker, before: null } : taker.before);
  remember();
  visit(null);
}

const carryOn = () => advance(taker.answers, taker.undone, taker.finished);

/** Show what the address and the tab's state call for. */
async function resume() {
  const link = data.model && linkInAddress();
  try {
    if (link) await conclude(link);
    else if (!taker.started) await welcome();
    else if (data.model && taker.finished && !framed) await back();
    else await carryOn();
  } catch (error) {
    await welcome();
    throw error;
  }
}

const afresh = single(() => (forget(), welcome()));
const answer = (reply) => advance([...taker.answers, reply]);

prepareQuestion();
if (data.model) prepareResult();
if (data.collect) prepareCollecting(() => taker, remember);
addEventListener("click", () => (touched = true), true);
$("start").onclick = single(() => (forget(), advance([])));
$("again").onclick = afresh;
$("restore").onclick = single(() => ((taker = taker.before), carryOn()));
$("join")?.addEventListener("click", afresh);
$("form").onsubmit = single(() => answer(formReply()));
$("skip").onclick = single(() => answer({ question: formReply().question, codes: [], write_in: "" }));
$("back").onclick = single(back);
$("revise")?.addEventListener("click", single(back));
$("finish-early").onclick = single(finishEarly);
document.querySelector(".skip").onclick = (event) => {
  event.preventDefault(); // a fragment of its own would replace the share link
  document.querySelector("main > section:not([hidden]) h1").focus();
};
addEventListener("popstate", guarded(resume));
guarded(resume)();
