// The next question, the maps beside it, and the result: what api/step and api/result give to programs.
import { data } from "./lect.js";
import { EDGE } from "./quiz-colours.js";
import { decode, encode } from "./quiz-link.js";
import { download, grid, loadGrid } from "./quiz-map.js";
import { Scorer, argmax } from "./quiz-score.js";

const [VARIATION, FULL_SHARE, REGIONAL, SHOWN, WARM_UP_STEPS] = [0.3, 0.1, 1.25, 3, 6];
const { questions } = data;
const positions = new Map(questions.map((question, position) => [question.id, position]));
let scorer, loading;

/** All of the model comes at once: fetching parts as they are needed would tell the host the answers. */
export function loadScorer() {
  loading ??= Promise.all([download(data.model).then((response) => response.arrayBuffer()), loadGrid()]).then(
    ([buffer]) => {
      scorer = new Scorer(buffer, grid);
      warmUp();
    },
    (error) => {
      loading = null;
      throw error;
    },
  );
  return loading;
}

/** Score a few made-up sheets while the first question is read, so that the code is compiled. */
function warmUp() {
  const picks = questions.slice(0, WARM_UP_STEPS).map((question, position) => [position, [Math.max(0, question.seen.indexOf(true))]]);
  for (let count = 1; count <= picks.length; count++) {
    const weights = weighed(picks.slice(0, count));
    scorer.gains(weights);
    guessFor(weights);
    answerMap(picks[count - 1]);
  }
}

