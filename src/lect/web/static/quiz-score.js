// The locator of lect/dialect/locate, for one speaker, on the tables of web/quiz/page/tables.py.
// A sheet lists what counts: { question, answers } with positions in the tables.

const TYPES = { uint8: Uint8Array, int8: Int8Array, uint16: Uint16Array, float32: Float32Array };
const [WIDTH_STEP, LEAST_WIDTH, FINE_REACH, RADIANS] = [1.2, 0.4, 3, Math.PI / 180];

export function argmax(values) {
  let best = 0;
  for (let at = 1; at < values.length; at++) if (values[at] > values[best]) best = at;
  return best;
}

function softmax(logits) {
  const top = logits[argmax(logits)];
  let sum = 0;
  for (let at = 0; at < logits.length; at++) sum += logits[at] = Math.exp(logits[at] - top);
  for (let at = 0; at < logits.length; at++) logits[at] /= sum;
  return logits;
}

/** Add a row of a table, times a factor. */
function addRow(sums, table, row, factor) {
  for (let at = 0, from = row * sums.length; at < sums.length; at++) sums[at] += factor * table[from + at];
}

function unpack(buffer) {
  const size = new DataView(buffer).getUint32(0, true);
  const { arrays, ...tables } = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, size)));
  for (const [name, [type, start, length]] of Object.entries(arrays)) {
    tables[name] = new TYPES[type](buffer, 4 + size + start, length);
  }
  // Neighbouring cells are alike, so these come as differences.
  for (const steps of [tables.levels, tables.opacity, tables.membership]) {
    for (let at = 1; at < steps.length; at++) steps[at] += steps[at - 1];
  }
  return tables;
}

export class Scorer {
  constructor(buffer, grid) {
    Object.assign(this, unpack(buffer), { grid, cells: grid.row.length });
    const { cells, zones, density, around, starts } = this;
    const [people, prior] = [new Float64Array(zones), new Float64Array(zones)];
    const zoneOf = around.filter((_, at) => at % (around.length / cells) === 0);
    zoneOf.forEach((zone, cell) => ((people[zone] += density[cell]), (prior[zone] += Math.exp(this.log_prior[cell]))));
    this.zonePrior = prior.map(Math.log);
    this.zoneShares = new Float64Array(this.low.length * zones);
    this.overall = this.low.map((_, answer) => {
      const [shares, sums] = [this.shares(answer), this.zoneShares.subarray(answer * zones, (answer + 1) * zones)];
      for (let cell = 0; cell < cells; cell++) sums[zoneOf[cell]] += density[cell] * shares[cell];
      const total = sums.reduce((sum, part) => sum + part);
      people.forEach((share, zone) => (sums[zone] /= share));
      return total;
    });
    this.zoneLogs = this.zoneShares.map(Math.log);
    this.zoneEntropy = new Float64Array((starts.length - 1) * zones);
    const terms = this.zoneShares.map((share, at) => share * this.zoneLogs[at]);
    for (let question = 0; question < starts.length - 1; question++) {
      const sums = this.zoneEntropy.subarray(question * zones, (question + 1) * zones);
      for (let answer = starts[question]; answer < starts[question + 1]; answer++) addRow(sums, terms, answer, -1);
    }
  }

  /** An answer's share in every cell. */
  shares(answer) {
    const [values, shares] = [new Float32Array(256), new Float32Array(this.cells)];
    for (let level = 0; level < 256; level++) values[level] = Math.exp(this.low[answer] + this.step[answer] * level);
    for (let cell = 0, from = answer * this.cells; cell < this.cells; cell++) shares[cell] = values[this.levels[from + cell]];
    return shares;
  }

  share(answer, cell) {
    return Math.exp(this.low[answer] + this.step[answer] * this.levels[answer * this.cells + cell]);
  }

  /** The calibrated settings for a sheet's evidence, its answers' weights, and the network's term. */
  weigh(sheet) {
    const evidence = sheet.reduce((sum, { question }) => sum + this.information[question], 0);
    const knots = this.calibration.evidence.map((knot) => Math.log(knot + 1e-9));
    const here = Math.max(knots[0], Math.min(knots.at(-1), Math.log(evidence + 1e-9)));
    const above = knots.findIndex((knot) => knot >= here);
    const short = above && (knots[above] - here) / (knots[above] - knots[above - 1]);
    const at = (values) => values[above] + (short && short * (values[above - 1] - values[above]));
    const { surfaces, network, blur_km: blur, level } = this.calibration;
    const given = sheet.flatMap(({ answers }) => answers.map((answer) => [answer, 1 / answers.length]));
    const learned = new Float64Array(this.zones);
    if (this.bias && evidence > 0) {
      const [hidden, scale, weight] = [new Float64Array(this.bias), Math.sqrt(25 / (sheet.length + 5)), at(network)];
      for (const [answer, part] of given) addRow(hidden, this.into, answer, scale * part * this.into_step[answer]);
      hidden.forEach((value, unit) => value > 0 && addRow(learned, this.out, unit, weight * value * this.out_step[unit]));
    }
    return { given, learned, weight: at(surfaces), width: at(blur) / this.grid.cell_km, levels: level.map(at) };
  }

