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

/** Post to the page's API and give the response. A refusal throws its cause. */
export async function send(path, body, headers = {}) {
  const response = await fetch(`api/${path}`, { method: "POST", body, headers }).catch(() => {
    throw new Error("The server can't be reached. Check the connection and try again.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The server answered with status ${response.status}.`);
}

export async function api(path, fields = {}) {
  return (await send(path, JSON.stringify(fields), { "content-type": "application/json" })).json();
}

/** A function like `api` whose promise gives null once a later call has been made. */
export function newestOnly() {
  let calls = 0;
  return async (path, fields) => {
    const call = ++calls;
    const answer = await api(path, fields);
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
  const letters = text.replace(/@\S+|https?:\S+/g, "").match(/\p{L}/gu) ?? [];
  const leftward = letters.filter((letter) => /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]/.test(letter));
  return 2 * leftward.length > letters.length ? "rtl" : "ltr";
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

/** Fill a `ul.bars` from [name, share] pairs. */
export function drawBars(list, shares) {
  const row = ([name, share]) =>
    el("li", { style: { "--share": share } }, el("span", { dir: "auto" }, name), el("b", {}, percent(share)));
  list.replaceChildren(...shares.map(row));
}

export function saveFile(blob, name) {
  const address = URL.createObjectURL(blob);
  el("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
