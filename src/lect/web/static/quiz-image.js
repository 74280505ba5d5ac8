// The picture that a taker saves: light unless the editor chose colours, and whole without the page around it.
import { $, data, el } from "./lect.js";
import { imageTheme as theme } from "./quiz-colours.js";
import { drawMap, grid } from "./quiz-map.js";
import { font } from "./quiz-marks.js";
import { quote, say } from "./quiz-words.js";

const [WIDTH, MARGIN, TALLEST_MAP, SHARPNESS] = [900, 50, 640, 2];
const INNER = WIDTH - 2 * MARGIN;

export function drawImage(result, view) {
  const mapWidth = Math.min(INNER, (TALLEST_MAP * grid.width) / grid.height);
  const legend = 165 + (mapWidth * grid.height) / grid.width + 26;
  const logo = $("logo")?.naturalWidth ? $("logo") : null;
  const height = legend + 262 + (logo ? 50 : 0);
  const mirrored = document.dir === "rtl";
  const canvas = el("canvas", { width: WIDTH * SHARPNESS, height: Math.ceil(height * SHARPNESS) });
  const pen = canvas.getContext("2d");
  pen.fillStyle = theme.paper;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(SHARPNESS, SHARPNESS);
  pen.direction = document.dir;

  /** One line, made smaller and then cut short until it fits. */
  const write = (text, x, y, { family = "sans", size, weight, colour = theme.muted, align = "center", room = INNER }) => {
    pen.font = font(family, size, weight);
    pen.font = font(family, size * Math.max(0.62, Math.min(1, (room - 2) / pen.measureText(text).width)), weight);
    const letters = [...text];
    while (letters.length > 1 && pen.measureText(letters.join("")).width > room) letters.splice(-2, 2, "…");
    Object.assign(pen, { fillStyle: colour, textAlign: align });
    pen.fillText(letters.join(""), x, y);
  };
  const middle = WIDTH / 2;
  write(say("title").toLocaleUpperCase(say("language")), middle, 56, { size: 14, weight: 700, colour: theme.accent });
  write(say("image_heading", result.guess), middle, 106, { family: "serif", size: 42, weight: 700, colour: theme.ink });
  write(say(`image_${view.name}`), middle, 140, { size: 17 });
  const map = drawMap(view, theme, mapWidth, SHARPNESS);
  pen.drawImage(map, middle - mapWidth / 2, 165, mapWidth, map.height / SHARPNESS);

  const ramp = pen.createLinearGradient(middle - 90, 0, middle + 90, 0);
  theme[view.picture.ramp].forEach((colour, at, stops) => ramp.addColorStop(at / (stops.length - 1), colour));
  pen.fillStyle = ramp;
  pen.fillRect(middle - 90, legend - 9, 180, 9);
  write(view.low, middle - 100, legend, { size: 13, align: "right", room: 300 });
  write(view.high, middle + 100, legend, { size: 13, align: "left", room: 300 });

  const room = INNER / 2 - 20;
  const lefts = mirrored ? [middle + 20, MARGIN] : [MARGIN, middle + 20];
  for (const [name, x, colour] of [["most_similar", lefts[0], theme.accent], ["least_similar", lefts[1], theme.cool]]) {
    const [start, end] = mirrored ? [x + room, x] : [x, x + room];
    pen.fillStyle = theme.ink;
    pen.fillRect(x, legend + 32, room, 1.5);
    write(say(name).toLocaleUpperCase(say("language")), start, legend + 56, { size: 12, weight: 700, align: "start", room });
    result[name].forEach((city, rank) => {
      const [y, style] = [legend + 88 + 31 * rank, { family: "serif", size: 19, weight: 700, room: room / 2 - 5 }];
      write(city.name, start, y, { ...style, colour: theme.ink, align: "start" });
      const answer = quote([city.clue.answer]);
      write(name === "most_similar" ? answer : say("image_counter_clue", { answer }), end, y, { ...style, size: 17, colour, align: "end" });
    });
  }
  const address = /^(localhost|127\.|\[::1])/.test(location.host) ? "" : location.host + location.pathname.replace(/\/(index\.html)?$/, "");
  if (logo) {
    const wide = Math.min(240, (36 * logo.naturalWidth) / logo.naturalHeight);
    pen.drawImage(logo, middle - wide / 2, height - 118, wide, (wide * logo.naturalHeight) / logo.naturalWidth);
  }
  write(address, middle, height - 56, { size: 15, weight: 700, colour: theme.ink });
  write(data.credit, middle, height - 32, { size: 12 });
  return new Promise((resolve) => canvas.toBlob(resolve));
}
