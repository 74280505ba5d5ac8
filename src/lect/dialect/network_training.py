"""Training the network on sheets with most answers hidden, as they are during a quiz."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lect.dialect.answers import Sheets
from lect.dialect.locator import Locator, softmax
from lect.dialect.network import Network, Singles, input_scale
from lect.dialect.zones import Zones
from lect.messages import progress
from lect.parallel import map_threads

_BATCH, _STEPS_A_ROUND = 256, 40
_NARROWEST, _WIDEST, _ROWS_A_UNIT = 128, 512, 40
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 36, 300, 8000
_RATE, _DECAY, _DROPOUT, _WARM_UP = 6e-3, 0.15, 0.45, 50
_FEWEST_SHOWN = 6
_SPREADS = (0.5, 1.5, 5.0)
"""An output also moves the zones around it, at these multiples of the distance between zones."""


@dataclass(frozen=True)
class Examples:
    """The network learns from the `rows` of `sheets`, on top of the surfaces' opinion."""

    sheets: Sheets
    rows: NDArray[np.int64]
    zone: NDArray[np.int32]
    fold: NDArray[np.int64]
    opinions: Singles
    """For each fold, the weighted log share of each answer by zone, made without that fold."""

    @property
    def steps(self) -> int:
        return int(np.clip(_EPOCHS * len(self.rows) / _BATCH, _FEWEST_STEPS, _MOST_STEPS))


def train_networks(jobs: list[tuple[Examples, Locator]], seed: int) -> list[Network]:
    """Train side by side, a few steps at a time so that Ctrl-C is prompt."""
    learners = [_Learner(examples, locator, seed) for examples, locator in jobs]
    rounds = -(-max((examples.steps for examples, _ in jobs), default=0) // _STEPS_A_ROUND)
    with progress("Training the network", rounds) as advance:
        for index in range(rounds):
            map_threads(partial(_Learner.learn, share=(index + 1) / rounds), learners)
            advance()
    return [replace(one.network, out=one.network.out @ one.spread) for one in learners]


class _Learner:
    def __init__(self, examples: Examples, locator: Locator, seed: int) -> None:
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
            shown = _partly_hidden(examples.sheets[rows].toarray(), self.locator, random)
            offset = self.log_prior + shown @ opinion
            alive = random.random((_BATCH, len(self.network.bias)), np.float32) >= _DROPOUT
            kept = alive * np.float32(1 / (1 - _DROPOUT))
            slopes = gradients(self.network, self.spread, shown, offset, examples.zone[rows], kept)
            rate = _RATE * min((step + 1) / _WARM_UP, 1 - step / examples.steps)
            self.optimizer.step(slopes, rate)


def gradients(
    network: Network,
    spread: Singles,
    sheets: Singles,
    offset: Singles,
    zone: NDArray[np.int32],
    kept: Singles,
) -> list[Singles]:
    """The slope of the summed log loss by each weight. `kept` is the dropout's factor."""
    inputs = sheets * input_scale(sheets)
    hidden = inputs @ network.into + network.bias
    gate = (hidden > 0) * kept
    hidden *= gate
    error = softmax(hidden @ network.out @ spread + offset)
    error[np.arange(len(zone)), zone] -= 1
    error = error @ spread.T
    back = (error @ network.out.T) * gate
    return [inputs.T @ back, back.sum(axis=0), hidden.T @ error]


def _spread(zones: Zones) -> Singles:
    """How far each output moves each zone, so that thinly peopled zones learn from neighbours."""
    spacing = np.sort(zones.apart_km, axis=1)[:, min(3, len(zones) - 1)]
    steps = zones.apart_km**2 / (spacing[:, None] * spacing)
    layers = [np.exp(-steps / width**2) for width in _SPREADS]
    spread = np.mean([layer / np.linalg.norm(layer, axis=0) for layer in layers], axis=0)
    return np.where(spread > 1e-6, spread, 0).astype(np.float32)


def _partly_hidden(sheets: Singles, locator: Locator, random: np.random.Generator) -> Singles:
    """Keep a random number of each sheet's answers, more often the revealing ones."""
    questionnaire = locator.surfaces.questionnaire
    answered = questionnaire.per_question(sheets) > 0
    waits = random.standard_exponential(answered.shape) / (locator.information + 1e-6)
    waits[~answered] = np.inf
    fewest, most = min(_FEWEST_SHOWN, len(questionnaire) / 3), len(questionnaire)
    counts = np.exp(random.uniform(np.log(fewest), np.log(1.5 * most), len(sheets)))
    last = np.sort(waits, axis=1)[np.arange(len(sheets)), counts.astype(int).clip(1, most) - 1]
    sheets *= (waits <= last[:, None])[:, questionnaire.question_of]
    return sheets


class _AdamW:
    """Loshchilov and Hutter's Adam with decoupled weight decay."""

    def __init__(self, weights: list[Singles]) -> None:
        self.steps = 0
        self.states = [(w, np.zeros_like(w), np.zeros_like(w)) for w in weights]

    def step(self, slopes: list[Singles], rate: float) -> None:
        self.steps += 1
        size = rate * (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for (weight, mean, square), slope in zip(self.states, slopes, strict=True):
            # The small terms keep idle weights' averages out of the slow subnormal range.
            mean += 0.1 * (slope + 1e-20 - mean)
            square += 0.01 * (slope * slope + 1e-12 - square)
            weight *= 1 - rate * _DECAY
            weight -= size * mean / np.sqrt(square)
