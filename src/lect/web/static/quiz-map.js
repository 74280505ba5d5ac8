// Drawing maps. The server has projected everything: one unit is one cell, and y runs down.
import { data, el } from "./lect.js";
import { EDGE, bytes, darkness, screenTheme } from "./quiz-colours.js";
import { clamp, drawMarks } from "./quiz-marks.js";

const MOST_PIXELS = 1_500_000;
const [CLOSEST, FARTHEST] = [0.3, 0.7]; // a close-up's share of the map's width
const FADE_MS = 500;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const paths = {};
let loading;

/** The map's cells and outlines, once `loadGrid` has finished. */
export let grid;

export function loadGrid() {
  loading ??= (async () => {
    const response = await fetch(`api/map?v=${data.map}`).catch(() => null);
    if (!response?.ok) {
      loading = null;
      throw new Error("The map can't be loaded. Check the connection and try again.");
    }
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

/** A layer as a smooth value for every pixel. A canvas's own scaling would show the cells. */
function enlarged(layer, frame, width, height) {
  const values = bytes(layer);
  const raster = grid.nearest.map((cell) => values[cell]);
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

function coloured(picture, frame, theme, wanted, lineWidth) {
  const width = Math.floor(Math.min(wanted, Math.sqrt((MOST_PIXELS * grid.width) / grid.height)));
  const height = Math.ceil((width * grid.height) / grid.width);
  const image = new ImageData(width, height);
  const fields = picture.layers.map((layer) => enlarged(layer, frame, width, height));
  const shade = picture.shader(theme, fields, image.data.fill(255), width, (lineWidth * width) / wanted);
  for (let at = 0; at < width * height; at++) shade(at);
  const canvas = el("canvas", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

export const wholeMap = () => ({ x: 0, y: 0, width: grid.width, height: grid.height });

/** A close-up that holds all of a guess's region, or nothing if that is most of the map. */
export function closeUp(guess) {
  const heat = bytes(guess.heat);
  const inRegion = (_, cell) => heat[cell] >= Math.floor(EDGE);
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
  const stroke = (path, colour, thickness) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: (thickness * weight) / scale, lineJoin: "round" });
    pen.stroke(path);
  };
  pen.scale(sharpness, sharpness);
  if (close) panel(pen, [0, 0, width, height], theme.water);
  pen.save();
  pen.scale(scale, scale);
  pen.translate(-frame.x, -frame.y);
  pen.fillStyle = theme.beyond;
  if (close) pen.fill(paths.land, "evenodd");
  pen.fillStyle = theme.land;
  pen.fill(paths.area, "evenodd");
  pen.save();
  pen.clip(paths.area, "evenodd");
  if (picture) {
    const image = coloured(picture, frame, theme, canvas.width, 1.2 * weight * sharpness);
    pen.drawImage(image, frame.x, frame.y, frame.width, frame.height);
  }
  stroke(paths.states, theme.lines, 0.9);
  stroke(paths.borders, theme.coast, grid.outlines.states.length ? 0.6 : 1.4);
  pen.restore();
  stroke(paths.area, theme.coast, 0.6);
  pen.restore();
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

function refresh(holder) {
  const [state, theme, width] = [shown.get(holder), screenTheme(), holder.clientWidth];
  if (!holder.isConnected) return shown.delete(holder), sizes.unobserve(holder);
  if (!width || (state.width === width && state.theme === theme)) return;
  const canvas = drawMap(state.view, theme, width, Math.max(2, devicePixelRatio));
  const before = holder.lastChild;
  holder.replaceChildren(canvas);
  if (!state.width && !stillness.matches) {
    canvas.animate({ opacity: [0, 1] }, { duration: FADE_MS, easing: "ease-out" });
    if (before) holder.prepend(before);
    before?.animate({ opacity: [1, 0] }, { duration: FADE_MS, easing: "ease-in" }).finished.then(() => before.remove());
  }
  Object.assign(state, { width, theme });
}

/** Fade a view in over what a `.map` element shows, and keep it sharp and in the right theme. */
export function showMap(holder, view) {
  shown.set(holder, { view });
  sizes.unobserve(holder);
  sizes.observe(holder);
}
