import { $, announce, api, data, direction, guarded, single } from "./lect.js";
import { afterTakenWord, spaced } from "./typing-edits.js";
import { keepProfile } from "./typing-profile.js";

const [REACH, REACH_AFTER] = [1000, 100];
/** Suggestions that have shown for less than this haven't been read, so no one is taking them. */
const READING_MS = 200;
const FINGER_MS = 700;
const LONGEST_DRAFT = 1e6;
const OFFENSIVE = `offensive:${location.pathname}`;
const DRAFT = `draft:${location.pathname}`;
const box = $("text");
const bar = $("suggestions");
const buttons = [...bar.children];
/** The text around the cursor that was last asked about. */
let asked = null;
/** The suggestions on the buttons, each list with the `place` that it is for, and those before. */
let shown = { place: null, offers: [] };
let replaced = null;
/** A Tab or tap that came before the suggestions for the text did. */
let waiting = null;
let [pressed, saved] = [0, 0];
let taken = null;
let [tabLeaves, editing, refining, fingerDown, fingerMoved] = [false, false, false, false, -Infinity];

const around = () => ({ before: box.value.slice(0, box.selectionStart), after: box.value.slice(box.selectionEnd) });
const isHere = (place) => place?.before === around().before && place.after === around().after;
const hasFinger = () => fingerDown || performance.now() - fingerMoved < FINGER_MS;

async function fetchOffers(place, quick) {
  const [text, after] = [place.before.slice(-REACH), place.after.slice(0, REACH_AFTER)];
  const answer = await api("complete", { text, after, quick, allow_offensive: $("offensive").checked });
  // The server counts characters, and strings here count UTF-16 units.
  const [characters, skipped] = [[...text, ...after], place.before.length - text.length];
  const offset = (count) => skipped + characters.slice(0, count).join("").length;
  return answer.suggestions.map(({ text, start, end }) => ({ text, start: offset(start), end: offset(end) }));
}

function show(place, offers, final) {
  if (place !== asked || (shown.place === place && shown.final)) return;
  const read = shown.place === place && performance.now() - shown.since > READING_MS;
  if (read && hasFinger()) return void setTimeout(show, READING_MS, place, offers, final);
  replaced = read ? shown : null;
  shown = { place, offers, final, since: performance.now() };
  bar.ariaBusy = false;
  buttons.forEach((button, at) => {
    button.firstChild.textContent = offers[at]?.text ?? "";
    button.disabled = at >= offers.length;
    button.ariaLabel = offers[at]?.text ?? "No suggestion";
  });
  if (final) announce(offers.map((offer) => offer.text).join(", "));
  if (waiting?.place === place) write(waiting.choose(offers));
}

/** Ask the pretrained model, about one text at a time, so that fast typing builds no queue. */
const refine = guarded(async () => {
  if (refining) return;
  refining = true;
  try {
    for (let place = null; place !== asked; ) {
      place = asked;
      show(place, await fetchOffers(place, false), true);
    }
  } finally {
    refining = false;
  }
});

const refresh = guarded(async () => {
  const place = (asked = around());
  [waiting, bar.ariaBusy] = [null, true];
  const offers = fetchOffers(place, data.pretrained);
  if (data.pretrained) refine();
  show(place, await offers, !data.pretrained);
});

/** Show the saving, and keep the text for this tab, which a phone may reload at any time. */
function record() {
  sessionStorage.setItem(DRAFT, box.value.slice(-LONGEST_DRAFT));
  $("saved").textContent = saved.toLocaleString("en");
  const share = saved ? `, ${Math.round((100 * saved) / (saved + pressed))}% of all` : "";
  $("saved-words").textContent = `keystroke${saved === 1 ? "" : "s"} saved${share}`;
}

/** Replace a span, as one step that the browser can undo. */
function replace(start, end, text) {
  box.focus();
  box.setSelectionRange(start, end);
  editing = true;
  document.execCommand(text ? "insertText" : "delete", false, text);
  editing = false;
}

