"""Training the network on sheets with most answers hidden, as they are during a quiz."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lect.core.arrays import Ints, Ints32, Singles
from lect.core.messages import progress
from lect.dialect.locate.locator import Locator
from lect.dialect.locate.network import Network, input_scale
from lect.dialect.surfaces.zones import Zones
from lect.dialect.survey.answers import Sheets
from lect.runtime.kernels import kernel
from lect.runtime.parallel import map_threads
from lect.stats.calibration import softmax

_BATCH, _STEPS_A_ROUND = 256, 40
_NARROWEST, _WIDEST, _ROWS_A_UNIT = 128, 512, 40
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 36, 300, 8000
_RATE, _DECAY, _DROPOUT, _WARM_UP = 6e-3, 0.15, 0.45, 50
_FEWEST_SHOWN = 6
_SPREADS = (0.5, 1.5, 5.0)
"""An output also moves the zones around it, at these multiples of the distance between zones."""


class Entries(NamedTuple):
    """The cells of a matrix that aren't zero."""

    row: Ints
    column: Ints
    value: Singles


@dataclass(frozen=True)
class TrainingSheets:
    """The network learns from the `rows` of `sheets`, on top of the surfaces' opinion."""

    sheets: Sheets
    rows: Ints
    zone: Ints32
    fold: Ints
    opinions: Singles
    """For each fold, the weighted log share of each answer by zone, made without that fold."""

    @property
    def steps(self) -> int:
        return int(np.clip(_EPOCHS * len(self.rows) / _BATCH, _FEWEST_STEPS, _MOST_STEPS))


