// Dots and names on a map, placed so that no name covers another.

const STYLES = {
  guess: { radius: 5, size: 18, weight: 700, colour: "ink" },
  most: { radius: 4.5, size: 13.5, weight: 700, colour: "accent" },
  least: { radius: 4.5, size: 13.5, weight: 700, colour: "cool" },
  town: { radius: 2, size: 12, weight: 400, colour: "ink" },
  word: { radius: 0, size: 27, weight: "italic 700", colour: "ink", family: "serif" },
};

const PIXELS_A_TOWN = 42;

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export const font = (family, size, weight = 400) =>
  `${weight} ${size}px ${getComputedStyle(document.body).getPropertyValue(`--${family}`)}`;

const around = ({ x, y }, reach) => [x - reach, y - reach, 2 * reach, 2 * reach];

/** Where a name `w` by `h` may stand, best first. */
function spots({ kind, x, y }, w, h, gap, width) {
  const middle = clamp(x - w / 2, 0, width - w);
  const beside = [[x + gap, y - h / 2], [x - gap - w, y - h / 2]];
  if (kind === "town") return beside;
  const rows = (far) => [y - far - h, y + far].flatMap((top) => [middle, x, x - w].map((left) => [left, top]));
  return [...(kind === "word" ? [[middle, y - h / 2]] : []), ...beside, ...[0, 1, 2, 3].flatMap((step) => rows(gap + step * h))];
}

/** A line from a dot to its name, if that had to stand apart. */
function leadTo(pen, x, y, [left, top, w, h], colour) {
  const end = [clamp(x, left + h / 2, left + w - h / 2), clamp(y, top, top + h)];
  if (Math.abs(end[1] - y) < h) return;
  Object.assign(pen, { strokeStyle: colour, lineWidth: 0.8 });
  pen.stroke(new Path2D(`M${x} ${y}L${end}`));
}

/** Marks come in pixels, the most important first. A town is left out where it is crowded. */
export function drawMarks(pen, marks, theme, width, height, covered) {
  const unit = clamp(Math.max(width, height) / 720, 0.8, 1.15);
  const dots = marks.filter((mark) => mark.kind !== "town" && mark.kind !== "word");
  const taken = [...covered, ...dots.map((mark) => around(mark, 5 * unit))];
  const fits = ([x, y, w, h]) =>
    x >= 0 && y >= 0 && x + w <= width && y + h <= height &&
    !taken.some(([a, b, c, d]) => x < a + c && a < x + w && y < b + d && b < y + h);

  let towns = Math.round(Math.max(width, height) / PIXELS_A_TOWN);
  const placed = marks.flatMap((mark) => {
    const { radius, size, weight, colour, family = "sans" } = STYLES[mark.kind];
    const lettering = (pen.font = font(family, size * unit, weight));
    const [w, h] = [pen.measureText(mark.name ?? "").width, size * unit * 1.1];
    const box = spots(mark, w, h, (radius + 3.5) * unit, width).map((spot) => [...spot, w, h]).find(fits);
    if (mark.kind === "town" && !(box && fits(around(mark, 14)) && towns-- > 0)) return [];
    if (box) taken.push(box, around(mark, radius));
    return { ...mark, box, lettering, colour: theme[colour], radius: radius * unit * (mark.name ? 1 : 0.6) };
  });

  Object.assign(pen, { textBaseline: "middle", lineJoin: "round" });
  for (const { kind, name, x, y, box, lettering, colour, radius } of placed.reverse()) {
    const faint = kind === "town";
    pen.globalAlpha = faint ? 0.88 : 1;
    if (box && name && radius) leadTo(pen, x, y, box, theme.ink);
    Object.assign(pen, { font: lettering, fillStyle: colour, strokeStyle: theme.paper, lineWidth: 0.7 * radius });
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.stroke();
    pen.fill();
    if (!box || !name) continue;
    Object.assign(pen, { fillStyle: theme.ink, strokeStyle: theme.paper + (faint ? "b0" : "d8"), lineWidth: (faint ? 2.5 : 3.5) * unit });
    pen.strokeText(name, box[0], box[1] + box[3] / 2);
    pen.fillText(name, box[0], box[1] + box[3] / 2);
  }
}
