// How layers become colours. A picture lists its layers, and its `shader` colours one pixel of them.
import { data } from "./lect.js";

const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

/** The heat at the edge of a guess's 80% region. */
export const EDGE = 127.5;

// `beyond` is land without data. It is on no colour scale, so that it never reads as 0%.
const LIGHT = {
  paper: "#faf7f2", ink: "#1f2430", muted: "#5d6270", accent: "#c2410c", cool: "#0f6a8b",
  land: "#fffbee", beyond: "#dedbd5", water: "#e9f0f3", lines: "#4a403033", coast: "#4a403080",
  heat: ["#fffbee", "#fbe5b6", "#f9bd6e", "#f08a42", "#d9482b", "#9c1236"],
  share: ["#fffbee", "#d5ead9", "#92c9c4", "#4ca3b4", "#20709b", "#1b3f75"],
  like: ["#2f6c9e", "#79abcb", "#c5dce4", "#fdf5dc", "#f9c681", "#e8713a", "#a81a34"],
  words: ["#0072b2", "#d55e00", "#009e73", "#f0d030", "#cc79a7", "#56b4e9", "#5b2a86", "#7a4a12", "#99bb33", "#b0123c"],
};
const DARK = {
  paper: "#16181d", ink: "#f6f2ea", muted: "#a9aebb", accent: "#fb9558", cool: "#6cc3e3",
  land: "#232842", beyond: "#37393e", water: "#0f141c", lines: "#ffffff26", coast: "#ffffff4d",
  heat: ["#232842", "#56304d", "#993a50", "#dc5a3f", "#fa9b4b", "#ffe3a1"],
  share: ["#232842", "#26495f", "#236d85", "#3196a4", "#6cc4bb", "#c4eed8"],
  like: ["#5aa9d6", "#39739c", "#2e4a63", "#2b2840", "#84403f", "#dc653d", "#ffc67d"],
  words: ["#2f8fd0", "#f0743f", "#2fb38c", "#e9c93c", "#d98ab5", "#7cc8f0", "#9a6fd0", "#b07a3a", "#99bb33", "#e0486f"],
};
export const darkness = matchMedia("(prefers-color-scheme: dark)");
// The editor's own colours hold in light and dark mode alike.
const OWN = data.colours && { ...(data.dark ? DARK : LIGHT), ...data.colours };
export const screenTheme = () => OWN ?? (darkness.matches ? DARK : LIGHT);
export const imageTheme = OWN ?? LIGHT;

/** A layer has a level from 0 to 255 for each cell. Those that come with the map are base64. */
export const bytes = (layer) => (typeof layer === "string" ? Uint8Array.from(atob(layer), (letter) => letter.charCodeAt(0)) : layer);

/** How much of its colour a cell shows, from its opacity. */
const strength = (opacity) => Math.max(0, opacity - 31) / 224;

const ramps = new Map();

/** 256 colours along some stops, as red, green and blue in one row. */
function ramp(stops) {
  if (ramps.has(stops)) return ramps.get(stops);
  const colours = stops.map(rgb);
  const levels = Float32Array.from({ length: 768 }, (_, at) => {
    const along = (Math.floor(at / 3) / 255) * (stops.length - 1);
    const low = Math.min(Math.floor(along), stops.length - 2);
    return colours[low][at % 3] + (colours[low + 1][at % 3] - colours[low][at % 3]) * (along - low);
  });
  return ramps.set(stops, levels).get(stops);
}

function blend(pixels, at, under, colours, from, strength) {
  for (let part = 0; part < 3; part++) {
    pixels[4 * at + part] = under[part] + (colours[from + part] - under[part]) * strength;
  }
}

/** Values along a ramp, fading to grey where respondents are few. */
export function faded(name, values, opacity) {
  return {
    ramp: name,
    layers: [values, opacity],
    shader(theme, [level, opacity], pixels) {
      const [colours, grey] = [ramp(theme[name]), rgb(theme.beyond)];
      return (at) => blend(pixels, at, grey, colours, 3 * Math.round(level[at]), strength(opacity[at]));
    },
  };
}

export const answerPicture = (said) => faded("share", said.shares, said.opacity);

/** The heat of a guess, with a line around its 80% region. */
export function guessPicture(guess) {
  return {
    ramp: "heat",
    layers: [guess.heat],
    contour: EDGE,
    shader(theme, [level], pixels) {
      const colours = ramp(theme.heat);
      return (at) => blend(pixels, at, colours, colours, 3 * Math.round(level[at]), 1);
    },
  };
}

/** Each place in the colour of its commonest word, stronger where that word leads by more. */
export function coverPicture(words, opacity) {
  return {
    layers: [opacity, ...words.map((word) => word.shares)],
    shader(theme, [opacity, ...levels], pixels) {
      const colours = words.flatMap((word) => rgb(theme.words[word.colour % theme.words.length]));
      const [land, grey] = [rgb(theme.land), rgb(theme.beyond)];
      return (at) => {
        let [best, first, second] = [0, 0, 0];
        for (let word = 0; word < levels.length; word++) {
          const level = levels[word][at];
          second = Math.max(second, Math.min(first, level));
          if (level > first) [best, first] = [word, level];
        }
        blend(pixels, at, land, colours, 3 * best, Math.min(0.9, 0.15 + (first - second) / 210, first / 40));
        blend(pixels, at, grey, pixels, 4 * at, strength(opacity[at]));
      };
    },
  };
}
