import { $, announce, drawBars, el, guarded, newestOnly, percent, readable } from "./lect.js";

const ask = newestOnly();
const fields = [...document.querySelectorAll("[data-column]")];
const spaced = (name) => name.replaceAll("_", " ");
const largest = (shares, count) => Object.entries(shares).sort((a, b) => b[1] - a[1]).slice(0, count);

function showDonors({ donors, donor_count }) {
  $("nearest").hidden = !donors?.rows.length;
  if ($("nearest").hidden) return;
  // Each row is its number, weight and distance, then the predicted column and the others.
  const head = [donors.columns[3], "weight", ...donors.columns.slice(4)];
  const line = ([, weight, , predicted, ...others]) =>
    el("tr", {}, [predicted, percent(weight), ...others].map((cell) => el("td", {}, cell ?? "")));
  $("donors").replaceChildren(
    el("thead", {}, el("tr", {}, head.map((name) => el("th", { scope: "col" }, spaced(name))))),
    el("tbody", {}, donors.rows.map(line)),
  );
  $("donor-count").textContent =
    donor_count > donors.rows.length ? `The nearest ${donors.rows.length} of the ${donor_count} rows behind this answer.` : "";
}

const predict = guarded(async () => {
  const known = fields.filter((field) => !field.disabled && field.value.trim());
  const row = Object.fromEntries(known.map((field) => [field.dataset.column, field.value]));
  const answer = await ask("explain", { row, column: $("gap")?.value });
  if (!answer) return;
  $("waiting").hidden = true;
  $("verdict").hidden = false;
  $("verdict").textContent = readable(answer.predicted) ?? "No prediction";
  $("interval").hidden = !answer.interval;
  $("interval").textContent = `Nine times in ten, it lies between ${answer.interval?.map(readable).join(" and ")}.`;
  $("remark").hidden = !answer.remark;
  $("remark").textContent = `Note: ${answer.remark}.`;
  drawBars($("shares"), largest(answer.probabilities, 6));
  const weights = largest(answer.weights, 4).map(([name, share]) => [spaced(name), share]);
  $("compared").hidden = !weights.length;
  drawBars($("weights"), weights);
  showDonors(answer);
  announce(`${spaced(answer.column)}: ${$("verdict").textContent}`);
});

function markGap() {
  for (const field of fields) {
    field.disabled = field.parentElement.hidden = field.dataset.column === $("gap")?.value;
  }
}

$("row").onchange = () => {
  markGap();
  predict();
};
$("row").onsubmit = async (event) => {
  event.preventDefault();
  await predict();
  $("verdict").scrollIntoView({ block: "center" });
};
markGap();
