// The quiz's course. The taker's state is kept in this tab, and sent whole with every step.
import { $, api, data, guarded } from "./lect.js";
import { prepareCollecting, showCollecting } from "./quiz-collect.js";
import { coverPicture } from "./quiz-colours.js";
import { grid, loadGrid, showMap } from "./quiz-map.js";
import { formReply, isSkip, prepareQuestion, showGlimpses, showQuestion } from "./quiz-question.js";
import { prepareResult, showResult } from "./quiz-result.js";
import { emphasised, say } from "./quiz-words.js";

const SHELF = `lect-quiz ${location.pathname}`;
let taker = recall() ?? newTaker();
let busy = false;

/** `undone` holds the replies that Back took away. `link` and `sheet` are the finished quiz. */
function newTaker() {
  const [seed, ...secret] = crypto.getRandomValues(new Uint32Array(5));
  const receipt = secret.map((part) => part.toString(36).padStart(7, "0")).join("");
  return { seed, receipt, answers: [], undone: [], started: false, link: null, sheet: null, stored: null };
}

// A browser may refuse storage. The quiz then works, but a reload starts it afresh.
function recall() {
  try {
    return JSON.parse(sessionStorage.getItem(SHELF));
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
  $(screen).querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** Ask the server, and have the map ready that its reply is drawn on. */
async function ask(path, fields) {
  const [reply] = await Promise.all([api(path, fields), data.map && loadGrid()]);
  if (!data.map || reply.map === data.map) return reply;
  location.reload();
  return new Promise(() => {});
}

async function welcome() {
  show("welcome");
  if (!data.map) return;
  $("cover-caption").replaceChildren(...emphasised(data.cover));
  await loadGrid();
  const { words } = grid.cover;
  const marks = words.map(({ answer, x, y }) => ({ kind: "word", name: answer, x, y }));
  showMap($("cover"), { picture: coverPicture(words, grid.opacity), marks });
}

/** Go to the step after these answers. The state changes only once the server has replied. */
async function advance(answers, undone = taker.undone, stop = false) {
  const step = await ask("step", { answers, seed: taker.seed });
  Object.assign(taker, { answers, undone, started: true });
  if (stop || !step.question) return finish(step.link);
  remember();
  showQuestion(step, undone.findLast((reply) => reply.question === step.question.id));
  show("asking");
  if (data.map) showGlimpses(step, answers.at(-1));
}

async function finish(link) {
  const sheet = JSON.stringify(taker.answers);
  if (taker.stored === "thanks" && taker.sheet !== sheet) taker.stored = "outdated";
  Object.assign(taker, { link, sheet });
  remember();
  if (data.map) history.pushState(null, "", `?r=${link}`);
  await conclude(link);
}

async function conclude(link) {
  const own = !data.map || link === taker.link;
  if (own) taker.answers = JSON.parse(taker.sheet); // the browser's Back may have undone some
  if (data.map) showResult(await ask("result", { link }), own);
  if (data.collects) {
    $("collect").hidden = !own || (!!data.map && taker.answers.every(isSkip));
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
  taker = newTaker();
  remember();
  $("details")?.reset();
  if (location.search) history.pushState(null, "", location.pathname);
}

/** Show what the address and the tab's state call for. */
async function resume() {
  const link = data.map && new URLSearchParams(location.search).get("r");
  try {
    if (link) await conclude(link);
    else if (!taker.started) await welcome();
    else if (data.map && taker.link && taker.sheet === JSON.stringify(taker.answers)) await back();
    else await advance(taker.answers);
  } catch (error) {
    await welcome();
    throw error;
  }
}

/** An action that shows its failure, and ignores a second tap while it runs. */
function single(action) {
  return guarded(async (event) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    await Promise.resolve(action()).finally(() => (busy = false));
  });
}

const afresh = single(() => (forget(), welcome()));
const answer = (reply) => advance([...taker.answers, reply]);

prepareQuestion();
if (data.map) prepareResult();
if (data.collects) prepareCollecting(() => taker, remember);
$("start").onclick = single(() => (forget(), advance([])));
$("again").onclick = afresh;
$("join")?.addEventListener("click", afresh);
$("form").onsubmit = single(() => answer(formReply()));
$("skip").onclick = single(() => answer({ question: formReply().question, codes: [], write_in: "" }));
$("back").onclick = single(back);
$("revise")?.addEventListener("click", single(back));
$("finish-early").onclick = single(() => advance([...taker.answers, formReply()], taker.undone, true));
addEventListener("popstate", guarded(() => location.hash || resume()));
single(resume)();
