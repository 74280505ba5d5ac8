const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("atlas-data").textContent);
const { grid, questions } = data;
const cells = grid.row.length;
const [TALLEST, MOST_FOUND, NO_DATA_BELOW] = [720, 12, 52];
const [left, top, right, bottom] = data.box;
const [across, down] = [right - left, bottom - top];

async function unpack(text) {
  const packed = new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
  const stream = packed.stream().pipeThrough(new DecompressionStream("deflate"));
  const steps = new Uint8Array(await new Response(stream).arrayBuffer());
  for (let at = 1; at < steps.length; at++) steps[at] += steps[at - 1];
  return steps;
}
const bytes = await unpack(data.bytes);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const shareAt = (answer, cell) => (bytes[answer.shares + cell] / 255) * answer.top;
const stored = (layer) => (cell) => [0, 1, 2].map((part) => bytes[layer.colours + part * cells + cell]);

const hasData = (opacity, cell) => bytes[opacity + cell] >= NO_DATA_BELOW;
const STARRED = /(?<!\S)\*([^*\s][^*]*)\*(?!\w)/g;
const plain = (text) => text.replace(STARRED, "$1");
const emphasised = (text) => text.split(STARRED).map((piece, at) => (at % 2 ? element("em", {}, piece) : piece));

/** Levels from 0 to 255 along some stops, fading to grey where respondents are few. */
function ramped(stops, level, opacity) {
  const [colours, grey] = [stops.map(rgb), rgb(data.colours.noData)];
  return (cell) => {
    const along = (level(cell) / 255) * (stops.length - 1);
    const low = Math.min(Math.floor(along), stops.length - 2);
    const own = colours[low].map((value, part) => value + (colours[low + 1][part] - value) * (along - low));
    return own.map((value, part) => grey[part] + ((value - grey[part]) * bytes[opacity + cell]) / 255);
  };
}

const outlines = {};
for (const [name, paths] of Object.entries(grid.outlines)) {
  outlines[name] = new Path2D(paths.map((points) => `M${points.join(" ")}`).join(""));
}
const cellAt = new Map(grid.row.map((row, cell) => [row * grid.width + grid.column[cell], cell]));

function paint(canvas, colourOf, { width = canvas.clientWidth || 856, labels = true, ramp = false, mark, dots } = {}) {
  const scale = Math.min(width / across, TALLEST / down);
  const sharp = Math.max(2, devicePixelRatio);
  canvas.width = across * scale * sharp;
  canvas.height = down * scale * sharp;
  const colours = Array.from({ length: cells }, (_, cell) => [...colourOf(cell), 255]);
  const pixels = new ImageData(grid.width, grid.height);
  grid.nearest.forEach((cell, at) => pixels.data.set(colours[cell], 4 * at));
  const image = element("canvas", { width: grid.width, height: grid.height });
  image.getContext("2d").putImageData(pixels, 0, 0);

  const pen = canvas.getContext("2d");
  const stroke = (path, colour, weight) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: (labels ? weight : weight / 2) / scale });
    pen.stroke(path);
  };
  pen.scale(scale * sharp, scale * sharp);
  pen.translate(-left, -top);
  Object.assign(pen, { fillStyle: data.colours.water, lineJoin: "round", imageSmoothingQuality: "high" });
  pen.fillRect(left, top, across, down);
  pen.fillStyle = data.colours.noData;
  pen.fill(outlines.land, "evenodd");
  pen.save();
  pen.clip(outlines.area, "evenodd");
  pen.drawImage(image, 0, 0);
  pen.restore();
  stroke(outlines.states, ramp ? "#6b728055" : "#ffffffb0", 0.7);
  stroke(outlines.borders, "#6b7280", 0.6);
  stroke(outlines.frames, "#c9cdd3", 0.8);

  pen.setTransform(sharp, 0, 0, sharp, -left * scale * sharp, -top * scale * sharp);
  const dot = (x, y, radius, colour) => {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fillStyle = colour;
    pen.stroke();
    pen.fill();
  };
  Object.assign(pen, { strokeStyle: "#1d2430", lineWidth: 0.9 });
  for (const [site, [x, y]] of dots == null ? [] : data.sites.entries()) {
    const [red, green, blue, answered] = bytes.subarray(dots + 4 * site, dots + 4 * site + 4);
    const radius = Math.max(1, Math.min(5, 0.2 * scale * Math.sqrt(cells / data.sites.length)));
    if (answered) dot(x * scale, y * scale, radius, `rgb(${red} ${green} ${blue})`);
  }
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle", strokeStyle: "#ffffffd8", lineWidth: 2.5 });
  for (const [name, x, y] of data.labels.slice(0, labels ? (width < 600 ? 5 : undefined) : 0)) {
    dot(x * scale, y * scale, 1.8, "#1d2430");
    const leftward = x * scale + 5 + pen.measureText(name).width > right * scale;
    pen.textAlign = leftward ? "right" : "left";
    pen.strokeText(name, x * scale + (leftward ? -5 : 5), y * scale);
    pen.fillText(name, x * scale + (leftward ? -5 : 5), y * scale);
  }
  if (mark !== undefined) dot((grid.column[mark] + 0.5) * scale, (grid.row[mark] + 0.5) * scale, 5, "#d55e00");
}

