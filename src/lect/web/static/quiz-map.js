// Drawing maps. Python has projected everything: one unit is one cell, and y runs down.
import { data, el } from "./lect.js";
import { EDGE, bytes, darkness, screenTheme } from "./quiz-colours.js";
import { clamp, drawMarks } from "./quiz-marks.js";
import { say } from "./quiz-words.js";

const SAMPLES_A_PIXEL = 0.5;
const [CLOSEST, FARTHEST] = [0.3, 0.7]; // a close-up's share of the map's width
const FADE_MS = 500;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const paths = {};
let loading;

/** The map's cells and outlines, once `loadGrid` has finished. */
export let grid;

/** One of the quiz's files, unpacked here because a static host may not compress it. */
export async function download(address) {
  try {
    const packed = await (await fetch(address)).blob();
    return new Response(await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).blob());
  } catch {
    throw new Error(say("error_loading"));
  }
}

export function loadGrid() {
  loading ??= (async () => {
    const response = await download(data.map).catch((error) => {
      loading = null;
      throw error;
    });
    grid = await response.json();
    for (const [name, lines] of Object.entries(grid.outlines)) {
      paths[name] = new Path2D(lines.map((points) => `M${points.join(" ")}`).join(""));
    }
    document.body.style.setProperty("--shape", grid.width / grid.height);
  })();
  return loading;
}

/** For each of `size` pixels across `span` cells, the four cells around it and their B-spline weights. */
function taps(size, start, span, cells) {
  return Array.from({ length: size }, (_, pixel) => {
    const spot = start + ((pixel + 0.5) * span) / size - 0.5;
    const [first, t] = [Math.floor(spot) - 1, spot - Math.floor(spot)];
    const weights = [(1 - t) ** 3, 3 * t ** 3 - 6 * t * t + 4, 1 + 3 * t * (1 + t - t * t), t ** 3];
    return weights.flatMap((weight, step) => [clamp(first + step, 0, cells - 1), weight / 6]);
  });
}

/** A layer's level at every position of the page. */
function spread(layer) {
  const [values, raster] = [bytes(layer), new Float32Array(grid.nearest.length)];
  for (let at = 0; at < raster.length; at++) raster[at] = values[grid.nearest[at]];
  return raster;
}

/** A layer as a smooth value for every pixel. A canvas's own scaling would show the cells. */
function enlarged(layer, frame, width, height) {
  const raster = spread(layer);
  const [rows, image] = [new Float32Array(width * grid.height), new Float32Array(width * height)];
  taps(width, frame.x, frame.width, grid.width).forEach(([a, wa, b, wb, c, wc, d, wd], x) => {
    for (let y = 0, at = 0; y < grid.height; y++, at += grid.width) {
      rows[y * width + x] = wa * raster[at + a] + wb * raster[at + b] + wc * raster[at + c] + wd * raster[at + d];
    }
  });
  taps(height, frame.y, frame.height, grid.height).forEach(([a, wa, b, wb, c, wc, d, wd], y) => {
    for (let x = 0; x < width; x++) {
      image[y * width + x] =
        wa * rows[a * width + x] + wb * rows[b * width + x] + wc * rows[c * width + x] + wd * rows[d * width + x];
    }
  });
  return image;
}

/** The line at one level of a field, as an SVG path, by marching squares. */
function contour(field, width, level) {
  let line = "";
  for (let at = 0; at < field.length - width - 1; at++) {
    const above = (field[at] >= level) + (field[at + 1] >= level) + (field[at + width] >= level) + (field[at + width + 1] >= level);
    if (above % 4 === 0 || at % width === width - 1) continue;
    const corners = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]].map(([x, y]) => [(at % width) + x + 0.5, Math.floor(at / width) + y + 0.5, field[at + y * width + x] - level]);
    let crossings = 0;
    for (let side = 0; side < 4; side++) {
      const [[x, y, from], [toX, toY, to]] = [corners[side], corners[side + 1]];
      const along = from / (from - to);
      if (from >= 0 !== to >= 0) line += `${crossings++ % 2 ? "L" : "M"}${Math.round(100 * (x + along * (toX - x))) / 100} ${Math.round(100 * (y + along * (toY - y))) / 100}`;
    }
  }
  return line;
}

