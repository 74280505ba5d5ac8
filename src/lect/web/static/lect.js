// What every page's script shares. Text only ever enters the page as text nodes.

export const data = JSON.parse(document.getElementById("data").textContent);
export const $ = (id) => document.getElementById(id);

/** An element. Attributes named on… are listeners, and `style` is an object. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

let pending = 0;

function countPending(change) {
  document.documentElement.classList.toggle("waiting", (pending += change) > 0);
}

/** Post to the page's API and give the response. A refusal throws its cause, with its `status`. */
export async function send(path, body, headers = {}) {
  countPending(1);
  const response = await fetch(`api/${path}`, { method: "POST", body, headers }).catch(() => null);
  countPending(-1);
  if (!response) throw new Error("The server can't be reached. Check the connection and try again.");
  if (response.ok) return response;
  const { status } = response;
  const refusal = await response.json().catch(() => ({}));
  throw Object.assign(new Error(refusal.error ?? `The server answered with status ${status}.`), { status });
}

export async function api(path, fields = {}) {
  return (await send(path, JSON.stringify(fields), { "content-type": "application/json" })).json();
}

/** A function like `api` whose promise gives null once a later call has been made. */
export function newestOnly() {
  let calls = 0;
  return async (path, fields) => {
    const call = ++calls;
    const answer = await api(path, fields).catch((error) => {
      if (call === calls) throw error;
    });
    return call === calls ? answer : null;
  };
}

/** Wrap an action so that a failure is shown to the visitor, until an action succeeds. */
export function guarded(action) {
  return async (...values) => {
    try {
      await action(...values);
      $("problem").hidden = true;
    } catch (error) {
      $("problem").textContent = error.message;
      $("problem").hidden = false;
    }
  };
}

/**
 * Keep an answer in step with its input. `ask()` promises the answer, or null if there is nothing
 * to ask. `show(answer, problem)` draws it, or with null clears it. Gives a function to call on
 * each change, with the milliseconds to wait before asking; till then, `[data-answer]` is dimmed.
 */
export function answering(ask, show) {
  let latest;
  const markBusy = (busy) => document.querySelectorAll("[data-answer]").forEach((part) => part.setAttribute("aria-busy", busy));
  async function update(pause = 0) {
    const call = (latest = Symbol());
    markBusy(true);
    await new Promise((resume) => setTimeout(resume, pause));
    if (call !== latest) return;
    const outcome = await ask().then((answer) => [answer, ""], (error) => [null, error.message]);
    if (call !== latest) return;
    show(...outcome);
    markBusy(false);
  }
  // After Back, a browser refills the form without an event.
  addEventListener("pageshow", () => update());
  addEventListener("online", () => update());
  return update;
}

/** Fill an element with a notice for each of a reply's notes, or hide it. */
export function showNotes(holder, notes = []) {
  holder.replaceChildren(...notes.map((note) => el("p", { class: "notice" }, note)));
  holder.hidden = !notes.length;
}

const [SECOND_TAP_MS, SECOND_TAP_PIXELS] = [400, 24];
let [acting, tap, actedOn] = [false, null, null];

// A second tap on the same spot is dropped, whatever the first has put there.
addEventListener("click", (event) => {
  if (!event.detail) return void (tap = null);
  const apart = actedOn && Math.hypot(event.screenX - actedOn.screenX, event.screenY - actedOn.screenY);
  if (actedOn && event.timeStamp - actedOn.timeStamp < SECOND_TAP_MS && apart < SECOND_TAP_PIXELS) {
    event.preventDefault();
    event.stopPropagation();
  } else [tap, actedOn] = [event, null];
}, true);

addEventListener("input", () => (actedOn = null), true);

/** Like `guarded`, but one act at a time, and one act for two taps. */
export function single(action) {
  return guarded(async (event) => {
    event?.preventDefault();
    if (acting) return;
    [acting, actedOn] = [true, tap];
    try {
      await action(event);
    } finally {
      acting = false;
    }
  });
}

/** "rtl" or "ltr", by most of a text's letters. Handles and links don't count. */
export function direction(text) {
  const letters = text.replace(/(\bRT )?@\S+|https?:\S+/g, "").match(/\p{L}/gu) ?? [];
  const leftward = letters.filter((letter) => /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]/.test(letter));
  return 2 * leftward.length > letters.length ? "rtl" : "ltr";
}

/** A text, whole or as strings and elements, in paragraphs that each have their own direction. */
export function paragraphs(text) {
  const lines = [[]];
  for (const piece of [text].flat().flatMap((part) => part.split?.(/(\n|(?:\bRT )?(?<!\w)@\w+)/) ?? part)) {
    // A handle's @ would move to its other end among right-to-left words.
    lines.at(-1).push(/^(RT )?@\w+$/.test(piece.textContent ?? piece) ? el("bdi", {}, piece) : piece);
    if (piece === "\n") lines.push([]);
  }
  const made = document.createDocumentFragment();
  for (const pieces of lines) {
    const line = el("span", { class: "paragraph" });
    pieces.forEach((piece) => line.append(piece));
    line.dir = direction(line.textContent);
    made.append(line);
  }
  return made;
}

/** The key that an event stands for as a shortcut: by its place, if the layout prints no Latin letter or digit there. */
export function shortcutKey(event) {
  const key = event.key.toLowerCase();
  const [, letter, digit] = /^Key(.)$|^Digit(.)$/.exec(event.code) ?? [];
  if (/^[a-z0-9]$/.test(key)) return key;
  return (/^[\p{L}\p{M}]$/u.test(key) && letter?.toLowerCase()) || (!event.shiftKey && digit) || key;
}

/** Say something to screen readers only. */
export function announce(text) {
  $("announcer").textContent = text;
}

export function percent(share) {
  if (share > 0.995) return ">99%";
  return share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

/** A predicted number without its noise; anything else as it is. */
export function readable(value) {
  if (typeof value !== "number") return value;
  const digits = Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en", { ...digits, useGrouping: "min2" });
}

/** Fill a `ul.bars` from [name, share] pairs. A third value is a threshold, marked on the bar. */
export function drawBars(list, shares) {
  const needs = (threshold) => el("small", { class: "threshold", style: { "--threshold": threshold } }, ` needs ${percent(threshold)}`);
  const row = ([name, share, threshold]) =>
    el(
      "li",
      { style: { "--share": share } },
      el("span", {}, el("bdi", {}, name), threshold != null && needs(threshold)),
      el("b", {}, percent(share)),
    );
  list.replaceChildren(...shares.map(row));
}

export function saveFile(blob, name) {
  const address = URL.createObjectURL(blob);
  el("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
