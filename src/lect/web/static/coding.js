import * as form from "./coding-form.js";
import { $, announce, api, data, direction, el, guarded } from "./lect.js";

const LONG_TEXT = 600;
const hasForm = $("questions") !== null;
const buttons = hasForm ? [] : [...$("labels").children];
let state = null;
let busy = false;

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
  state = next;
  const waiting = state.item !== null;
  $("welcome").hidden = true;
  $("desk").hidden = $("leave").hidden = false;
  $("text").hidden = $(hasForm ? "questions" : "labels").hidden = $("skip").hidden = !waiting;
  $("done").hidden = waiting;
  $("leave").textContent = data.canRejoin ? `${state.coder} · Change coder` : state.coder;
  $("leave").disabled = !data.canRejoin;
  $("coded").textContent = `${state.coded.toLocaleString("en")} ${data.ruling ? "ruled" : "coded"} by you`;
  $("reached").textContent = `${Math.floor((100 * state.reached) / state.items)}% through the round`;
  Object.assign($("progress"), { max: state.items, value: state.reached });
  if (data.ruling) {
    $("reached").textContent = `${state.disputes.toLocaleString("en")} still disputed`;
    Object.assign($("progress"), { max: state.coded + state.disputes, value: state.coded });
    showCodes(state.codes);
  }
  if (hasForm) form.reset(state.codes);
  $("undo").disabled = !state.last;
  $("last").textContent = state.last ? `Undo ${state.last.label === null ? "skip" : `“${state.last.label}”`}` : "Undo";
  $("text").textContent = state.text;
  $("text").classList.toggle("long", state.text?.length > LONG_TEXT);
  $("text").dir = direction(state.text ?? "");
  $("text").scrollTop = 0;
  $(waiting ? "text" : "done").focus();
  announce(waiting ? state.text : "No text is waiting for you.");
}

// A key pressed before the next text is on screen would code a text that nobody has read.
const act = guarded(async (path, fields, button) => {
  if (busy) return;
  busy = true;
  button?.classList.add("chosen");
  try {
    show(await api(path, { ...fields, ruling: data.ruling }));
  } finally {
    busy = false;
    button?.classList.remove("chosen");
  }
});

for (const button of buttons) {
  button.onclick = (event) => {
    if (event.detail < 2 || event.timeStamp - button.clickedAt > 300) {
      act("code", { item: state.item, label: button.dataset.label }, button);
    }
    button.clickedAt = event.timeStamp; // the second half of a double click is not a code
  };
}
if (hasForm) {
  form.start();
  $("questions").onsubmit = (event) => {
    event.preventDefault();
    act("code", { item: state.item, answers: form.answers() });
  };
}
$("skip").onclick = () => act("code", { item: state.item, skip: true });
$("undo").onclick = () => act("undo");
$("join").onsubmit = (event) => {
  event.preventDefault();
  act("join", { name: $("name").value });
};
$("leave").onclick = guarded(async () => {
  await api("leave");
  location.reload();
});

document.addEventListener("keydown", (event) => {
  if (!state || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (hasForm && state.item !== null && !event.shiftKey && form.press(key, event.target)) return event.preventDefault();
  if (event.target.matches("textarea, [type=number]")) return;
  const button = [...buttons, $("undo"), $("skip")].find((b) => b.getAttribute("aria-keyshortcuts") === key);
  if (button?.offsetParent) {
    event.preventDefault();
    button.click();
  }
});

if (data.joined) act("current");
else {
  $("welcome").hidden = false;
  $("name").focus();
}
