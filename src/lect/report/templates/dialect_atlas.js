const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("atlas-data").textContent);
const { grid, questions } = data;
const cells = grid.row.length;
const TALLEST = 720;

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

function ramped(name, level, opacity) {
  const stops = data.ramps[name].map(rgb);
  const land = rgb(data.colours.land);
  return (cell) =>
    stops[level(cell)].map((value, part) => land[part] + ((value - land[part]) * bytes[opacity + cell]) / 255);
}

const outlines = {};
for (const [name, paths] of Object.entries(grid.outlines)) {
  outlines[name] = new Path2D(paths.map((points) => `M${points.join(" ")}`).join(""));
}
const cellAt = new Map(grid.row.map((row, cell) => [row * grid.width + grid.column[cell], cell]));

function paint(canvas, colourOf, { width = canvas.clientWidth || 856, labels = true, ramp = false, mark } = {}) {
  const scale = Math.min(width / grid.width, TALLEST / grid.height);
  const sharp = Math.max(2, devicePixelRatio);
  canvas.width = grid.width * scale * sharp;
  canvas.height = grid.height * scale * sharp;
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
  Object.assign(pen, { fillStyle: data.colours.beyond, lineJoin: "round", imageSmoothingQuality: "high" });
  pen.fill(outlines.land, "evenodd");
  pen.save();
  pen.clip(outlines.area, "evenodd");
  pen.drawImage(image, 0, 0);
  pen.restore();
  stroke(outlines.states, ramp ? "#6b728055" : "#ffffffb0", 0.7);
  stroke(outlines.borders, "#6b728070", 0.6);
  stroke(outlines.area, "#6b7280", 0.5);
  stroke(outlines.frames, "#c9cdd3", 0.8);

  pen.setTransform(sharp, 0, 0, sharp, 0, 0);
  const dot = (x, y, radius, colour) => {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fillStyle = colour;
    pen.stroke();
    pen.fill();
  };
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle", strokeStyle: "#ffffffd8", lineWidth: 2.5 });
  for (const [name, x, y] of data.labels.slice(0, labels ? (width < 600 ? 5 : undefined) : 0)) {
    dot(x * scale, y * scale, 1.8, "#1d2430");
    const leftward = x * scale + 5 + pen.measureText(name).width > grid.width * scale;
    pen.textAlign = leftward ? "right" : "left";
    pen.strokeText(name, x * scale + (leftward ? -5 : 5), y * scale);
    pen.fillText(name, x * scale + (leftward ? -5 : 5), y * scale);
  }
  if (mark !== undefined) dot((grid.column[mark] + 0.5) * scale, (grid.row[mark] + 0.5) * scale, 5, "#d55e00");
}

