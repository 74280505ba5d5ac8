// The form by which a taker adds their answers to the survey, or takes them back.
import { $, data, el, single } from "./lect.js";
import { say } from "./quiz-words.js";

const PAUSE_MS = 150;
const FIELDS = ["town", "age", "gender"];
let [pause, lookups] = [undefined, 0];

async function post(path, fields) {
  const response = await fetch(`${data.collect}api/${path}`, { method: "POST", body: JSON.stringify(fields), credentials: "omit" }).catch(() => {
    throw new Error(say("error_offline"));
  });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(say("error_refused", { cause: reply.error ?? response.status }));
  return reply;
}

/** `taker.stored` says what became of the answers that were `taker.sent`. */
export function showCollecting(taker, editing = false) {
  const isKept = taker.stored && taker.stored !== "withdrawn";
  const state = isKept && taker.sent !== taker.sheet ? "outdated" : taker.stored;
  for (const name of FIELDS) $(name).value = taker.details?.[name] ?? "";
  $("consent").checked = !!isKept;
  $("details").hidden = state === "thanks" && !editing;
  $("receipt").hidden = !state;
  $("amend").hidden = !$("details").hidden;
  $("withdraw").hidden = !isKept;
  $("undo").hidden = state !== "withdrawn";
  $("unsent").hidden = true;
  const placed = state === "thanks" && taker.placed ? ` ${say("town_stored", { place: taker.placed })}` : "";
  $("stored").textContent = state ? say(state) + placed : "";
  lookUp();
}

/** Show which town the typed one is taken for. Another host learns of it only after consent. */
async function lookUp() {
  const [text, call] = [$("town").value.trim(), ++lookups];
  const mayAsk = text && (data.collect === "./" || $("consent").checked);
  const found = mayAsk ? await post("towns", { text }).catch(() => null) : null;
  if (call !== lookups) return;
  $("towns").replaceChildren(...(found?.towns ?? []).map((town) => el("option", { value: town })));
  $("town-hint").textContent = say(!found ? "town_hint" : found.place ? "town_found" : "town_unclear", found ?? {});
}

/** `current` gives the taker's state, and `remember` saves it. */
export function prepareCollecting(current, remember) {
  const keepDetails = () => {
    current().details = Object.fromEntries(FIELDS.map((name) => [name, $(name).value]));
    remember();
  };
  /** A failure shows in the form, since the top of a framed page may be out of sight. */
  const sending = (action) =>
    single(async () => {
      try {
        Object.assign(current(), await action(current()));
        remember();
        showCollecting(current());
        $("receipt").focus();
      } catch (error) {
        $("details").hidden = $("unsent").hidden = false;
        $("unsent").textContent = error.message;
      }
    });
  const send = sending(async ({ answers, receipt, sheet }) => {
    keepDetails();
    const place = $("town").value.trim();
    const details = { place, age: $("age").valueAsNumber || null, gender: $("gender").value };
    const reply = await post("respond", { answers, receipt, consent: true, agreed: say("consent"), ...details });
    return { stored: place && !reply.located ? "town_unknown" : "thanks", sent: sheet, placed: reply.place };
  });

  $("details").oninput = ({ target }) => {
    keepDetails();
    clearTimeout(pause);
    if (target === $("town") || target === $("consent")) pause = setTimeout(lookUp, PAUSE_MS);
  };
  $("details").onsubmit = $("undo").onclick = send;
  $("amend").onclick = single(() => (showCollecting(current(), true), $("town").focus()));
  $("withdraw").onclick = sending(async ({ receipt }) => (await post("withdraw", { receipt }), { stored: "withdrawn" }));
}
