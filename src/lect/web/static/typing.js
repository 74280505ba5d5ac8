import { $, announce, data, guarded, newestOnly } from "./lect.js";
import { keepProfile } from "./typing-profile.js";

const REACH = 1000;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]$/u;
const box = $("text");
const buttons = [...$("suggestions").children];
const ask = newestOnly();
let shown = { stem: "", words: [] };
let asked = null;
let pressed = 0;
let saved = 0;
let addedSpaceAt = -1;
let tabLeaves = false;

const beforeCursor = () => box.value.slice(0, box.selectionStart);

const refresh = guarded(async () => {
  const text = (asked = beforeCursor());
  const answer = await ask("suggest", { text: text.slice(-REACH) });
  if (!answer) return;
  shown = { stem: text.slice(0, text.length - answer.replaces.length), words: answer.suggestions };
  buttons.forEach((button, place) => {
    button.firstChild.textContent = shown.words[place] ?? "";
    button.disabled = place >= shown.words.length;
    button.ariaLabel = shown.words[place] ?? "No suggestion";
  });
  announce(shown.words.join(", "));
});

function count() {
  $("saved").textContent = saved.toLocaleString("en");
  const share = saved ? `, ${Math.round((100 * saved) / (saved + pressed))}% of all` : "";
  $("saved-words").textContent = `keystroke${saved === 1 ? "" : "s"} saved${share}`;
}

/** Replace the text from `start` to the cursor, as one step that the browser can undo. */
function replaceFrom(start, text) {
  box.focus();
  box.setSelectionRange(start, box.selectionEnd);
  document.execCommand("insertText", false, text);
}

function take(place) {
  const word = shown.words[place];
  const typed = beforeCursor().slice(shown.stem.length);
  // The words on screen may be for an earlier word, if their successors are still on the way.
  if (!word || !beforeCursor().startsWith(shown.stem) || /\s/.test(typed)) return;
  const spaced = !UNSPACED.test(word);
  const lead = spaced && !typed && /[,.;:!?]$/.test(shown.stem) ? " " : "";
  const text = lead + word + (spaced ? " " : "");
  saved += Math.max(0, [...text].length - [...typed].length - 1);
  replaceFrom(shown.stem.length, text);
  addedSpaceAt = spaced ? box.selectionStart : -1;
}

box.addEventListener("beforeinput", (event) => {
  const afterTakenWord = box.selectionStart === addedSpaceAt && box.selectionEnd === addedSpaceAt;
  addedSpaceAt = -1;
  if (afterTakenWord && event.inputType === "insertText" && /^[,.;:!?]$/.test(event.data)) {
    event.preventDefault();
    replaceFrom(box.selectionStart - 1, event.data);
  }
});
box.addEventListener("input", () => {
  pressed += 1;
  count();
  refresh();
});
for (const moved of ["keyup", "click"]) {
  box.addEventListener(moved, () => beforeCursor() !== asked && refresh());
}
box.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const plainTab = event.key === "Tab" && !(event.shiftKey || event.altKey || event.ctrlKey);
  const digit = event.altKey && !event.ctrlKey && /^Digit([123])$/.exec(event.code);
  // On some keyboards, Alt with a digit is how one types @ or #.
  if ((digit && !/[@#|[\]]/.test(event.key)) || (plainTab && !tabLeaves && shown.words.length)) {
    event.preventDefault();
    take(digit ? digit[1] - 1 : 0);
  }
  tabLeaves = event.key === "Escape";
});
buttons.forEach((button, place) => {
  button.onmousedown = (event) => event.preventDefault(); // keeps a phone's keyboard open
  button.onclick = () => take(place);
});

const finishText = $("learning") ? keepProfile(box, data.hasProfile, refresh) : () => {};
$("clear").onclick = () => {
  finishText();
  box.value = "";
  pressed = saved = 0;
  count();
  refresh();
  box.focus();
};
refresh();