def train_networks(jobs: list[tuple[TrainingSheets, Locator]], seed: int) -> list[Network]:
    """Train side by side, a few steps at a time so that Ctrl-C is prompt."""
    learners = [_NetworkTrainer(examples, locator, seed) for examples, locator in jobs]
    rounds = -(-max((examples.steps for examples, _ in jobs), default=0) // _STEPS_A_ROUND)
    with progress("Training the network", rounds) as advance:
        for index in range(rounds):
            map_threads(partial(_NetworkTrainer.learn, share=(index + 1) / rounds), learners)
            advance()
    return [replace(one.network, out=one.network.out @ one.spread) for one in learners]


class _NetworkTrainer:
    def __init__(self, examples: TrainingSheets, locator: Locator, seed: int) -> None:
        self.examples, self.locator, self.random = examples, locator, np.random.default_rng(seed)
        zones = locator.surfaces.zones
        self.log_prior = np.log(zones.total(locator.surfaces.density)).astype(np.float32)
        self.spread = _spread(zones)
        width = int(np.clip(len(examples.zone) // _ROWS_A_UNIT, _NARROWEST, _WIDEST))
        into = self.random.normal(0, 0.1, (examples.sheets.shape[1], width)).astype(np.float32)
        weights = [into, np.zeros(width, np.float32), np.zeros((width, len(zones)), np.float32)]
        self.network, self.optimizer = Network(*weights), _AdamW(weights)
        folds = examples.fold[examples.rows]
        self.by_fold = [(examples.rows[folds == f], examples.opinions[f]) for f in np.unique(folds)]

    def learn(self, share: float) -> None:
        """Go on until this share of the steps is done."""
        examples, random = self.examples, self.random
        for step in range(self.optimizer.steps, round(share * examples.steps)):
            members, opinion = self.by_fold[step % len(self.by_fold)]
            rows = random.choice(members, _BATCH)
            shown = _partly_hidden(examples.sheets, rows, self.locator, random)
            offset = np.tile(self.log_prior, (_BATCH, 1))
            _add_rows(offset, shown.row, shown.value, opinion, shown.column)
            dice = random.bit_generator.random_raw(_BATCH * len(self.network.bias) // 8)
            alive = dice.view(np.uint8).reshape(_BATCH, -1) >= round(256 * _DROPOUT)
            kept = alive * np.float32(1 / (1 - _DROPOUT))
            slopes = gradients(self.network, self.spread, shown, offset, examples.zone[rows], kept)
            rate = _RATE * min((step + 1) / _WARM_UP, 1 - step / examples.steps)
            self.optimizer.step(slopes, rate)


def gradients(
    network: Network,
    spread: Singles,
    shown: Entries,
    offset: Singles,
    zone: Ints32,
    kept: Singles,
) -> list[Singles]:
    """The slope of the summed log loss by each weight. `kept` is the dropout's factor."""
    scale = input_scale(np.bincount(shown.row, shown.value, len(zone))).astype(np.float32)
    inputs = shown.value * scale[shown.row]
    hidden = np.tile(network.bias, (len(zone), 1))
    _add_rows(hidden, shown.row, inputs, network.into, shown.column)
    gate = (hidden > 0) * kept
    hidden *= gate
    error = softmax(hidden @ network.out @ spread + offset, axis=1)
    error[np.arange(len(zone)), zone] -= 1
    error = error @ spread.T
    back = error @ network.out.T
    back *= gate
    into = np.zeros_like(network.into)
    _add_rows(into, shown.column, inputs, back, shown.row)
    return [into, back.sum(axis=0), hidden.T @ error]


@kernel
def _add_rows(
    sums: Singles, targets: Ints, factors: Singles, table: Singles, sources: Ints
) -> None:
    """Add each source row of the table, times its factor, to its target row of the sums."""
    for entry in range(len(factors)):
        target, source, factor = targets[entry], sources[entry], factors[entry]
        for column in range(sums.shape[1]):
            sums[target, column] += factor * table[source, column]


def _spread(zones: Zones) -> Singles:
    """How far each output moves each zone, so that thinly peopled zones learn from neighbours."""
    spacing = np.sort(zones.apart_km, axis=1)[:, min(3, len(zones) - 1)]
    steps = zones.apart_km**2 / (spacing[:, None] * spacing)
    layers = [np.exp(-steps / width**2) for width in _SPREADS]
    spread = np.mean([layer / np.linalg.norm(layer, axis=0) for layer in layers], axis=0)
    return np.where(spread > 1e-6, spread, 0).astype(np.float32)


def _partly_hidden(
    sheets: Sheets, rows: Ints, locator: Locator, random: np.random.Generator
) -> Entries:
    """Keep a random number of each sheet's answers, more often the revealing ones."""
    questionnaire, chosen = locator.surfaces.questionnaire, sheets[rows]
    row = np.repeat(np.arange(len(rows)), np.diff(chosen.indptr))
    place = row * len(questionnaire) + questionnaire.question_of.take(chosen.indices)
    waits = np.full((len(rows), len(questionnaire)), np.inf, np.float32)
    waits.ravel()[place] = 0
    luck = random.standard_exponential(waits.shape, np.float32)
    waits += luck / np.asarray(locator.information + 1e-6, "f4")
    fewest, most = min(_FEWEST_SHOWN, len(questionnaire) / 3), len(questionnaire)
    counts = np.exp(random.uniform(np.log(fewest), np.log(1.5 * most), len(rows)))
    last = np.sort(waits, axis=1)[np.arange(len(rows)), counts.astype(int).clip(1, most) - 1]
    kept = np.flatnonzero((waits <= last[:, None]).take(place))
    return Entries(row[kept], chosen.indices[kept].astype(np.int64), chosen.data[kept])


class _AdamW:
    """Loshchilov and Hutter's Adam with decoupled weight decay."""

    def __init__(self, weights: list[Singles]) -> None:
        self.steps = 0
        self.states = [(w.ravel(), *np.zeros((2, w.size), np.float32)) for w in weights]

    def step(self, slopes: list[Singles], rate: float) -> None:
        self.steps += 1
        size = rate * (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        step, kept = np.float32(size), np.float32(1 - rate * _DECAY)
        for (weights, means, squares), slope in zip(self.states, slopes, strict=True):
            _update(weights, means, squares, slope.ravel(), step, kept)


@kernel
def _update(
    weights: Singles, means: Singles, squares: Singles, slopes: Singles, size: Any, kept: Any
) -> None:
    for at in range(len(weights)):
        slope = slopes[at]
        # The small terms keep idle weights' averages out of the slow subnormal range.
        means[at] += np.float32(0.1) * (slope + np.float32(1e-20) - means[at])
        squares[at] += np.float32(0.01) * (slope * slope + np.float32(1e-12) - squares[at])
        weights[at] = weights[at] * kept - size * means[at] / np.sqrt(squares[at])
