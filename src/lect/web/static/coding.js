import { $, announce, api, data, guarded } from "./lect.js";

const LONG_TEXT = 600;
const buttons = [...$("labels").children];
let state = null;
let busy = false;

function show(next) {
  state = next;
  const waiting = state.item !== null;
  $("welcome").hidden = true;
  $("desk").hidden = $("leave").hidden = false;
  $("text").hidden = $("labels").hidden = $("skip").hidden = !waiting;
  $("done").hidden = waiting;
  $("leave").textContent = data.canRejoin ? `${state.coder} · Change coder` : state.coder;
  $("leave").disabled = !data.canRejoin;
  $("coded").textContent = `${state.coded.toLocaleString("en")} coded by you`;
  $("reached").textContent = `${Math.floor((100 * state.reached) / state.items)}% through the round`;
  Object.assign($("progress"), { max: state.items, value: state.reached });
  $("undo").disabled = !state.last;
  $("last").textContent = state.last ? `Undo ${state.last.label === null ? "skip" : `“${state.last.label}”`}` : "Undo";
  $("text").textContent = state.text;
  $("text").classList.toggle("long", state.text?.length > LONG_TEXT);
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
    show(await api(path, fields));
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