function interactive(id, describe, choose) {
  const box = byId(id);
  const [canvas, tip] = box.children;
  box.style.maxWidth = `${(TALLEST * grid.width) / grid.height}px`;
  const under = ({ offsetX, offsetY }) => {
    const perPixel = grid.width / canvas.clientWidth;
    return cellAt.get(Math.floor(offsetY * perPixel) * grid.width + Math.floor(offsetX * perPixel));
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

function showScale(id, ramp, ticks) {
  const strip = element("div");
  strip.style.background = `linear-gradient(to right, ${data.ramps[ramp].filter((_, at) => at % 15 === 0)})`;
  byId(id).replaceChildren(strip, element("p", {}, ...ticks.map((tick) => element("span", {}, tick))));
}

let current = 0;
const questionMap = interactive("question-map", (cell) =>
  questions[current].answers
    .toSorted((a, b) => shareAt(b, cell) - shareAt(a, cell))
    .slice(0, 4)
    .map((answer) => `${percent(shareAt(answer, cell))}  ${answer.text}`),
);

function showAnswer(button, answer) {
  const question = questions[current];
  for (const other of byId("answers").children) other.setAttribute("aria-pressed", other === button);
  byId("question-about").textContent = answer ? `The share of people who answer “${answer.text}”` : question.subtitle;
  byId("question-scale").hidden = !answer;
  if (answer) showScale("question-scale", "warm", ["0%", percent(answer.top / 2), percent(answer.top)]);
  paint(questionMap, answer ? ramped("warm", (cell) => bytes[answer.shares + cell], question.opacity) : stored(question), { ramp: !!answer });
}

function showQuestion(index) {
  current = byId("question").selectedIndex = (index + questions.length) % questions.length;
  const buttons = [undefined, ...questions[current].answers].map((answer) => {
    const swatch = answer?.colour ? [element("i", { style: `background: ${answer.colour}` })] : [];
    const label = answer ? [answer.text, element("small", {}, percent(answer.overall))] : ["All answers"];
    return element("button", { type: "button", dir: "auto", onclick: (event) => showAnswer(event.currentTarget, answer) }, ...swatch, ...label);
  });
  byId("question-text").textContent = questions[current].text;
  byId("answers").replaceChildren(...buttons);
  showAnswer(buttons[0]);
}

byId("question").append(...questions.map((question, index) => new Option(`${index + 1}. ${question.text.slice(0, 120)}`)));
byId("question").onchange = (event) => showQuestion(event.target.selectedIndex);
byId("previous").onclick = () => showQuestion(current - 1);
byId("next").onclick = () => showQuestion(current + 1);
showQuestion(0);

paint(interactive("regions-map", (cell) => [`Region: ${data.regions.swatches[data.regionOf[cell]][0]}`]), stored(data.regions));
paint(interactive("weak-map", (cell) => [`Typical error: ${data.errors[cell].toLocaleString()} km`]), stored(data.weakness), { ramp: true });
showScale("weak-scale", "warm", data.weakness.ticks);

const alikeMap = interactive("alike-map", () => [], (cell) => showAlike(cell, data.places[cell]));
function showAlike(here, name) {
  const apart = Float32Array.from({ length: cells }, (_, cell) =>
    Math.hypot(...data.spaceRanges.map((range, axis) => range * (bytes[data.space + axis * cells + cell] - bytes[data.space + axis * cells + here]))),
  );
  const far = apart.toSorted()[Math.floor(0.95 * cells)] || 1;
  const likeness = (cell) => Math.round(255 * Math.max(0, 1 - apart[cell] / far));
  paint(alikeMap, ramped("cool", likeness, data.opacity), { mark: here, ramp: true });
  const ranked = data.cityCells
    .map((cell, index) => ({ cell, name: grid.cities[index].name }))
    .filter((city) => city.cell !== here)
    .sort((a, b) => apart[a.cell] - apart[b.cell])
    .map((city) => city.name);
  const lists = `Most like it: ${ranked.slice(0, 5).join("; ")}. Least: ${ranked.slice(-3).reverse().join("; ")}.`;
  byId("alike-text").replaceChildren(element("b", {}, `${name}. `), ranked.length ? lists : "");
  byId("city").value = here;
}
const towns = grid.cities.map((city, index) => new Option(city.name, data.cityCells[index]));
byId("city").append(...towns.sort((a, b) => a.text.localeCompare(b.text)));
byId("city").onchange = ({ target }) => showAlike(Number(target.value), target.selectedOptions[0].text);
showScale("alike-scale", "cool", ["less alike", "more alike"]);
showAlike(data.cityCells[0] ?? 0, grid.cities[0]?.name ?? data.places[0]);

const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    paint(target, stored(questions[target.dataset.question]), { width: 170, labels: false });
  }
}, { rootMargin: "400px" });
const thumbnails = questions.map((question, index) => {
  const canvas = element("canvas", { width: grid.width, height: grid.height });
  canvas.dataset.question = index;
  watcher.observe(canvas);
  const open = () => {
    showQuestion(index);
    byId("questions").scrollIntoView();
    byId("question").focus({ preventScroll: true });
  };
  return element("button", { type: "button", onclick: open }, canvas, element("span", { dir: "auto" }, question.text));
});
byId("thumbnails").append(...thumbnails);
byId("search").oninput = ({ target }) =>
  questions.forEach((question, index) => {
    const words = [question, ...question.answers].map((item) => item.text).join(" ");
    thumbnails[index].hidden = !words.toLowerCase().includes(target.value.trim().toLowerCase());
  });