/** A canvas with a pixel for each value of a picture's fields. */
function shaded(picture, fields, theme, width, height) {
  const [image, canvas] = [new ImageData(width, height), el("canvas", { width, height })];
  const shade = picture.shader(theme, fields, image.data.fill(255));
  for (let at = 0; at < width * height; at++) shade(at);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Colours change slowly, so they are worked out for fewer pixels than the canvas has. */
function paint(pen, picture, frame, theme, across, down, lineWidth) {
  const [width, height] = [across, down].map((size) => Math.ceil(size * SAMPLES_A_PIXEL));
  const fields = picture.layers.map((layer) => enlarged(layer, frame, width, height));
  const canvas = shaded(picture, fields, theme, width, height);
  pen.save();
  pen.scale(across / width, down / height);
  pen.drawImage(canvas, 0, 0);
  Object.assign(pen, { strokeStyle: `${theme.ink}a0`, lineWidth: lineWidth * SAMPLES_A_PIXEL, lineCap: "square" });
  if (picture.contour) pen.stroke(new Path2D(contour(fields[0], width, picture.contour)));
  pen.restore();
}

/** All but the colours, which show through it. Only real coasts and borders get a line. */
function overlay(frame, theme, size, scale, weight) {
  const canvas = el("canvas", size);
  const pen = canvas.getContext("2d");
  const fill = (path, colour) => ((pen.fillStyle = colour), pen.fill(path, "evenodd"));
  const stroke = (path, colour, thickness) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: (thickness * weight) / scale, lineJoin: "round" });
    pen.stroke(path);
  };
  pen.fillStyle = theme.water;
  pen.fillRect(0, 0, size.width, size.height);
  pen.scale(scale, scale);
  pen.translate(-frame.x, -frame.y);
  fill(paths.land, theme.beyond);
  pen.globalCompositeOperation = "destination-out";
  fill(paths.area, "#000");
  pen.globalCompositeOperation = "source-over";
  stroke(paths.states, theme.lines, 0.9);
  stroke(paths.borders, theme.coast, 0.7);
  stroke(paths.frames, theme.paper, 3);
  return canvas;
}

export const wholeMap = () => ({ x: 0, y: 0, width: grid.width, height: grid.height });

/** A close-up that holds all of a guess's region, or nothing if that is most of the map. */
export function closeUp(guess) {
  const heat = bytes(guess.heat);
  const inRegion = (_, cell) => heat[cell] >= EDGE;
  const [across, down] = [[grid.column, grid.width], [grid.row, grid.height]].map(([spots, size]) => {
    const held = spots.filter(inRegion).sort((a, b) => a - b);
    return { middle: (held[0] + held.at(-1) + 1) / 2, share: (held.at(-1) - held[0] + 1) / size };
  });
  const share = Math.max(CLOSEST, 0.15 + 1.2 * Math.max(across.share, down.share));
  if (share > FARTHEST) return undefined;
  const [width, height] = [share * grid.width, share * grid.height];
  const x = clamp(across.middle - width / 2, 0, grid.width - width);
  const y = clamp(down.middle - height / 2, 0, grid.height - height);
  // The locator goes in the lower corner that has less to hide.
  const hides = (side) =>
    heat.reduce((sum, level, cell) => {
      const [along, below] = [(grid.column[cell] - x) / width, (grid.row[cell] - y) / height];
      return sum + (Math.abs(along - side) < 0.14 && Math.abs(below - 0.87) < 0.14 ? 1 + level : 0);
    }, 0);
  return { x, y, width, height, locatorRight: hides(0.87) < hides(0.13) };
}

/** A new canvas, `width` CSS pixels wide, with a picture (or bare land) and marks on it. */
export function drawMap({ picture, marks = [], frame: close }, theme, width, sharpness) {
  const frame = close ?? wholeMap();
  const scale = width / frame.width;
  const height = frame.height * scale;
  const canvas = el("canvas", { width: Math.ceil(width * sharpness), height: Math.ceil(height * sharpness) });
  const pen = canvas.getContext("2d");
  const weight = clamp((scale * Math.max(grid.width, grid.height)) / 800, 0.5, 1.2);
  pen.scale(sharpness, sharpness);
  pen.fillStyle = theme.land;
  pen.fillRect(0, 0, width + 1, height + 1);
  if (picture) paint(pen, picture, frame, theme, width, height, 1.1 * weight);
  const size = { width: canvas.width, height: canvas.height };
  pen.drawImage(overlay(frame, theme, size, scale * sharpness, weight * sharpness), 0, 0, size.width / sharpness, size.height / sharpness);
  const placed = marks.map((mark) => ({ ...mark, x: (mark.x - frame.x) * scale, y: (mark.y - frame.y) * scale }));
  const covered = close ? [drawLocator(pen, frame, theme, width, height, sharpness)] : [];
  drawMarks(pen, placed, theme, width, height, covered);
  return canvas;
}