/** A number from 0 to 1 for a position and a taker's seed (the SplitMix64 finalizer). */
function luck(position, seed) {
  const wrapped = (number) => BigInt.asUintN(64, number);
  let mixed = wrapped(BigInt(position) + (BigInt(seed) + 1n) * 0x9e3779b97f4a7c15n);
  mixed = wrapped((mixed ^ (mixed >> 30n)) * 0xbf58476d1ce4e5b9n);
  mixed = wrapped((mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn);
  return Number(mixed ^ (mixed >> 31n)) / 2 ** 64;
}

const bare = (text) => text.normalize("NFKC").toLowerCase().replace(/[\p{P}\p{Z}]/gu, "");
const ranked = (items, value) => items.map((item) => [value(item), item]).sort((a, b) => b[0] - a[0]).map(([, item]) => item);

/** A write-in counts as the answer that it spells, or else as "other". */
function picksOf({ question: id, codes, write_in: written }) {
  const { answers, other, codes: known, exact } = questions[positions.get(id)];
  const picks = new Set(codes.map((code) => known.indexOf(code)));
  if (written) {
    const spelt = answers.findIndex((answer) => (exact ? answer === written : bare(answer) === bare(written)));
    picks.delete(other);
    picks.add(spelt < 0 ? (other ?? -1) : spelt);
  }
  return [positions.get(id), [...picks].filter((pick) => pick >= 0).sort((a, b) => a - b)];
}

function weighed(picks) {
  const sheet = picks
    .map(([question, chosen]) => ({ question, answers: chosen.filter((pick) => questions[question].seen[pick]).map((pick) => scorer.starts[question] + pick) }))
    .filter(({ answers }) => answers.length);
  return { sheet, ...scorer.weigh(sheet) };
}

function guessFor(weights) {
  if (!weights.sheet.length) return null;
  const posterior = scorer.posterior(weights);
  const [guess, heat] = [scorer.guess(posterior, weights), scorer.heat(posterior, weights)];
  let [inside, all] = [0, 0];
  for (let cell = 0; cell < heat.length; cell++) {
    all += scorer.panel_km2[scorer.panel[cell]];
    if (heat[cell] >= EDGE) inside += scorer.panel_km2[scorer.panel[cell]];
  }
  return { ...guess, place: grid.places[guess.cell], heat, posterior, area_share: inside / all };
}

/** Where people give any of these answers. The pooled rest has no map. */
function answerMap([position, picks]) {
  const question = questions[position];
  const known = picks.filter((pick) => question.seen[pick] && pick !== question.other);
  if (!known.length) return null;
  const answers = known.map((pick) => scorer.starts[position] + pick);
  const shares = answers.map((answer) => scorer.shares(answer)).reduce((sum, more) => sum.map((share, cell) => share + more[cell]));
  const opacity = scorer.opacity.subarray(position * scorer.cells, (position + 1) * scorer.cells);
  const overall = answers.reduce((sum, answer) => sum + scorer.overall[answer], 0);
  const cells = scorer.city_cell.length ? Array.from(scorer.city_cell) : [...shares.keys()];
  const best = argmax(cells.map((cell) => shares[cell] * opacity[cell]));
  const [there, top] = [shares[cells[best]], Math.max(shares[argmax(shares)], FULL_SHARE)];
  return {
    answers: known.map((pick) => question.answers[pick]),
    shares: shares.map((share) => (255 * share) / top),
    opacity,
    place: there > REGIONAL * overall ? (grid.cities[best]?.name ?? grid.places[best]) : null,
    share_there: there,
    share_overall: overall,
  };
}

/** A pilot asks each taker's random share of the questions, in the file's order. */
function nextOfPilot(asked, seed) {
  const drawn = ranked([...questions.keys()], (position) => -luck(position, seed)).slice(0, data.length);
  return drawn.sort((a, b) => a - b).find((position) => !asked.has(position));
}

function nextOfQuiz(asked, seed, gains) {
  const open = [...questions.keys()].filter((position) => questions[position].pooled && !asked.has(position));
  return open[argmax(open.map((position) => gains[position] * (1 - VARIATION * luck(questions[position].number, seed))))];
}

/** Whether replies that a tab has kept still fit the quiz. */
export const fits = (replies) =>
  replies.every(({ question, codes }) => positions.has(question) && codes.every((code) => questions[positions.get(question)].codes.includes(code)));

export async function step(replies, seed) {
  const picks = replies.map(picksOf);
  const [asked, found] = [new Set(picks.map(([position]) => position)), { asked: replies.length, length: data.length }];
  const asking = (position) => (replies.length < data.length && questions[position]) || null;
  if (!data.model) return { ...found, question: asking(nextOfPilot(asked, seed)) };
  await (replies.length ? loadScorer() : loadGrid());
  const weights = replies.length ? weighed(picks) : { sheet: [] };
  return {
    ...found,
    question: asking(nextOfQuiz(asked, seed, weights.sheet.length ? scorer.gains(weights) : data.first_gains)),
    answered: weights.sheet.length,
    maps: () => ({ said: replies.length ? answerMap(picks.at(-1)) : null, guess: guessFor(weights) }),
    link: encode(picks),
  };
}

export async function result(link) {
  const { picks, leftOut } = decode(link);
  await loadScorer();
  const weights = weighed(picks);
  const found = { answered: weights.sheet.length, left_out: leftOut, guess: guessFor(weights) };
  if (!found.guess) return found;

  const similarity = new Float64Array(scorer.cells);
  for (const [answer, part] of weights.given) {
    scorer.shares(answer).forEach((share, cell) => (similarity[cell] += (part * share) / found.answered));
  }
  const sorted = similarity.slice().sort();
  // Between the median and the midrange, so that both ends of the colours get some ground.
  const [low, middle, high] = [sorted[0], sorted[sorted.length >> 1] / 2 + (sorted[0] + sorted.at(-1)) / 4, sorted.at(-1)];
  const levels = similarity.map((share) => 127.5 * (1 + (share - middle) / ((share < middle ? middle - low : high - middle) || 1)));

  const cluesAt = (cell) =>
    weights.sheet.flatMap(({ question, answers }) =>
      answers.map((answer) => {
        const pick = answer - scorer.starts[question];
        const about = { question: questions[question].text, answer: questions[question].answers[pick], real: pick !== questions[question].other };
        return { ...about, number: answer, pick: [question, [pick]], share_there: scorer.share(answer, cell), share_overall: scorer.overall[answer] };
      }),
    );
  const pointing = (cell) => ranked(cluesAt(cell), (clue) => Math.log(clue.share_there / clue.share_overall) + 1e3 * clue.real);
  const pointsTo = (clue) => clue.real && clue.share_there > clue.share_overall;
  const chance = new Float64Array(grid.cities.length);
  scorer.nearest_city.forEach((city, cell) => (chance[city] += found.guess.posterior[cell]));
  const cities = grid.cities.map((city, at) => {
    const cell = scorer.city_cell[at];
    return { ...city, cell, similarity: similarity[cell], probability: chance[at] };
  });
  const against = (cell) => ranked(cluesAt(cell), (clue) => clue.share_overall - clue.share_there + 2 * clue.real);
  const pointsAway = (clue) => clue.real && clue.share_there < clue.share_overall;
  /** The top cities, each with a clue of its own if it has one. */
  const top = (value, cluesFor, usable, used = new Set()) =>
    ranked(cities, value).slice(0, SHOWN).map((city) => {
      const clues = cluesFor(city.cell);
      const clue = clues.find((one) => usable(one) && !used.has(one.number)) ?? clues[0];
      used.add(clue.number);
      return { ...city, clue };
    });
  const oneAQuestion = (clue, at, clues) => clues.findIndex((other) => other.pick[0] === clue.pick[0]) === at;
  return {
    ...found,
    likeness: { shares: levels, scale: [low, middle, high], similarity },
    most_likely: ranked(cities, (city) => city.probability).slice(0, SHOWN),
    most_similar: top((city) => city.similarity, pointing, pointsTo),
    least_similar: top((city) => -city.similarity, against, pointsAway),
    clues: pointing(found.guess.cell).filter(oneAQuestion).filter(pointsTo).slice(0, SHOWN).map((clue) => ({ ...clue, map: answerMap(clue.pick) })),
  };
}
