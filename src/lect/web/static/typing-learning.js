// Keeps a profile in step with the box: it has each finished sentence as that now stands.
import { $, api } from "./lect.js";
import { changed } from "./typing-edits.js";

const LONGEST_LESSON = 5000;
const [IDLE_MS, RETRY_MS] = [800, 3000];
const SENTENCE = /.*?(?:[.!?…؟।]["'”’»)\]]*(?=\s)|[。！？]|(?=\n))\s*|.+/gsu;
const FINISHED = /(?:[.!?…؟।。！？]["'”’»)\]]*|\n)\s*$/u;

/** `isOn` says whether what is typed now may be learned. */
export function teachFrom(box, isOn, onTaught) {
  const blank = (text = "") => ({ text, allowed: Array(text.length).fill(false), taught: [] });
  /** The text, whether each of its characters was typed while learning was on, and its lessons. */
  let draft = blank(box.value);
  let [outbox, sending, idle, retry] = [[], null, 0, 0];
  const session = crypto.getRandomValues(new Uint32Array(2)).join("");
  let lessons = 0;

  async function deliver() {
    try {
      while (outbox.length) {
        const lesson = outbox[0];
        await api("learn", lesson);
        outbox = outbox.filter((other) => other !== lesson);
      }
      $("unsent").hidden = true;
      onTaught();
    } catch (error) {
      $("unsent").textContent = `Not learned yet, and it will be sent again. ${error.message}`;
      $("unsent").hidden = !outbox.length;
      retry = setTimeout(send, RETRY_MS);
    }
  }

  function send() {
    clearTimeout(retry);
    if (outbox.length) sending ??= deliver().finally(() => (sending = null));
  }

  function sentences(unfinishedToo) {
    return [...draft.text.matchAll(SENTENCE)].flatMap(({ 0: whole, index }) => {
      const text = whole.trim();
      const start = index + whole.indexOf(text);
      const allowed = draft.allowed.slice(start, start + text.length).every(Boolean);
      const fits = text && text.length <= LONGEST_LESSON && (unfinishedToo || FINISHED.test(whole));
      return allowed && fits ? [{ text, new_line: /(^|\n)\s*$/.test(draft.text.slice(Math.max(0, start - 9), start)) }] : [];
    });
  }

  function update(unfinishedToo = false) {
    clearTimeout(idle);
    if (!isOn()) return;
    const [standing, gone] = [sentences(unfinishedToo), [...draft.taught]];
    const added = standing.filter(({ text }) => !gone.includes(text) || !gone.splice(gone.indexOf(text), 1));
    const changes = [...gone.map((replaces) => ({ text: "", replaces })), ...added];
    outbox.push(...changes.map((change) => ({ ...change, id: `${session}-${++lessons}` })));
    draft.taught = standing.map(({ text }) => text);
    send();
  }

  /** End the draft. What it taught stays learned. */
  function finish() {
    update(true);
    const finished = draft;
    draft = blank();
    return finished;
  }

  // Replacing or cutting the whole text starts another, where an edit corrects this one.
  box.addEventListener("beforeinput", (event) => {
    const everything = box.value && box.selectionEnd - box.selectionStart === box.value.length;
    if (everything && !event.inputType.startsWith("history")) {
      update();
      draft = blank();
    }
  });
  box.addEventListener("input", (event) => {
    const { start, oldEnd, end } = changed(draft.text, box.value, box.selectionEnd);
    // Undo may bring back what was typed while learning was off.
    const typed = Array(end - start).fill(isOn() && !event.inputType?.startsWith("history"));
    draft.allowed = draft.allowed.slice(0, start).concat(typed, draft.allowed.slice(oldEnd));
    draft.text = box.value;
    clearTimeout(idle);
    const goesOn = end > start && end === box.value.length && /[\s。！？]$/.test(box.value);
    if (goesOn && FINISHED.test(box.value.slice(-9))) update();
    else idle = setTimeout(update, IDLE_MS);
  });
  box.addEventListener("blur", () => update());
  addEventListener("online", send);
  addEventListener("beforeunload", (event) => !$("unsent").hidden && event.preventDefault());

  return {
    finish,
    resume: (finished) => (draft = finished),
    /** Send nothing more of the text so far. */
    async abandon() {
      [outbox, draft, $("unsent").hidden] = [[], blank(box.value), true];
      await sending;
    },
  };
}
