// Where a suggestion goes and how it is spaced, as on a phone. Nothing here touches the page.

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}。、，！？]$/u;
const NEEDS_NO_SPACE = /(^|[\s\-\/(\[{“‘«„¿¡$£€#@]|(^|[\s(\[])["'])$/u;
const CLOSING = /^[,.;:!?…%)\]}”’»'\-\/؟،؛।]/u;

/** Whether a mark belongs against the text before it. A straight quote does if one is open. */
function closes(mark, before) {
  if (mark[0] !== '"') return CLOSING.test(mark);
  return before.slice(before.lastIndexOf("\n") + 1).split('"').length % 2 === 0;
}

/** The edit that puts `text` between `before` and `after`: what to insert, and what spaces it. */
export function spaced(before, text, after, replacesLetters) {
  const unspaced = UNSPACED.test(text);
  const joined = replacesLetters || unspaced || NEEDS_NO_SPACE.test(before) || UNSPACED.test(before);
  const word = (joined ? "" : " ") + text;
  if (after[0] === " ") return { insert: `${word} `, swallows: 1, space: "kept" };
  if (unspaced || (after && closes(after, before + word))) return { insert: word, swallows: 0 };
  return { insert: `${word} `, swallows: 0, space: /^[^\n]/.test(after) ? "kept" : "added" };
}

/** What a key typed after a taken word's space becomes, in place of both. Null if it stays. */
export function afterTakenWord(key, before, space) {
  if (key === " " || (key === "\n" && space === "added")) return key;
  if (!closes(key, before)) return null;
  return space === "kept" && !/['’\-\/]/.test(key) ? `${key} ` : key;
}

/** The span of `old` that an edit replaced to give `text`, and where the new part ends. */
export function changed(old, text, caret) {
  let [start, kept] = [0, 0];
  while (kept < Math.min(old.length, text.length - caret) && old.at(-1 - kept) === text.at(-1 - kept)) kept++;
  while (start < Math.min(old.length, text.length) - kept && old[start] === text[start]) start++;
  return { start, oldEnd: old.length - kept, end: text.length - kept };
}