function interactive(id, describe, choose) {
  const box = byId(id);
  const [canvas, tip] = box.children;
  box.style.maxWidth = `${(TALLEST * across) / down}px`;
  const under = ({ offsetX, offsetY }) => {
    const perPixel = across / canvas.clientWidth;
    return cellAt.get(Math.floor(top + offsetY * perPixel) * grid.width + Math.floor(left + offsetX * perPixel));
  };
  canvas.onpointermove = canvas.onpointerdown = (event) => {
    const cell = under(event);
    tip.hidden = cell === undefined;
    if (tip.hidden) return;
    tip.textContent = [`Near ${data.places[cell]}`, ...describe(cell)].join("\n");
    tip.style.left = `${Math.max(0, Math.min(event.offsetX + 14, box.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${event.offsetY + 18}px`;
  };
  canvas.onpointerleave = (event) => (tip.hidden = event.pointerType === "mouse");
  canvas.onclick = (event) => under(event) !== undefined && choose?.(under(event));
  return canvas;
}

function showScale(id, { stops, ticks }) {
  const strip = element("div");
  strip.style.background = `linear-gradient(to right, ${stops})`;
  byId(id).replaceChildren(strip, element("p", {}, ...ticks.map((tick) => element("span", {}, tick))));
}

let [current, chosen] = [0, undefined];
const wording = (answer) => (answer.pooled ? `${answer.text} (rarer answers, pooled)` : answer.text);
const questionMap = interactive("question-map", (cell) => {
  const { answers, opacity } = questions[current];
  if (!hasData(opacity, cell)) return ["Too few respondents"];
  const leading = answers.toSorted((a, b) => shareAt(b, cell) - shareAt(a, cell)).slice(0, 4);
  return [...new Set([chosen ?? leading[0], ...leading])].map((answer) => `${percent(shareAt(answer, cell))}  ${wording(answer)}`);
});

function showAnswer(answer) {
  const question = questions[current];
  const scale = answer ? { stops: answer.stops, ticks: ["0%", percent(answer.top / 2), percent(answer.top)] } : question.scale;
  chosen = answer;
  [...byId("answers").children].forEach((button, at) => button.setAttribute("aria-pressed", question.answers[at - 1] === answer));
  byId("question-about").textContent = answer ? `The share of people who answer “${wording(answer)}”` : question.subtitle;
  byId("question-scale").hidden = !scale;
  if (scale) showScale("question-scale", scale);
  const colours = answer ? ramped(answer.stops, (cell) => bytes[answer.shares + cell], question.opacity) : stored(question);
  paint(questionMap, colours, { ramp: !!scale, dots: !answer && byId("dots")?.checked ? question.dots : null });
}
byId("dots")?.addEventListener("change", () => showAnswer(chosen));

function showQuestion(index, answer) {
  current = byId("question").selectedIndex = (index + questions.length) % questions.length;
  const buttons = [undefined, ...questions[current].answers].map((answer) => {
    const swatch = answer?.colour ? [element("i", { style: `background: ${answer.colour}` })] : [];
    const label = answer ? [wording(answer), element("small", {}, percent(answer.overall))] : ["All answers"];
    return element("button", { type: "button", dir: "auto", onclick: () => showAnswer(answer) }, ...swatch, ...label);
  });
  byId("question-text").replaceChildren(...emphasised(questions[current].text));
  byId("answers").replaceChildren(...buttons);
  showAnswer(answer);
}

byId("question").append(...questions.map((question, index) => new Option(`${index + 1}. ${plain(question.text).slice(0, 120)}`)));
byId("question").onchange = (event) => showQuestion(event.target.selectedIndex);
byId("previous").onclick = () => showQuestion(current - 1);
byId("next").onclick = () => showQuestion(current + 1);
showQuestion(0);

