// One question's form, and the two small maps beside it.
import { $, announce, data, el } from "./lect.js";
import { answerPicture, guessPicture } from "./quiz-colours.js";
import { showSketch } from "./quiz-map.js";
import { emphasised, percent, quote, say, spread } from "./quiz-words.js";

const [SHORT_ANSWER, FEW_ANSWERS, ENOUGH_TO_FINISH] = [28, 5, 5];
let question;

const isShort = (text) => text.length <= SHORT_ANSWER && text.split(/\s/).every((word) => word.length <= SHORT_ANSWER / 2);
const boxes = () => [...$("options").querySelectorAll(".option input")];
const isWriting = () => $("other")?.checked ?? !boxes().length;

/** What the form holds, as the API takes it. */
export function formReply() {
  const codes = boxes().filter((box) => box.checked && box.dataset.code !== undefined).map((box) => box.dataset.code);
  return { question: question.id, codes, write_in: isWriting() ? $("write-in").value.trim() : "" };
}

export const isSkip = (reply) => !reply.codes.length && !reply.write_in;

function option(text, code, at, checked, id) {
  const key = at < 10 ? `${(at + 1) % 10}` : null;
  return el(
    "label",
    { class: isShort(text) ? "option" : "option long" },
    el("input", { type: question.ordered ? "radio" : "checkbox", name: "answer", "data-code": code, id, checked, "aria-keyshortcuts": key }),
    el("span", { dir: "auto" }, text),
    key && el("kbd", { class: "keyboard-only", "aria-hidden": "true" }, key),
  );
}

function reflect(event) {
  $("write-in").hidden = !isWriting();
  if (event?.target === $("other") && isWriting()) $("write-in").focus();
  $("next").disabled = isSkip(formReply());
}

/** Show a step's question, with the reply that the taker gave to it before going back. */
export function showQuestion(step, earlier = { codes: [], write_in: "" }) {
  question = step.question;
  const answers = question.answers.map((text, at) => ({ text, code: question.codes[at] })).filter((_, at) => at !== question.other);
  const otherCode = question.codes[question.other];
  const other = !!earlier.write_in || earlier.codes.includes(otherCode);
  $("several").hidden = question.ordered || !answers.length;
  $("count").textContent = say("progress", { number: step.asked + 1, count: step.length });
  Object.assign($("progress"), { max: step.length, value: step.asked });
  $("question").replaceChildren(...emphasised(question.text));
  $("options").replaceChildren(
    ...answers.map((answer, at) => option(answer.text, answer.code, at, earlier.codes.includes(answer.code))),
    ...(answers.length && !question.ordered ? [option(say("other"), otherCode, answers.length, other, "other")] : []),
    el("input", { id: "write-in", value: earlier.write_in, maxlength: data.longest_write_in, dir: "auto",
      placeholder: say("write_in"), "aria-label": say("write_in"), autocomplete: "off", autocapitalize: "none", autocorrect: "off", spellcheck: "false" }),
  );
  $("options").classList.toggle("short", !question.ordered && answers.length >= FEW_ANSWERS && answers.filter((answer) => isShort(answer.text)).length >= 0.7 * answers.length);
  $("next").textContent = say(step.asked + 1 === step.length ? "finish" : "next");
  $("finish-early").hidden = !step.answered || step.asked < ENOUGH_TO_FINISH;
  reflect();
}

function glimpse(name, view, title, note) {
  showSketch($(`${name}-map`), view);
  $(`${name}-title`).textContent = $(`${name}-title`).title = title;
  $(`${name}-note`).textContent = note;
  return `${title} ${note}`;
}

export function showGlimpses({ said, guess }, last) {
  const waiting = say(last && !isSkip(last) ? "said_unmapped" : "said_waiting");
  const answer = said
    ? glimpse("said", { picture: answerPicture(said) }, quote(said.answers), spread(said))
    : glimpse("said", {}, "", waiting);
  if (!guess) return glimpse("guess", {}, "", say("guess_waiting"));
  const view = { picture: guessPicture(guess), dot: guess };
  const place = glimpse("guess", view, say("guess_place", guess), say("guess_area", { share: percent(guess.area_share) }));
  announce(said ? `${answer} ${place}` : place);
}

export function prepareQuestion() {
  $("options").oninput = reflect;
  addEventListener("keydown", (event) => {
    if ($("asking").hidden || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (event.target === $("write-in")) return;
    if (/^\d$/.test(event.key)) {
      event.preventDefault();
      boxes()[(Number(event.key) + 9) % 10]?.click();
    } else if (event.key === "Enter" && !event.target.closest("button, a")) {
      event.preventDefault();
      $("next").click();
    }
  });
}