  /** What each question is expected to tell, in nats. */
  gains({ given, learned, weight }) {
    const { zones, starts } = this;
    const beliefs = learned.map((term, zone) => term + this.zonePrior[zone]);
    for (const [answer, part] of given) addRow(beliefs, this.zoneLogs, answer, weight * part);
    softmax(beliefs);
    const expected = (table, row) => {
      let sum = 0;
      for (let zone = 0; zone < zones; zone++) sum += beliefs[zone] * table[row * zones + zone];
      return sum;
    };
    return this.information.map((_, question) => {
      let gain = -expected(this.zoneEntropy, question);
      for (let answer = starts[question]; answer < starts[question + 1]; answer++) {
        const share = expected(this.zoneShares, answer);
        gain -= share * Math.log(share);
      }
      return Math.max(gain, 0);
    });
  }

  posterior({ given, learned, weight }) {
    const { cells, around, pull } = this;
    const [logits, near] = [new Float64Array(this.log_prior), around.length / cells];
    for (const [answer, part] of given) addRow(logits, this.levels, answer, weight * part * this.step[answer]);
    for (let cell = 0, at = 0; cell < cells; cell++) {
      for (let rank = 0; rank < near; rank++, at++) logits[cell] += (learned[around[at]] * pull[at]) / 65535;
    }
    return softmax(logits);
  }

  /** Values by cell, summed under a Gaussian of `sigma` cells and height 1. */
  blur(values, sigma) {
    const { width, height, row, column } = this.grid;
    const reach = Math.ceil(4 * sigma);
    const kernel = Float64Array.from({ length: 2 * reach + 1 }, (_, at) => Math.exp(-0.5 * ((at - reach) / sigma) ** 2));
    const [across, blurred] = [new Float64Array(width * height), new Float64Array(this.cells)];
    for (let cell = 0; cell < this.cells; cell++) {
      const x = column[cell], start = row[cell] * width, value = values[cell];
      for (let to = Math.max(0, x - reach), end = Math.min(width, x + reach + 1); to < end; to++) {
        across[start + to] += value * kernel[to - x + reach];
      }
    }
    for (let cell = 0; cell < this.cells; cell++) {
      const x = column[cell], y = row[cell];
      let sum = 0;
      for (let from = Math.max(0, y - reach), end = Math.min(height, y + reach + 1); from < end; from++) {
        sum += across[from * width + x] * kernel[from - y + reach];
      }
      blurred[cell] = sum;
    }
    return blurred;
  }

  /** The peak of the blurred posterior, placed more finely by the mass just around it. */
  guess(posterior, { width }) {
    const { row, column } = this.grid;
    const steps = Math.round(Math.log(Math.max(width, LEAST_WIDTH)) / Math.log(WIDTH_STEP));
    const { flat_top: flat } = this.calibration;
    const sigma = WIDTH_STEP ** steps * (flat ? this.flat_top_width : 1);
    const blurred = this.blur(posterior, sigma);
    if (flat) addRow(blurred, this.blur(posterior, sigma * Math.SQRT1_2), 0, -0.5);
    const cell = argmax(blurred);
    const [sums, reach] = [new Float64Array(6), Math.max(1, Math.min(FINE_REACH, width))];
    for (let other = 0; other < this.cells; other++) {
      const down = row[other] - row[cell], across = column[other] - column[cell];
      if (Math.max(Math.abs(down), Math.abs(across)) > FINE_REACH || this.panel[other] !== this.panel[cell]) continue;
      const [lat, lon] = [this.lat[other] * RADIANS, this.lon[other] * RADIANS];
      const parts = [1, column[other] + 0.5, row[other] + 0.5, Math.cos(lat) * Math.cos(lon), Math.cos(lat) * Math.sin(lon), Math.sin(lat)];
      addRow(sums, parts, 0, Math.exp((-2 * (down ** 2 + across ** 2)) / reach ** 2) * (posterior[other] + 1e-12));
    }
    const [mass, x, y, a, b, c] = sums;
    return { cell, x: x / mass, y: y / mass, lat: Math.atan2(c, Math.hypot(a, b)) / RADIANS, lon: Math.atan2(b, a) / RADIANS };
  }

  /** The smoothed posterior as levels from 0 to 255, which are 127.5 at the 80% region's edge. */
  heat(posterior, { levels }) {
    const { cells, panel, panel_km2: areas } = this;
    this.reach ??= this.blur(new Float64Array(cells).fill(1), this.blur_cells);
    const density = new Float64Array(cells);
    for (let cell = 0; cell < cells; cell++) density[cell] = (posterior[cell] * areas[0]) / areas[panel[cell]] + 1e-12;
    const height = this.blur(density, this.blur_cells);
    // Sorting numbers is far faster than sorting by a function, so each cell rides in its key's low bits.
    const keys = new Float64Array(cells);
    const low = new Uint32Array(keys.buffer);
    for (let cell = 0; cell < cells; cell++) {
      keys[cell] = height[cell] /= this.reach[cell];
      low[2 * cell] = cell;
    }
    keys.sort();
    const [top, logEdge] = [keys[cells - 1], new Float64Array(cells)];
    const sums = new Float64Array(cells);
    levels.forEach((level, region) => {
      let [at, mass] = [cells - 1, posterior[low[2 * cells - 2]]];
      while (mass < level && at > 0) mass += posterior[low[2 * --at]];
      addRow(logEdge, this.membership, region, Math.log(keys[at] / top));
      addRow(sums, this.membership, region, 1);
    });
    const heat = new Float32Array(cells);
    for (let cell = 0; cell < cells; cell++) {
      const edge = logEdge[cell] / sums[cell];
      const above = Math.log(height[cell] / top) - edge + 1e-7;
      heat[cell] = 127.5 * (above >= 0 ? Math.min(2, 1 + above / Math.max(-edge, 1e-3)) : Math.exp(this.fade_power * above));
    }
    return heat;
  }
}
