import * as form from "./coding-form.js";
import { $, announce, api, data, el, paragraphs, shortcutKey, single } from "./lect.js";

const LONG_TEXT = 600;
const hasForm = $("questions") !== null;
const buttons = hasForm ? [] : [...$("labels").children];
let state = null;
const count = (number) => number.toLocaleString("en");

function showCodes(codes) {
  const row = ({ name, kind }) => {
    const cells = codes.map((code) => code[name] ?? "–");
    const differs = kind !== "note" && new Set(cells).size > 1;
    const shown = cells.map((cell) => el("td", { dir: "auto", class: differs && "differs" }, kind === "any of" ? cell.replaceAll("|", ", ") : cell));
    return el("tr", {}, el("th", { scope: "row" }, name), shown);
  };
  $("codes").tBodies[0].replaceChildren(...data.questions.map(row));
  $("codes").hidden = !codes.length;
}

function show(next) {
  const isNew = next.item !== state?.item;
  state = next;
  const waiting = state.item !== null;
  const { done, held } = state.counts;
  $("welcome").hidden = true;
  $("desk").hidden = $("leave").hidden = false;
  $("text").hidden = $(hasForm ? "questions" : "labels").hidden = $("skip").hidden = !waiting;
  $("done").hidden = waiting;
  $("leave").replaceChildren(el("bdi", {}, state.coder), data.canRejoin ? "· Change coder" : "· Sign out");
  $("coded").textContent = `${count(state.coded)} ${data.ruling ? "ruled" : "coded"} by you`;
  $("reached").textContent = `${count(done)} of ${count(state.items)} texts done`;
  Object.assign($("progress"), { max: state.items, value: done });
  $("unfinished").hidden = data.ruling || done === state.items;
  $("others").textContent = `Still open before other coders: ${count(held)}. Waiting for another coder: ${count(state.items - done - held)}.`;
  if (data.ruling) {
    $("reached").textContent = `${count(state.disputes)} still disputed`;
    Object.assign($("progress"), { max: state.coded + state.disputes, value: state.coded });
    showCodes(state.codes);
  }
  if (hasForm && isNew) form.reset(state.codes);
  $("undo").disabled = !state.last;
  $("last").textContent = state.last ? `Undo ${state.last.label === null ? "skip" : `“${state.last.label}”`}` : "Undo";
  $("text").replaceChildren(paragraphs(state.text ?? ""));
  $("text").classList.toggle("long", state.text?.length > LONG_TEXT);
  $("text").scrollTop = 0;
  $(waiting ? "text" : "done").focus();
  announce(waiting ? state.text : "No text is waiting for you.");
}

const call = (path, fields) => api(path, { ...fields, coder: state?.coder, ruling: data.ruling });

function showSignedOut(cause) {
  state = null;
  $("desk").hidden = $("leave").hidden = true;
  $("cause").textContent = cause;
  $("signed-out").hidden = false;
  $("signed-out").focus();
}

/** After a refusal, the page shows what the server holds. After no reply, the act can be repeated. */
async function request(path, fields, then = show) {
  try {
    then(await call(path, fields));
  } catch (error) {
    if (path !== "join" && [401, 403, 409].includes(error.status)) return showSignedOut(error.message);
    if (state && error.status === 400) show(await call("current"));
    throw error;
  }
}

// One act at a time: a key pressed before the next text shows would code a text that nobody has read.
for (const button of buttons) {
  button.onclick = single(async () => {
    button.classList.add("chosen");
    await request("code", { item: state.item, label: button.dataset.label }).finally(() => button.classList.remove("chosen"));
  });
}
if (hasForm) {
  form.start();
  $("questions").onsubmit = single(() => request("code", { item: state.item, answers: form.answers() }));
}
$("skip").onclick = single(() => request("code", { item: state.item, skip: true }));
$("undo").onclick = single(() => request("undo", { item: state.last.item }));
$("join").onsubmit = single(() => request("join", { name: $("name").value }));
$("check").onclick = single(() => request("current"));
$("leave").onclick = single(async () => {
  const warning = `Sign out? Your codes are saved. To code as ${state.coder} again, you will need your own link from the host.`;
  if (data.canRejoin || !state.last || confirm(warning)) await request("leave", {}, () => location.reload());
});

document.addEventListener("keydown", (event) => {
  if (!state || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = shortcutKey(event);
  if (hasForm && state.item !== null && !event.shiftKey && form.press(key, event.target)) return event.preventDefault();
  if (event.target.matches("textarea, [type=number]")) return;
  const button = [...buttons, $("undo"), $("skip")].find((b) => b.getAttribute("aria-keyshortcuts") === key);
  if (button?.offsetParent) {
    event.preventDefault();
    button.click();
  }
});

if (data.joined) $("check").click();
else {
  $("welcome").hidden = false;
  $("name").focus();
}
