// How layers become colours. A picture lists its layers, and its `shader` colours one pixel of them.

const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

/** The heat at the edge of a guess's 80% region. */
export const EDGE = 127.5;

export const LIGHT = {
  paper: "#faf7f2", ink: "#1f2430", muted: "#5d6270", accent: "#c2410c", cool: "#0f6a8b",
  land: "#ebe5d9", beyond: "#f5f2eb", water: "#dfe9ec", lines: "#4a403033", coast: "#4a403080",
  heat: ["#ebe5d9", "#f6dfb2", "#f9bd6e", "#f08a42", "#d9482b", "#9c1236"],
  share: ["#ebe5d9", "#cfe2d6", "#92c9c4", "#4ca3b4", "#20709b", "#1b3f75"],
  like: ["#2f6c9e", "#79abcb", "#c5dce4", "#f4eddb", "#f9c681", "#e8713a", "#a81a34"],
  words: ["#e2602f", "#2f86b3", "#e9b029", "#4f9d69", "#9a62b3"],
};
const DARK = {
  paper: "#16181d", ink: "#f6f2ea", muted: "#a9aebb", accent: "#fb9558", cool: "#6cc3e3",
  land: "#2b2f3a", beyond: "#21242c", water: "#0f141c", lines: "#ffffff26", coast: "#ffffff4d",
  heat: ["#2b2f3a", "#56304d", "#993a50", "#dc5a3f", "#fa9b4b", "#ffe3a1"],
  share: ["#2b2f3a", "#26495f", "#236d85", "#3196a4", "#6cc4bb", "#c4eed8"],
  like: ["#5aa9d6", "#39739c", "#2e4a63", "#34343e", "#84403f", "#dc653d", "#ffc67d"],
  words: ["#f0743f", "#3f9fd0", "#e9b63c", "#58b377", "#b07bd0"],
};
export const darkness = matchMedia("(prefers-color-scheme: dark)");
export const screenTheme = () => (darkness.matches ? DARK : LIGHT);

export const bytes = (layer) => Uint8Array.from(atob(layer), (letter) => letter.charCodeAt(0));

/** 256 colours along some stops, as red, green and blue in one row. */
function ramp(stops) {
  const colours = stops.map(rgb);
  return Float32Array.from({ length: 768 }, (_, at) => {
    const along = (Math.floor(at / 3) / 255) * (stops.length - 1);
    const low = Math.min(Math.floor(along), stops.length - 2);
    return colours[low][at % 3] + (colours[low + 1][at % 3] - colours[low][at % 3]) * (along - low);
  });
}

function blend(pixels, at, under, colours, from, strength) {
  for (let part = 0; part < 3; part++) {
    pixels[4 * at + part] = under[part] + (colours[from + part] - under[part]) * strength;
  }
}

/** Values along a ramp, fading to the land's colour where respondents are few. */
export function faded(name, values, opacity) {
  return {
    ramp: name,
    layers: [values, opacity],
    shader(theme, [level, strength], pixels) {
      const [colours, land] = [ramp(theme[name]), rgb(theme.land)];
      return (at) => blend(pixels, at, land, colours, 3 * Math.round(level[at]), strength[at] / 255);
    },
  };
}

export const answerPicture = (said) => faded("share", said.shares, said.opacity);

/** The heat of a guess, with a line around its 80% region. */
export function guessPicture(guess) {
  return {
    ramp: "heat",
    layers: [guess.heat],
    shader(theme, [level], pixels, width, lineWidth) {
      const [colours, ink] = [ramp(theme.heat), rgb(theme.ink)];
      return (at) => {
        const slope = Math.sqrt((level[at + 1] - level[at - 1]) ** 2 + (level[at + width] - level[at - width]) ** 2) / 2;
        const line = Math.min(0.6, lineWidth / 2 + 0.4 - Math.abs(level[at] - EDGE) / slope);
        blend(pixels, at, ink, colours, 3 * Math.round(level[at]), line > 0 ? 1 - line : 1);
      };
    },
  };
}

/** Each place in the colour of its commonest word, stronger where that word leads by more. */
export function coverPicture(words, opacity) {
  return {
    layers: [opacity, ...words.map((word) => word.shares)],
    shader(theme, [strength, ...levels], pixels) {
      const [colours, land] = [theme.words.flatMap(rgb), rgb(theme.land)];
      return (at) => {
        let [best, first, second] = [0, 0, 0];
        for (let word = 0; word < levels.length; word++) {
          const level = levels[word][at];
          second = Math.max(second, Math.min(first, level));
          if (level > first) [best, first] = [word, level];
        }
        const lead = Math.min(1, 0.1 + (first - second) / 190) * (0.35 + (0.65 * strength[at]) / 255);
        blend(pixels, at, land, colours, 3 * best, lead);
      };
    },
  };
}
