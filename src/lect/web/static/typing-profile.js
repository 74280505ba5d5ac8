import { $, announce, api, el, guarded, newestOnly, single } from "./lect.js";
import { teachFrom } from "./typing-learning.js";

const PAUSED = `paused:${location.pathname}`;

/** Run the profile's switch, lists and forms. Gives what `teachFrom` does. */
export function keepProfile(box, hasProfile, onChange) {
  const list = newestOnly();
  // Another tab's switch counts at once, before its event arrives.
  const isOn = () => $("learning").checked && !localStorage.getItem(PAUSED);
  const drafts = teachFrom(box, isOn, () => guarded(showLists)());

  const chip = (label, note, action, attributes) =>
    el("li", {}, el("button", { dir: "auto", onclick: single(action), ...attributes }, label, note && el("small", {}, note)));

  async function showLists() {
    if ($("profile").hidden || !($("profile").open || $("own").open)) return;
    const search = $("search").value;
    const found = await list("profile", { search });
    if (!found) return;
    const { written, distinct, words, entries } = found;
    const later = words.some((word) => !word.offered) ? " One with a dashed edge is offered once you write it again, or add it above." : "";
    const shown = words.length === distinct ? "" : search ? ` ${words.length} found.` : ` These are the ${words.length} commonest.`;
    $("learned").textContent = written
      ? `${written} words, ${distinct} of them different.${shown} Choose a word to forget it.${later}`
      : "Nothing yet. It learns when you finish a sentence.";
    const learned = ({ word, count, offered }) =>
      chip(word, String(count), () => drop("forget", { word }, $("search")), { "aria-label": `Forget ${word}`, class: !offered && "later" });
    const own = ({ text, shortcut }) =>
      chip(text, `${shortcut ?? ""} ×`, () => confirm(`Remove “${text}”?`) && drop("remove", { text }, $("entry-text")), { "aria-label": `Remove ${text}` });
    $("words").replaceChildren(...words.map(learned));
    $("entries").replaceChildren(...entries.map(own));
  }

  async function changed(message) {
    await showLists();
    await onChange();
    announce(message);
  }

  async function drop(route, fields, beside) {
    await api(`profile/${route}`, fields);
    beside.closest("details").firstElementChild.focus();
    await changed(`Removed ${fields.word ?? fields.text}.`);
  }

  async function start() {
    await api("profile/start");
    $("profile").hidden = false;
  }

  function pause() {
    $("learning").checked = false;
    localStorage.setItem(PAUSED, "yes");
    return drafts.abandon();
  }

  $("profile").hidden = !hasProfile;
  $("profile").ontoggle = $("own").ontoggle = $("search").oninput = guarded(showLists);
  $("learning").checked = hasProfile && !localStorage.getItem(PAUSED);
  $("learning").onchange = guarded(async () => {
    if (!$("learning").checked) return pause();
    localStorage.removeItem(PAUSED);
    await start().catch((error) => {
      pause();
      throw error;
    });
  });
  addEventListener("storage", (event) => event.key === PAUSED && event.newValue && pause());
  $("entry").onsubmit = single(async () => {
    const text = $("entry-text").value;
    // Having a profile is not consent to learning.
    if (!$("learning").checked) localStorage.setItem(PAUSED, "yes");
    await start();
    await api("profile/add", { text, shortcut: $("entry-shortcut").value });
    $("entry").reset();
    await changed(`Added ${text}.`);
  });
  $("erase").onclick = single(async () => {
    if (!confirm("Erase all that it has learned, and your own words and phrases? This can't be undone.")) return;
    await pause();
    await api("profile/erase");
    Object.assign($("profile"), { hidden: true, open: false });
    for (const emptied of ["words", "entries"]) $(emptied).replaceChildren();
    $("learning").focus();
    await changed("Your profile is erased.");
  });
  return drafts;
}