paint(interactive("regions-map", (cell) => [hasData(data.opacity, cell) ? `Region: ${data.regions.swatches[data.regionOf[cell]][0]}` : "Too few respondents"]), stored(data.regions));
paint(interactive("weak-map", (cell) => [`Typical error: ${data.errors[cell].toLocaleString()} km`]), stored(data.weakness), { ramp: true });
showScale("weak-scale", data.weakness.scale);
paint(interactive("continuum-map", () => []), stored(data.continuum), { dots: data.continuum.dots });

const alikeMap = interactive("alike-map", () => [], (cell) => showAlike(cell, data.places[cell]));
function showAlike(here, name) {
  const apart = Float32Array.from({ length: cells }, (_, cell) =>
    Math.hypot(...data.spaceRanges.map((range, axis) => range * (bytes[data.space + axis * cells + cell] - bytes[data.space + axis * cells + here]))),
  );
  const far = apart.toSorted()[Math.floor(0.95 * cells)] || 1;
  const likeness = (cell) => Math.round(255 * Math.max(0, 1 - apart[cell] / far));
  paint(alikeMap, ramped(data.colours.cool, likeness, data.opacity), { mark: here, ramp: true });
  const distance = (share) => ((share * far) / 255).toFixed(2);
  showScale("alike-scale", { stops: data.colours.cool, ticks: [`distance ${distance(1)}`, distance(0.5), "0, the same"] });
  const ranked = data.cityCells
    .map((cell, index) => ({ cell, name: grid.cities[index].name }))
    .filter((city) => city.cell !== here && hasData(data.opacity, city.cell))
    .sort((a, b) => apart[a.cell] - apart[b.cell])
    .map((city) => city.name);
  const lists = `Most like it: ${ranked.slice(0, 5).join("; ")}. Least: ${ranked.slice(-3).reverse().join("; ")}.`;
  byId("alike-text").replaceChildren(element("b", {}, `${name}. `), ranked.length ? lists : "");
  byId("city").value = here;
}
const towns = grid.cities.map((city, index) => new Option(city.name, data.cityCells[index]));
byId("city").append(...towns.sort((a, b) => a.text.localeCompare(b.text)));
byId("city").onchange = ({ target }) => showAlike(Number(target.value), target.selectedOptions[0].text);
showAlike(data.cityCells[0] ?? 0, grid.cities[0]?.name ?? data.places[0]);

const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    paint(target, stored(questions[target.dataset.question]), { width: 170, labels: false });
  }
}, { rootMargin: "400px" });
const thumbnails = questions.map((question, index) => {
  const canvas = element("canvas", { width: across, height: down });
  canvas.dataset.question = index;
  watcher.observe(canvas);
  const open = () => {
    showQuestion(index);
    byId("questions").scrollIntoView();
    byId("question").focus({ preventScroll: true });
  };
  return element("button", { type: "button", onclick: open }, canvas, element("span", { dir: "auto" }, ...emphasised(question.text)));
});
byId("thumbnails").append(...thumbnails);

/** Without case, accents, spaces or punctuation, so that yall finds y’all. */
const bare = (text) => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]|\p{Lm}/gu, "");
const searchable = questions.flatMap((question, index) => [
  ...question.answers.filter((answer) => !answer.pooled).map((answer) => ({ index, answer, key: bare(answer.text) })),
  ...[question.text, question.id].map((text) => ({ index, key: bare(text) })),
]);

byId("search").oninput = ({ target }) => {
  const typed = bare(target.value);
  const holding = (text) => searchable.filter(({ key }) => text && key.includes(text));
  const fits = holding(typed).length ? holding(typed) : holding(typed.replace(/e?s$/, ""));
  const rank = ({ key, answer }) => (key === typed ? 0 : key.startsWith(typed) ? 2 : 4) + !answer;
  const distinct = new Map(fits.sort((a, b) => rank(a) - rank(b)).map((fit) => [fit.answer ?? fit.index, fit]));
  const found = [...distinct.values()].slice(0, MOST_FOUND);
  const buttons = found.map(({ index, answer }) => {
    const about = plain(questions[index].text).slice(0, 60);
    const label = answer ? [answer.text, element("small", {}, about)] : [about];
    return element("button", { type: "button", dir: "auto", onclick: () => showQuestion(index, answer) }, ...label);
  });
  const nothing = element("span", { className: "small" }, `No answer or question has “${target.value.trim()}”.`);
  byId("found").replaceChildren(...(found.length || !typed ? buttons : [nothing]));
  if (found.length) showQuestion(found[0].index, found[0].answer);
};
