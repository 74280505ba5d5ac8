import { $, announce, answering, api, direction, drawBars, el, paragraphs, percent, readable, showNotes } from "./lect.js";

const PAUSE_MS = 150;
const FAINTEST = 0.08;
const EXCERPT = 260;
const REMARKS = { "no evidence": "The model knows none of these words, so this is only its usual answer." };
const NO_ANSWER = { pieces: [], examples: [] };

function showWords({ pieces, predicted, rival, explained }) {
  const top = pieces.reduce((most, [, weight]) => Math.max(most, Math.abs(weight)), 0);
  const marked = [];
  const totals = new Map();
  for (const [text, weight] of pieces) {
    const strength = top && Math.abs(weight) / top;
    const side = weight > 0 ? "for" : "against";
    marked.push(strength < FAINTEST ? text : el("mark", { class: side, style: { "--strength": Math.sqrt(strength) } }, text));
    if (/[^\p{P}\s]/u.test(text)) totals.set(text.toLowerCase(), (totals.get(text.toLowerCase()) ?? 0) + weight);
  }
  $("pieces").replaceChildren(paragraphs(marked));
  $("reasons").hidden = !top;
  const sides = rival ? [`For ${predicted}`, `For ${rival}`] : [`Raises ${explained ?? "it"}`, `Lowers ${explained ?? "it"}`];
  [$("for").textContent, $("against").textContent] = sides;
  const strongest = (sign) =>
    [...totals].filter(([, weight]) => sign * weight > FAINTEST * top).sort((a, b) => sign * (b[1] - a[1])).slice(0, 4);
  const quoted = ([word], at) => [at ? ", “" : "“", el("bdi", {}, word), "”"];
  const sentence = (side, words) => (words.length ? [`${side}: `, ...words.flatMap(quoted), ". "] : []);
  $("strongest").replaceChildren(...sentence(sides[0], strongest(1)), ...sentence(sides[1], strongest(-1)));
}

function showExamples(examples) {
  const entry = ({ label, text }) =>
    el(
      "li",
      {},
      el("p", { class: "eyebrow", dir: "auto" }, readable(label)),
      el("p", {}, paragraphs(text.length > EXCERPT ? `${text.slice(0, EXCERPT).replace(/\s\S{0,20}$/, "")}…` : text)),
    );
  $("examples").replaceChildren(...examples.map(entry));
  $("nearest").hidden = !examples.length;
}

/** Why the answer need not be the likeliest label. */
function decisionRule({ predicted, labels, thresholds, probabilities = {}, note }) {
  if (labels) return "Each label applies from its own threshold, which is marked on its bar.";
  if (note === "no evidence" || !(predicted in probabilities)) return "";
  const [[positive, threshold] = []] = Object.entries(thresholds ?? {});
  if (positive !== undefined) {
    const [needed, has] = [threshold, probabilities[positive]].map((share) => `${(100 * share).toFixed(1)}%`);
    return `This model says “${positive}” from a probability of ${needed}, a threshold set in training. This text has ${has}.`;
  }
  const isLikeliest = Object.values(probabilities).every((share) => share <= probabilities[predicted]);
  return isLikeliest ? "" : `“${predicted}” is not the likeliest label. The model was tuned to find rare labels too, so a rarer one needs less.`;
}

function show(found, problem) {
  const answer = found ?? NO_ANSWER;
  const chosen = (label) => (answer.labels ?? [answer.predicted]).includes(label);
  const shares = Object.entries(answer.probabilities ?? {}).sort((a, b) => chosen(b[0]) - chosen(a[0]) || b[1] - a[1]);
  const thresholds = new Map(Object.entries(answer.thresholds ?? {}));
  const remark = answer.note && (REMARKS[answer.note] ?? `Note: ${answer.note}.`);
  $("waiting").hidden = Boolean(found || problem);
  $("verdict").hidden = !found;
  $("verdict").textContent = answer.labels ? answer.labels.join(", ") || "No label applies" : (readable(answer.predicted) ?? "No prediction");
  $("rule").textContent = decisionRule(answer);
  $("rule").hidden = !$("rule").textContent;
  showNotes($("remark"), [problem, remark, ...(answer.notes ?? [])].filter(Boolean));
  drawBars($("shares"), shares.slice(0, 6).map(([label, share]) => [label, share, thresholds.get(label)]));
  showWords(answer);
  showExamples(answer.examples);
  const share = answer.probabilities?.[answer.predicted];
  announce(found ? $("verdict").textContent + (share ? `, ${percent(share)}` : "") : problem);
}

const update = answering(async () => ($("text").value.trim() ? api("explain", { text: $("text").value }) : null), show);

$("text").addEventListener("input", () => {
  $("text").dir = direction($("text").value);
  update(PAUSE_MS);
});
