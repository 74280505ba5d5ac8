import { $, announce, api, el, guarded } from "./lect.js";

const LONGEST_LESSON = 5000;
const PAUSED = `paused:${location.pathname}`;

/** Teach the browser's profile each finished sentence, once. Gives a function for the last one. */
export function keepProfile(box, hasProfile, onChange) {
  let taught = 0;
  let previous = box.value;
  let queue = Promise.resolve();
  // One at a time, so that sentences arrive in order and nothing is learned after an erasure.
  const inTurn = (action) => (queue = queue.then(guarded(action)));

  async function showWords() {
    if (!$("profile").open || $("profile").hidden) return;
    const { written, distinct, words } = await api("profile");
    $("learned").textContent = written
      ? `${written} words, ${distinct} of them different. Choose a word to forget it.`
      : "Nothing yet. It learns when you finish a sentence.";
    const chip = ({ word, count }) =>
      el("button", { "aria-label": `Forget ${word}`, dir: "auto", onclick: () => forget(word) }, word, el("small", {}, count));
    $("words").replaceChildren(...words.map((entry) => el("li", {}, chip(entry))));
  }

  const forget = (word) =>
    inTurn(async () => {
      await api("profile/forget", { word });
      await showWords();
      $("profile").firstElementChild.focus();
      await onChange();
      announce(`Forgot ${word}.`);
    });

  function teachUpTo(end) {
    const text = box.value.slice(taught, end).slice(-LONGEST_LESSON);
    const new_line = taught === 0 || box.value[taught - 1] === "\n";
    taught = Math.max(taught, end);
    if (!$("learning").checked || !text.trim()) return;
    inTurn(async () => {
      await api("learn", { text, new_line });
      await showWords();
    });
  }

  box.addEventListener("input", (event) => {
    if (!box.value.startsWith(previous.slice(0, taught))) {
      // An edit to what has been taught moves its end, and teaches nothing twice.
      const inserted = event.data?.length ?? 0;
      const moved = taught + box.value.length - previous.length;
      taught = Math.max(0, moved, box.selectionStart - inserted);
    }
    previous = box.value;
    const last = [...box.value.slice(taught).matchAll(/[.!?]\s|[。！？\n]/g)].at(-1);
    if (last) teachUpTo(taught + last.index + last[0].length);
  });

  $("profile").hidden = !hasProfile;
  $("profile").ontoggle = () => inTurn(showWords);
  $("learning").checked = hasProfile && !localStorage.getItem(PAUSED);
  $("learning").onchange = () => {
    if (!$("learning").checked) return localStorage.setItem(PAUSED, "yes");
    localStorage.removeItem(PAUSED);
    inTurn(async () => {
      await api("profile/start");
      $("profile").hidden = false;
    });
  };
  $("erase").onclick = () => {
    $("learning").checked = false;
    inTurn(async () => {
      await api("profile/erase");
      Object.assign($("profile"), { hidden: true, open: false });
      $("learning").focus();
      await onChange();
      announce("Your profile is erased.");
    });
  };
  return () => {
    teachUpTo(box.value.length);
    [taught, previous] = [0, ""];
  };
}