function write(offer) {
  [waiting, fingerMoved] = [null, -Infinity];
  if (!offer) return;
  const end = offer.end + box.selectionEnd - box.selectionStart;
  const [before, typed] = [box.value.slice(0, offer.start), box.value.slice(offer.start, box.selectionStart)];
  const { insert, swallows, space } = spaced(before, offer.text, box.value.slice(end), Boolean(typed));
  saved += Math.max(0, [...insert].length - [...typed].length - 1);
  pressed += 1;
  replace(offer.start, end + swallows, insert);
  taken = space && { ...around(), space };
}

function take(at, byKey) {
  if (!isHere(asked)) refresh();
  if (shown.place === asked) {
    const justChanged = replaced && performance.now() - shown.since < READING_MS;
    return write((justChanged ? replaced : shown).offers[at]);
  }
  // What shows is for earlier text. A tap means that very word, and a key whatever comes there.
  const seen = shown.offers[at]?.text;
  waiting = { place: asked, choose: (offers) => (byKey ? offers[at] : offers.find(({ text }) => text === seen)) };
}

box.addEventListener("input", (event) => {
  const last = editing ? null : taken;
  const { before, after } = around();
  if (!editing) [taken, pressed, $("restore").hidden] = [null, pressed + 1, true];
  // Phones' keyboards don't let a key be cancelled, so it is put right afterwards.
  if (last?.after === after && before.slice(0, -1) === last.before && !event.isComposing) {
    const instead = afterTakenWord(before.at(-1), last.before, last.space);
    const keepsSpace = last.space === "kept" && instead && !instead.endsWith(" ");
    if (instead) replace(before.length - 2, before.length, instead + (keepsSpace ? " " : ""));
    if (keepsSpace) box.setSelectionRange(box.selectionStart - 1, box.selectionStart - 1);
  }
  box.dir = /\p{L}/u.test(box.value) ? direction(box.value.slice(0, REACH)) : "auto";
  record();
  if (!isHere(asked)) refresh();
});
for (const moved of ["keyup", "click", "select", "selectionchange"]) {
  box.addEventListener(moved, () => isHere(asked) || refresh());
}
box.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const plainTab = event.key === "Tab" && !(event.shiftKey || event.altKey || event.ctrlKey);
  const digit = event.altKey && !event.ctrlKey && /^Digit([123])$/.exec(event.code);
  const hasOffer = shown.offers.length || shown.place !== asked;
  // On some keyboards, Alt with a digit is how one types @ or #.
  if ((digit && !/[@#|[\]]/.test(event.key)) || (plainTab && !tabLeaves && hasOffer)) {
    event.preventDefault();
    take(digit ? digit[1] - 1 : 0, true);
  }
  tabLeaves = event.key === "Escape";
});
buttons.forEach((button, at) => {
  button.onmousedown = (event) => event.preventDefault(); // keeps a phone's keyboard open
  button.onclick = () => take(at, false);
});
bar.onpointerdown = () => (fingerDown = true);
bar.onpointermove = () => (fingerMoved = performance.now());
for (const lifted of ["pointerup", "pointercancel"]) addEventListener(lifted, () => (fingerDown = false));
addEventListener("online", refresh);

const chosen = localStorage.getItem(OFFENSIVE);
if (chosen) $("offensive").checked = chosen === "yes";
$("offensive").onchange = () => {
  localStorage.setItem(OFFENSIVE, $("offensive").checked ? "yes" : "no");
  refresh();
};

box.value ||= sessionStorage.getItem(DRAFT) ?? "";
const drafts = $("learning") ? keepProfile(box, data.hasProfile, refresh) : null;
$("clear").onclick = single(() => {
  const [text, keys, draft] = [box.value, [pressed, saved], drafts?.finish()];
  const put = (value, counts) => {
    [box.value, [pressed, saved], taken] = [value, counts, null];
    $("restore").hidden = Boolean(value) || !text;
    record();
    refresh();
    box.focus();
  };
  if (!text) return box.focus();
  put("", [0, 0]);
  $("restore").onclick = single(() => {
    put(text, keys);
    drafts?.resume(draft);
  });
});
refresh();
