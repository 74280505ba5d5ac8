// The form of a round that asks more than one label: several variables, ticks, numbers or notes.

import { $, data } from "./lect.js";

const NO_LABELS = "(none)";
const fields = () => [...$("questions").querySelectorAll("fieldset")];
const inputsOf = (field) => [...field.querySelectorAll("input, textarea")];
const chosen = (field) => inputsOf(field).filter((input) => input.checked).map((input) => input.value);
const isChoice = ({ kind }) => kind !== "number" && kind !== "note";
let active = 0;

function answerOf(field, question) {
  if (isChoice(question)) return question.kind === "any of" ? chosen(field) : chosen(field)[0];
  const [input] = inputsOf(field);
  return question.kind === "number" ? input.valueAsNumber : input.value;
}

/** Hide the variables that don't apply, and mark the one that the keys act on. */
function refresh() {
  const open = new Map();
  fields().forEach((field, at) => {
    const [gate, ...labels] = data.questions[at].when;
    const applies = !gate || (open.get(gate) ?? []).some((label) => labels.includes(label));
    field.hidden = field.disabled = !applies;
    if (applies) open.set(data.questions[at].name, chosen(field));
    field.classList.toggle("active", at === active);
  });
}

function advance() {
  const next = fields().findIndex((field, at) => at > active && !field.hidden);
  if (next < 0) return $("save").focus(), false;
  inputsOf(fields()[next])[0].focus();
  return true;
}

export function answers() {
  const asked = fields().map((field, at) => [field, data.questions[at]]).filter(([field]) => !field.hidden);
  return Object.fromEntries(asked.map(([field, question]) => [question.name, answerOf(field, question)]));
}

/** Clear the form, but for the answers that all of some codes share. */
export function reset(codes = []) {
  $("questions").reset();
  fields().forEach((field, at) => {
    const question = data.questions[at];
    const given = codes.map((code) => code[question.name]);
    if (!given.length || question.kind === "note") return;
    const parts = (cell) => (question.kind === "any of" ? (cell ?? NO_LABELS).split("|") : [cell]);
    for (const input of inputsOf(field)) {
      if (isChoice(question)) input.checked = given.every((cell) => parts(cell).includes(input.value));
      else if (new Set(given).size === 1) input.value = given[0] ?? "";
    }
  });
  active = 0;
  refresh();
}

/** Act on a key: a label's ticks it, and Enter moves on. Says whether the key was used. */
export function press(key, target) {
  if (key === "enter") {
    if (target.matches("button, a, summary")) return false;
    if (!advance()) $("questions").requestSubmit();
    return true;
  }
  const input = fields()[active].querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!input || target.matches("textarea, [type=number]")) return false;
  input.click();
  if (input.type === "radio") advance();
  return true;
}

export function start() {
  $("questions").addEventListener("input", refresh);
  $("questions").addEventListener("focusin", (event) => {
    const at = fields().indexOf(event.target.closest("fieldset"));
    if (at >= 0) active = at;
    refresh();
  });
}
