// The last screen: the large map, the cities, and ways to share them.
import { $, announce, el, guarded, saveFile } from "./lect.js";
import { answerPicture, darkness, faded, guessPicture, screenTheme } from "./quiz-colours.js";
import { drawImage } from "./quiz-image.js";
import { closeUp, grid, showMap, wholeMap } from "./quiz-map.js";
import { emphasised, percent, pieces, quote, say, shares, spread } from "./quiz-words.js";

let result, view, address;

const marked = (kind) => ({ name, x, y }) => ({ kind, name: name.replace(/,.*/, ""), x, y });
const names = (cities) => cities.map((city) => city.name).join("; ");

const VIEWS = {
  from() {
    const guess = marked("guess")({ ...result.guess, name: result.guess.place });
    const towns = [...result.most_likely, ...grid.cities].map(marked("town"));
    return {
      frame: closeUp(result.guess),
      picture: guessPicture(result.guess),
      marks: [guess, ...towns.filter((town) => town.name !== guess.name)],
      low: say("less_likely"),
      high: say("more_likely"),
      description: names(result.most_likely) || result.guess.place,
      detail: () => "",
    };
  },
  like() {
    const { scale, shares: layer, similarity } = result.likeness;
    return {
      picture: faded("like", layer, grid.opacity),
      marks: [...result.most_similar.map(marked("most")), ...result.least_similar.map(marked("least"))],
      low: `${say("less_alike")} ${percent(scale[0])}`,
      high: `${percent(scale[2])} ${say("more_alike")}`,
      description: names(result.most_similar),
      detail: (cell) => say("in_common", { share: percent(similarity[cell]) }),
    };
  },
};

function showView() {
  const name = $("views").querySelector(":checked").value;
  view = { name, ...VIEWS[name]() };
  showMap($("result-map"), view);
  $("result-map").setAttribute("aria-label", `${say(`view_${name}`)}: ${view.description}`);
  $("basis").textContent = say(`basis_${name}`, { count: result.answered, share: percent(result.guess.area_share) });
  $("legend-low").textContent = view.low;
  $("legend-high").textContent = view.high;
  $("legend-none").style.setProperty("--ramp", screenTheme().beyond);
  $("legend-ramp").style.setProperty("--ramp", `linear-gradient(90deg, ${screenTheme()[view.picture.ramp]})`);
}

function cityItem({ name, similarity, clue }, key) {
  const answer = el("b", { dir: "auto" }, quote([clue.answer]));
  return el(
    "li",
    {},
    el("h3", {}, el("span", { dir: "auto" }, name), " ", el("small", {}, say("in_common", { share: percent(similarity) }))),
    el("p", { dir: "auto" }, emphasised(clue.question)),
    el("p", {}, key === "clue" ? [answer, " ", say(key, shares(clue))] : pieces(key, { answer, ...shares(clue) })),
  );
}

function clueFigure(clue) {
  const holder = el("div", { class: "map", "aria-hidden": "true" });
  showMap(holder, { picture: answerPicture(clue.map) });
  const words = [el("span", { dir: "auto" }, emphasised(clue.question)), " ", el("span", {}, spread(clue.map))];
  return el("figure", {}, holder, el("figcaption", {}, el("b", { dir: "auto" }, quote([clue.answer])), " ", words));
}

/** Fill the screen. `own` is false for a result that someone else shared. */
export function showResult(found, own, link) {
  [result, address] = [found, link];
  const { guess } = result;
  $("result-eyebrow").textContent = say(own ? "result_eyebrow" : "shared_eyebrow");
  $("changed").textContent = say("result_changed", { count: result.left_out });
  $("changed").hidden = !result.left_out;
  $("findings").hidden = $("basis").hidden = !guess;
  if (!guess) return $("verdict").replaceChildren(say("result_empty"));
  const place = el("em", {}, guess.place.replace(/, (\w\w)$/, ",\u00a0$1"));
  $("verdict").replaceChildren(...pieces(own ? "result_heading" : "shared_heading", { place }));
  $("most-similar").replaceChildren(...result.most_similar.map((city) => cityItem(city, "clue")));
  $("least-similar").replaceChildren(...result.least_similar.map((city) => cityItem(city, "counter_clue")));
  $("most-similar").closest(".cities").hidden = !result.most_similar.length;
  $("clues").replaceChildren(...result.clues.filter((clue) => clue.map).map(clueFigure));
  $("giveaways").hidden = !$("clues").children.length;
  $("link").value = address;
  $("link-field").hidden = true;
  $("join").hidden = own;
  $("share").hidden = !own || !navigator.share;
  $("copy").classList.toggle("primary", own && !navigator.share);
  $("copy").lastChild.textContent = say("copy_link");
  showView();
}

function showTip(event) {
  const [map, figure, tip] = [$("result-map").getBoundingClientRect(), $("tip").parentNode.getBoundingClientRect(), $("tip")];
  const frame = view.frame ?? wholeMap();
  const column = Math.floor(frame.x + ((event.clientX - map.left) / map.width) * frame.width);
  const row = Math.floor(frame.y + ((event.clientY - map.top) / map.height) * frame.height);
  const cell = grid.nearest[row * grid.width + column];
  tip.hidden = grid.row[cell] !== row || grid.column[cell] !== column;
  if (tip.hidden) return;
  tip.textContent = `${say("near", { place: grid.places[cell] })}\n${view.detail(cell)}`.trim();
  const left = Math.min(event.clientX - figure.left - tip.offsetWidth / 2, figure.width - tip.offsetWidth);
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${event.clientY - figure.top - tip.offsetHeight - 16}px`;
}

async function copyLink() {
  // Plain HTTP off loopback has no clipboard, so the link is shown and selected too.
  $("link-field").hidden = false;
  const copied = await navigator.clipboard?.writeText(address).then(() => true, () => false);
  if (!copied) return $("link").focus(), $("link").select();
  $("copy").lastChild.textContent = say("copied");
  announce(say("copied"));
}

export function prepareResult() {
  $("views").onchange = showView;
  darkness.addEventListener("change", () => result?.guess && showView());
  $("result-map").onpointermove = $("result-map").onpointerdown = showTip;
  $("result-map").onpointerleave = (event) => ($("tip").hidden ||= event.pointerType === "mouse");
  $("result-map").onpointercancel = $("views").onclick = () => ($("tip").hidden = true);
  $("copy").onclick = copyLink;
  $("save").onclick = guarded(async () => saveFile(await drawImage(result, view), `${say("image_file")}.png`));
  $("share").onclick = () =>
    navigator
      .share({ title: say("title"), text: say("share_text", result.guess), url: address })
      .catch((error) => error.name === "AbortError" || copyLink());
}
