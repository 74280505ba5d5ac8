// Share links, as in lect/web/quiz/links.py. Each answer's key comes with its question.
import { data } from "./lect.js";
import { say } from "./quiz-words.js";

const VERSION = 1;

function crc32(bytes) {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (0xedb88320 & -(crc & 1));
  }
  return ~crc >>> 0;
}

const fourBytes = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255);

function spelled(content) {
  const text = [...content, ...fourBytes(crc32(content))].map((byte) => String.fromCharCode(byte)).join("");
  return btoa(text).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** `picks` are pairs of a question's position and its answers' positions. */
export function encode(picks) {
  const keys = picks.flatMap(([question, answers]) => answers.map((answer) => data.questions[question].keys[answer]));
  return spelled([VERSION, ...keys.sort((a, b) => a - b).flatMap(fourBytes)]);
}

/** A code's picks, and how many of its answers the quiz no longer has. */
export function decode(code) {
  const whole = /^[\w-]{7,}$/.test(code) && code.length % 4 !== 1;
  const text = whole ? atob(code.replaceAll("-", "+").replaceAll("_", "/")) : "";
  const content = Uint8Array.from(text.slice(0, -4), (letter) => letter.charCodeAt(0));
  if (content.length % 4 !== 1 || spelled(content) !== code) throw new Error(say("error_damaged"));
  if (content[0] !== VERSION) throw new Error(say("error_newer"));
  const view = new DataView(content.buffer);
  const keys = new Set(Array.from({ length: content.length >> 2 }, (_, at) => view.getUint32(1 + 4 * at)));
  const picks = data.questions
    .map((question, position) => [position, question.keys.flatMap((key, answer) => (keys.has(key) ? [answer] : []))])
    .filter(([, answers]) => answers.length);
  if (keys.size && !picks.length) throw new Error(say("error_other_quiz"));
  return { picks, leftOut: keys.size - picks.flatMap(([, answers]) => answers).length };
}
