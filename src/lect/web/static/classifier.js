import { $, announce, drawBars, el, guarded, newestOnly, percent, readable } from "./lect.js";

const PAUSE_MS = 150;
const FAINTEST = 0.08;
const EXCERPT = 260;
const REMARKS = { "no evidence": "The model knows none of these words, so this is only its usual answer." };
const ask = newestOnly();

function showWords({ pieces, predicted, rival, explained }) {
  const top = pieces.reduce((most, [, weight]) => Math.max(most, Math.abs(weight)), 0);
  const marked = document.createDocumentFragment();
  const totals = new Map();
  for (const [text, weight] of pieces) {
    const strength = top && Math.abs(weight) / top;
    const side = weight > 0 ? "for" : "against";
    marked.append(strength < FAINTEST ? text : el("mark", { class: side, style: { "--strength": Math.sqrt(strength) } }, text));
    if (/[^\p{P}\s]/u.test(text)) totals.set(text.toLowerCase(), (totals.get(text.toLowerCase()) ?? 0) + weight);
  }
  $("pieces").replaceChildren(marked);
  $("reasons").hidden = !top;
  const sides = rival ? [`For ${predicted}`, `For ${rival}`] : [`Raises ${explained ?? "it"}`, `Lowers ${explained ?? "it"}`];
  [$("for").textContent, $("against").textContent] = sides;
  const strongest = (sign) =>
    [...totals].filter(([, weight]) => sign * weight > FAINTEST * top).sort((a, b) => sign * (b[1] - a[1])).slice(0, 4);
  const sentence = (side, words) => (words.length ? `${side}: ${words.map(([word]) => `“${word}”`).join(", ")}.` : "");
  $("strongest").textContent = `${sentence(sides[0], strongest(1))} ${sentence(sides[1], strongest(-1))}`;
}

function showExamples(examples) {
  const entry = ({ label, text }) =>
    el(
      "li",
      {},
      el("p", { class: "eyebrow", dir: "auto" }, readable(label)),
      el("p", { dir: "auto" }, text.length > EXCERPT ? `${text.slice(0, EXCERPT).replace(/\s\S{0,20}$/, "")}…` : text),
    );
  $("examples").replaceChildren(...examples.map(entry));
  $("nearest").hidden = !examples.length;
}

const update = guarded(async () => {
  const text = $("text").value;
  const answer = await ask("explain", { text });
  if (!answer) return;
  const empty = !text.trim();
  const shares = empty ? [] : Object.entries(answer.probabilities ?? {}).sort((a, b) => b[1] - a[1]);
  $("waiting").hidden = !empty;
  $("verdict").hidden = empty;
  $("verdict").textContent = answer.labels ? answer.labels.join(", ") || "No label applies" : (readable(answer.predicted) ?? "No prediction");
  $("remark").hidden = empty || !answer.note;
  $("remark").textContent = REMARKS[answer.note] ?? `Note: ${answer.note}.`;
  drawBars($("shares"), shares.slice(0, 6));
  showWords(answer);
  showExamples(empty ? [] : answer.examples);
  const share = answer.probabilities?.[answer.predicted];
  if (!empty) announce($("verdict").textContent + (share ? `, ${percent(share)}` : ""));
});

let timer;
$("text").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(update, PAUSE_MS);
});
if ($("text").value) update();
