// The host's sentences, with their blanks filled in.
import { data, el } from "./lect.js";

/** A sentence in pieces, so that a value can be an element. */
export function pieces(key, values = {}) {
  const fill = (piece, at) => (at % 2 ? (values[piece] ?? `{${piece}}`) : piece);
  return data.wording[key].split(/\{(\w+)\}/).map(fill);
}

export const say = (key, values) => pieces(key, values).join("");
export const quote = (answers) => answers.map((answer) => say("quoted", { answer })).join(", ");

/** A question's text, with *starred* words in italics. */
export function emphasised(text) {
  return text.split(/(?<!\S)\*([^*\s][^*]*)\*(?!\w)/).map((piece, at) => (at % 2 ? el("em", {}, piece) : piece));
}

const [whole, tenths] = [0, 1].map(
  (digits) => new Intl.NumberFormat(data.wording.language, { style: "percent", minimumFractionDigits: digits }),
);

export function percent(share) {
  if (share > 0.995) return `>${whole.format(0.99)}`;
  return share < 0.005 ? `<${whole.format(0.01)}` : whole.format(share);
}

/** Rare words are the telling ones, so small shares keep a decimal. */
const finely = (share) => (share >= 0.02 ? percent(share) : share < 0.001 ? `<${tenths.format(0.001)}` : tenths.format(share));

export const shares = (clue) => ({ there: finely(clue.share_there), overall: finely(clue.share_overall) });

/** What an answer's map shows. */
export const spread = (said) => say(said.place ? "said_peak" : "said_even", { place: said.place, ...shares(said) });
