// The form by which a taker adds their answers to the survey, or takes them back.
import { $, api, el, guarded, newestOnly } from "./lect.js";
import { say } from "./quiz-words.js";

const PAUSE_MS = 150;

/** `taker.stored` is the key of the sentence that says what became of the answers. */
export function showCollecting(taker) {
  $("details").hidden = taker.stored === "thanks";
  $("receipt").hidden = !taker.stored;
  $("withdraw").hidden = taker.stored === "withdrawn";
  $("stored").textContent = taker.stored ? say(taker.stored) : "";
}

/** `current` gives the taker's state, and `remember` saves it. */
export function prepareCollecting(current, remember) {
  const settle = (outcome) => {
    current().stored = outcome;
    remember();
    showCollecting(current());
    $("receipt").focus();
  };

  const suggest = newestOnly();
  let pause;
  $("town").oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(async () => {
      const found = await suggest("towns", { text: $("town").value }).catch(() => null);
      if (found) $("towns").replaceChildren(...found.towns.map((town) => el("option", { value: town })));
    }, PAUSE_MS);
  };

  $("details").onsubmit = guarded(async (event) => {
    event.preventDefault();
    const { answers, receipt } = current();
    const place = $("town").value.trim();
    const details = { place, age: $("age").valueAsNumber || null, gender: $("gender").value };
    const { located } = await api("respond", { answers, receipt, consent: $("consent").checked, ...details });
    settle(place && !located ? "town_unknown" : "thanks");
  });

  $("withdraw").onclick = guarded(async () => {
    await api("withdraw", { receipt: current().receipt });
    $("consent").checked = false;
    settle("withdrawn");
  });
}
