// The codebook's editor. What isn't saved yet is kept in the browser, through a reload.
import { $, api, data, el, guarded, single } from "./lect.js";

const KINDS = { "one of": "One label", "any of": "Any number of labels", ordinal: "One label, from low to high", number: "A number", note: "A free note" };
const DRAFT = `lect codebook ${data.draftKey}`;
let count = 0;

function field(title, control, hint) {
  control.id = `part-${++count}`;
  return el("div", { class: "field" }, el("label", { for: control.id }, title), control, hint && el("p", { class: "hint" }, hint));
}

const input = (name, value, attributes = {}) => el("input", { name, value: value ?? "", dir: "auto", ...attributes });

function remover(title, selector) {
  const onclick = ({ target }) => {
    target.closest(selector).remove();
    changed();
    $("add-variable").focus({ preventScroll: true });
  };
  return el("button", { type: "button", class: "quiet", onclick }, title);
}

function labelRow(row = {}) {
  return el(
    "div", { class: "label-row" },
    input("label", row.label, { "aria-label": "Label", placeholder: "Label" }),
    input("description", row.description, { "aria-label": "Its meaning", placeholder: "Its meaning, for coders and the model" }),
    input("examples", row.examples, { type: "hidden" }),
    input("was", row.was, { type: "hidden" }),
    remover("Remove", ".label-row"),
  );
}

function variableCard(row = {}, labels = [{}, {}]) {
  const kinds = Object.entries(KINDS).map(([value, title]) => el("option", { value, selected: value === row.kind }, title));
  const [kind, list] = [el("select", { name: "kind" }, kinds), el("div", { class: "field" }, labels.map(labelRow))];
  const onclick = () => list.appendChild(labelRow()).firstChild.focus();
  const adder = el("button", { type: "button", onclick }, "Add a label");
  (kind.onchange = () => (list.hidden = adder.hidden = ["number", "note"].includes(kind.value)))();
  return el(
    "div", { class: "card stack variable" },
    el(
      "div", { class: "fields" },
      field("Variable", input("variable", row.variable, { required: true, placeholder: "topic" })),
      field("Each text gets", kind),
      field("Question", input("description", row.description, { placeholder: "What is the text about?" })),
      $("variables").children.length > 0 && field("Ask only when", input("when", row.when, { placeholder: "always" }), "An earlier variable and its labels, as topic=economy|health."),
    ),
    list,
    el("div", { class: "row apart" }, adder, remover("Remove this variable", ".variable")),
  );
}

function show(rows) {
  $("variables").replaceChildren();
  $("instructions").value = rows.find((row) => !("variable" in row))?.description ?? "";
  const cards = [];
  for (const row of rows.filter((row) => "variable" in row)) "kind" in row ? cards.push([row, []]) : cards.at(-1)[1].push(row);
  for (const card of cards.length ? cards : [[]]) $("variables").append(variableCard(...card));
}

function rows() {
  const values = (part) => Object.fromEntries([...part.querySelectorAll("[name]")].map((control) => [control.name, control.value.trim()]));
  const variables = [...document.querySelectorAll(".variable")].flatMap((card) => {
    const own = values(card.firstChild);
    const labels = [...card.querySelectorAll(".label-row")].map(values).filter((row) => row.label || row.description);
    return [own, ...labels.map((row) => ({ variable: own.variable, ...row }))];
  });
  return [{ description: $("instructions").value }, ...variables];
}

function changed() {
  localStorage.setItem(DRAFT, JSON.stringify({ over: data.rows, rows: rows() }));
  $("unsaved").hidden = false;
}

const take = guarded(async (source) => {
  const taken = (await api("codebook-from", source)).rows;
  // A column adds a variable to those that are there; a file brings the whole codebook.
  show(source.column ? [...rows().filter((row) => row.variable !== ""), ...taken] : taken);
  changed();
});

const draft = JSON.parse(localStorage.getItem(DRAFT));
const isCurrent = JSON.stringify(draft?.over) === JSON.stringify(data.rows);
show(isCurrent ? draft.rows : data.rows);
$("unsaved").hidden = !isCurrent;
const dropped = new URLSearchParams(location.search).get("file");
if (dropped) {
  history.replaceState(null, "", location.pathname);
  take({ file: dropped });
}

$("from-file").onchange = ({ target }) => target.value && take({ file: target.value });
$("from-column").onchange = ({ target }) => target.value && take({ column: target.value });
$("add-variable").onclick = () => $("variables").appendChild(variableCard()).querySelector("input").focus();
$("editor").oninput = changed;
$("editor").onsubmit = single(async () => {
  const unnamed = rows().find((row) => row.label === "");
  if (unnamed) throw new Error(`Give a label to “${unnamed.description}”, or remove it.`);
  await api("codebook", { rows: rows() });
  localStorage.removeItem(DRAFT);
  location.assign("/code");
});
