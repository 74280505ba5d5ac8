"""Training the network on sheets with most answers hidden, as they are during a quiz."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lect.core.arrays import Bytes, Floats, Ints, Ints32, Singles
from lect.dialect.locate.locator import Locator
from lect.dialect.locate.network import Network, input_scale
from lect.dialect.surfaces.products import Rows, as_rows, sparse_product
from lect.dialect.surfaces.zones import Zones
from lect.dialect.survey.answers import Sheets
from lect.runtime.kernels import kernel
from lect.runtime.parallel import check_wanted
from lect.stats.calibration import softmax

PROGRESS_STEPS = 100
_SMALLEST_BATCH, _LARGEST_BATCH, _BATCHES_AN_EPOCH = 256, 640, 24
_NARROWEST, _WIDEST, _ROWS_A_UNIT = 128, 256, 80
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 48, 200, 3000
_RATE, _DECAY, _DROPOUT, _WARM_UP = 0.01, 0.33, 0.22, 30
_FEWEST_SHOWN, _LENGTHS = 6, 64
_SPREADS = (0.5, 1.5, 5.0)
"""An output also moves the zones around it, at these multiples of the distance between zones."""


@dataclass(frozen=True)
class TrainingSheets:
    """The network learns from the `rows` of `sheets`, on top of the surfaces' opinion."""

    sheets: Sheets
    rows: Ints
    zone: Ints32
    fold: Ints
    opinions: Singles
    """For each fold, the weighted log share of each answer by zone, made without that fold."""


def train_network(
    examples: TrainingSheets,
    locator: Locator,
    random: np.random.Generator,
    advance: Callable[[int], None],
) -> Network:
    zones, question_of = locator.surfaces.zones, locator.surfaces.questionnaire.question_of
    log_prior = np.log(zones.total(locator.surfaces.density)).astype(np.float32)
    width = int(np.clip(len(examples.zone) // _ROWS_A_UNIT, _NARROWEST, _WIDEST))
    width, spread = width - width % 16, _spread(zones)
    into = random.normal(0, 0.1, (examples.sheets.shape[1], width)).astype(np.float32)
    weights = [into, np.zeros(width, np.float32), np.zeros((width, len(zones)), np.float32)]
    network, optimizer = Network(*weights), _AdamW(weights)
    folds = examples.fold[examples.rows]
    by_fold = [(examples.rows[folds == f], examples.opinions[f]) for f in np.unique(folds)]
    sheets, chances = as_rows(examples.sheets), _chances_shown(examples.sheets, locator)
    batch = 8 * int(
        np.clip(len(examples.rows) / _BATCHES_AN_EPOCH, _SMALLEST_BATCH, _LARGEST_BATCH) / 8
    )
    steps = int(np.clip(_EPOCHS * len(examples.rows) / batch, _FEWEST_STEPS, _MOST_STEPS))

    def dice(columns: int) -> Bytes:
        return (
            random.bit_generator.random_raw(batch * columns // 8).view(np.uint8).reshape(batch, -1)
        )

    for step in range(steps):
        check_wanted()
        advance(PROGRESS_STEPS * (step + 1) // steps - PROGRESS_STEPS * step // steps)
        members, opinion = by_fold[step % len(by_fold)]
        rows = members[random.integers(0, len(members), batch)]
        shown = _partly_hidden(sheets, rows, question_of, chances, dice(chances.shape[1] + 1))
        offset = sparse_product(shown, opinion)
        offset += log_prior
        kept = (dice(width) >= round(256 * _DROPOUT)) * np.float32(1 / (1 - _DROPOUT))
        slopes = gradients(network, spread, shown, offset, examples.zone[rows], kept)
        optimizer.step(slopes, _RATE * min((step + 1) / _WARM_UP, 1 - step / steps))
    return Network(network.into, network.bias, network.out @ spread)


def gradients(
    network: Network, spread: Singles, shown: Rows, offset: Singles, zone: Ints32, kept: Singles
) -> list[Singles]:
    """The slope of the summed log loss by each weight. `kept` is the dropout's factor."""
    bounds, answers, values = shown
    row = np.repeat(np.arange(len(zone)), np.diff(bounds))
    inputs = values * input_scale(np.bincount(row, values, len(zone))).astype(np.float32)[row]
    hidden = sparse_product((bounds, answers, inputs), network.into)
    hidden += network.bias
    gate = (hidden > 0) * kept
    hidden *= gate
    out = network.out @ spread
    error = hidden @ out
    error += offset
    error = softmax(error, axis=1)
    error[np.arange(len(zone)), zone] -= 1
    back = error @ out.T
    back *= gate
    by_answer = sparse.csr_array((inputs, answers, bounds), (len(zone), len(network.into))).tocsc()
    return [sparse_product(as_rows(by_answer), back), back.sum(axis=0), hidden.T @ error @ spread.T]


def _spread(zones: Zones) -> Singles:
    """How far each output moves each zone, so that thinly peopled zones learn from neighbours."""
    spacing = np.sort(zones.apart_km, axis=1)[:, min(3, len(zones) - 1)]
    steps = zones.apart_km**2 / (spacing[:, None] * spacing)
    layers = [np.exp(-steps / width**2) for width in _SPREADS]
    spread = np.mean([layer / np.linalg.norm(layer, axis=0) for layer in layers], axis=0)
    return np.where(spread > 1e-6, spread, 0).astype(np.float32)


def _chances_shown(sheets: Sheets, locator: Locator) -> Floats:
    """For quizzes of many lengths, each question's chance in 256 of being asked.

    Questions arrive at rates in proportion to their information, until enough of a sheet is shown.
    """
    questions = len(locator.information)
    fewest, rates = min(_FEWEST_SHOWN, questions / 3), locator.information + 1e-6
    answered = locator.surfaces.questionnaire.per_question(sheets.sum(axis=0)) / sheets.shape[0]
    waits = np.geomspace(0.01 / rates.sum(), 20 / rates.min(), 400)
    expected = -np.expm1(-waits[:, None] * rates) @ answered
    counts = np.geomspace(fewest, 1.5 * questions, _LENGTHS)
    return np.asarray(-256 * np.expm1(-np.interp(counts, expected, waits)[:, None] * rates))


@kernel
def _partly_hidden(
    sheets: Rows, rows: Ints, question_of: Ints, chances: Floats, dice: Bytes
) -> Rows:
    """Keep some of each sheet's answers. A sheet has a die for each question and for its length."""
    (starts, answers, values), size = sheets, 1
    for row in rows:
        size += starts[row + 1] - starts[row]
    bounds, count = np.zeros(len(rows) + 1, np.int32), 0
    columns, shares = np.empty(size, np.int32), np.empty(size, np.float32)
    for at in range(len(rows)):
        length = dice[at, -1] % len(chances)
        for entry in range(starts[rows[at]], starts[rows[at] + 1]):
            question = question_of[answers[entry]]
            columns[count], shares[count] = answers[entry], values[entry]
            count += dice[at, question] < chances[length, question]
        bounds[at + 1] = count
    return bounds, columns[:count], shares[:count]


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
