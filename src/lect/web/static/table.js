import { $, announce, answering, api, direction, drawBars, el, percent, readable, showNotes } from "./lect.js";

const TYPING_PAUSE_MS = 700;
const NO_ANSWER = { probabilities: {}, weights: {} };
const fields = [...document.querySelectorAll("[data-column]")];
const spaced = (name) => name.replaceAll("_", " ");
const largest = (shares, count) => Object.entries(shares).sort((a, b) => b[1] - a[1]).slice(0, count);

function showDonors({ donors, donor_count }) {
  $("nearest").hidden = !donors?.rows.length;
  if ($("nearest").hidden) return;
  // Each row is its number, weight and distance, then the predicted column and the others.
  const head = [donors.columns[3], "weight", ...donors.columns.slice(4)];
  const line = ([, weight, , predicted, ...others]) =>
    el("tr", {}, [predicted, percent(weight), ...others].map((cell) => el("td", {}, el("span", { dir: direction(`${cell}`) }, cell ?? ""))));
  $("donors").replaceChildren(
    el("thead", {}, el("tr", {}, head.map((name) => el("th", { scope: "col" }, spaced(name))))),
    el("tbody", {}, donors.rows.map(line)),
  );
  $("donor-count").textContent =
    donor_count > donors.rows.length ? `The nearest ${donors.rows.length} of the ${donor_count} rows behind this answer.` : "";
}

function show(found, problem) {
  const answer = found ?? NO_ANSWER;
  $("waiting").hidden = Boolean(found || problem);
  $("verdict").hidden = !found;
  $("verdict").textContent = readable(answer.predicted) ?? "No prediction";
  $("interval").hidden = !answer.interval;
  $("interval").textContent = `Nine times in ten, it lies between ${answer.interval?.map(readable).join(" and ")}.`;
  showNotes($("remark"), [problem, answer.remark && `Note: ${answer.remark}.`, ...(answer.notes ?? [])].filter(Boolean));
  drawBars($("shares"), largest(answer.probabilities, 6));
  const weights = largest(answer.weights, 4).map(([name, share]) => [spaced(name), share]);
  $("compared").hidden = !weights.length;
  drawBars($("weights"), weights);
  showDonors(answer);
  announce(found ? `${spaced(answer.column)}: ${$("verdict").textContent}` : problem);
}

// Hidden but not disabled, or a browser would not refill it after Back.
function markGap() {
  for (const field of fields) {
    field.parentElement.hidden = field.dataset.column === $("gap")?.value;
  }
}

let submitted = false;
const update = answering(async () => {
  markGap();
  const known = fields.filter((field) => !field.parentElement.hidden && field.value.trim());
  const row = Object.fromEntries(known.map((field) => [field.dataset.column, field.value]));
  return known.length || submitted ? api("explain", { row, column: $("gap")?.value }) : null;
}, show);

$("row").oninput = () => update(TYPING_PAUSE_MS);
$("row").onchange = () => update();
$("row").onsubmit = async (event) => {
  event.preventDefault();
  submitted = true;
  await update();
  $("verdict-title").scrollIntoView({ block: "center" });
};
markGap();