function panel(pen, box, colour) {
  pen.beginPath();
  pen.roundRect(...box, 10);
  pen.fillStyle = colour;
  pen.fill();
  pen.clip();
}

/** The whole map, small, in a corner of a close-up. Gives the box that it covers. */
function drawLocator(pen, frame, theme, width, height, sharpness) {
  const [wide, high, gap] = [0.2 * width, 0.2 * height, Math.max(width, height) / 80];
  const left = frame.locatorRight ? width - wide - 3 * gap : gap;
  const box = [left, height - high - 3 * gap, wide + 2 * gap, high + 2 * gap];
  const [x, y, scale] = [box[0] + gap, box[1] + gap, wide / grid.width];
  pen.save();
  panel(pen, box, theme.paper);
  pen.drawImage(drawMap({}, theme, wide, sharpness), x, y, wide, high);
  Object.assign(pen, { strokeStyle: theme.accent, lineWidth: 1.2 });
  pen.strokeRect(x + frame.x * scale, y + frame.y * scale, frame.width * scale, frame.height * scale);
  pen.restore();
  return box;
}

const shown = new Map();
const sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => refresh(target)));
darkness.addEventListener("change", () => shown.forEach((_, holder) => refresh(holder)));
const sharpness = () => Math.max(2, devicePixelRatio);

function refresh(holder) {
  const [state, theme, width] = [shown.get(holder), screenTheme(), holder.clientWidth];
  if (!holder.isConnected) return shown.delete(holder), sizes.unobserve(holder);
  if (!width || (state.width === width && state.theme === theme)) return;
  const isNew = !state.width;
  Object.assign(state, { width, theme });
  if (!state.sketch) return fadeIn(holder, drawMap(state.view, theme, width, sharpness()), isNew);
  const scale = (width * sharpness()) / grid.width;
  const size = { width: Math.round(grid.width * scale), height: Math.round(grid.height * scale) };
  const [colours, ground] = [el("div", { style: { background: theme.land } }), overlay(wholeMap(), theme, size, scale, sharpness() / 2)];
  holder.replaceChildren(colours, drawing("region"), ground, drawing("halo", "dot"));
  sketch(holder, state);
}

/** An SVG over the whole page, with an empty path of each class. */
function drawing(...classes) {
  const made = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = made("svg");
  svg.setAttribute("viewBox", `0 0 ${grid.width} ${grid.height}`);
  for (const name of classes) svg.appendChild(made("path")).classList.add(name);
  return svg;
}

function fadeIn(holder, canvas, animated) {
  const before = holder.lastChild;
  holder.replaceChildren(canvas);
  if (!animated || stillness.matches) return;
  if (before) holder.prepend(before);
  canvas.animate({ opacity: [0, 1] }, { duration: FADE_MS, easing: "ease-out" }).finished.then(() => before?.remove());
}

/** A small map changes at every step, so only a pixel a cell is redrawn, and the browser scales it. */
function sketch(holder, { view: { picture, dot }, theme }) {
  const [colours, lines] = [holder.firstChild, holder.querySelectorAll("path")];
  const fields = picture?.layers.map(spread);
  if (picture) fadeIn(colours, shaded(picture, fields, theme, grid.width, grid.height), true);
  else colours.replaceChildren();
  const point = dot ? `M${dot.x} ${dot.y}h0` : "";
  [picture?.contour ? contour(fields[0], grid.width, picture.contour) : "", point, point].forEach((path, at) => lines[at].setAttribute("d", path));
}

/** Fade a view in over what a `.map` element shows, and keep it sharp and in the right theme. */
export function showMap(holder, view) {
  shown.set(holder, { view });
  sizes.unobserve(holder);
  sizes.observe(holder);
}

/** The same for a small map of the whole area, with a picture and perhaps a `dot`. */
export function showSketch(holder, view) {
  const state = Object.assign(shown.get(holder) ?? { sketch: true }, { view });
  shown.set(holder, state);
  if (state.width) sketch(holder, state);
  else sizes.observe(holder);
}
