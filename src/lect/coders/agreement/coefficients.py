"""Percent agreement, the kappas, AC1 and correlations: as observed, then in each draw."""

from dataclasses import dataclass

import numpy as np

from lect.coders.agreement.alpha import midranks
from lect.coders.agreement.bootstrap import ItemBootstrap, matching_pairs, ratio
from lect.coders.codes import Codes, tabulate
from lect.coders.levels import LabelScale
from lect.core.arrays import Floats, Integers

MOST_PAIRS = 100
_MOST_STEPS_WEIGHTED = 101


def group_coefficients(codes: Codes, draws: ItemBootstrap) -> dict[str, Floats]:
    """Those for any number of coders, in Gwet's forms, which allow gaps."""
    agreement = ratio(draws.sums(codes.item_agreement), draws.sums(codes.per_item > 1))
    if codes.scale.level != "nominal":
        return {"percent_agreement": agreement}
    shares = draws.label_counts(codes.item, codes.label, 1 / codes.per_item[codes.item])
    items = draws.sums(codes.per_item > 0)
    chance = ratio(matching_pairs(draws.weights, shares, shares), items**2)
    gwet_chance = ratio(1 - chance, np.float64(len(codes.scale.names) - 1))
    return {
        "percent_agreement": agreement,
        "fleiss_kappa": ratio(agreement - chance, 1 - chance),
        "gwet_ac1": ratio(agreement - gwet_chance, 1 - gwet_chance),
    }


@dataclass(frozen=True)
class Pair:
    """Two coders, and their labels for the items that both coded."""

    coders: tuple[int, int]
    items: Integers
    first: Integers
    second: Integers


def closest_pairs(codes: Codes) -> list[Pair]:
    """The pairs of coders that share the most items."""
    # A pair shares no more than its less busy coder coded, so busy coders are enough.
    busy = np.sort(np.argsort(-codes.by_coder(codes.paired), kind="stable")[: 20 * MOST_PAIRS])
    shape = (len(codes.coders), len(codes.items))
    given = tabulate(codes.coder, codes.item, shape, codes.label + 1)[busy]
    coded = given.sign()
    overlap = np.triu((coded @ coded.T).toarray(), 1)
    ones, others = np.nonzero(overlap)
    pairs = []
    for best in np.argsort(-overlap[ones, others], kind="stable")[:MOST_PAIRS]:
        one, other = given[[ones[best]]], given[[others[best]]]
        items, left, right = np.intersect1d(one.indices, other.indices, True, return_indices=True)
        coders = (int(busy[ones[best]]), int(busy[others[best]]))
        pairs.append(Pair(coders, items, one.data[left] - 1, other.data[right] - 1))
    return pairs


def pair_coefficients(pair: Pair, scale: LabelScale, draws: ItemBootstrap) -> dict[str, Floats]:
    """Those for two coders that suit the level."""
    size = draws.sums(None, pair.items)

    def mean(values: Floats | Integers) -> Floats:
        return ratio(draws.sums(values, pair.items), size)

    def correlation(x: Floats, y: Floats) -> Floats:
        x, y = ((v - v[0]) / (np.ptp(v) or 1) for v in (x, y))
        mean_x, mean_y = mean(x), mean(y)
        variances = [ratio(1, mean(v * v) - m**2) for v, m in ((x, mean_x), (y, mean_y))]
        return np.asarray((mean(x * y) - mean_x * mean_y) * np.sqrt(variances[0] * variances[1]))

    agreement = mean((pair.first == pair.second).astype(float))
    found = {"percent_agreement": agreement}
    first, second = (draws.label_counts(pair.items, side) for side in (pair.first, pair.second))
    if not scale.measured and scale.sets is None:
        chance = ratio(matching_pairs(draws.weights, first, second), size**2)
        found["cohen_kappa"] = ratio(agreement - chance, 1 - chance)
    if scale.level == "nominal" or scale.values is None:
        return found
    values = (scale.values - scale.values[0]) / (np.ptp(scale.values) or 1)
    x, y = values[pair.first], values[pair.second]
    if len(values) <= _MOST_STEPS_WEIGHTED:
        below_x, below_y = (
            ratio(draws.weights @ side.toarray().cumsum(axis=1)[:, :-1], size[:, None])
            for side in (first, second)
        )
        apart = (below_x + below_y - 2 * below_x * below_y) @ np.diff(values)
        found["cohen_kappa_linear"] = 1 - ratio(mean(abs(x - y)), apart)
    apart = mean(x * x) + mean(y * y) - 2 * mean(x) * mean(y)
    found["cohen_kappa_quadratic"] = 1 - ratio(mean((x - y) ** 2), apart)
    if scale.numeric:
        found["pearson_r"] = correlation(x, y)
    counts = [np.bincount(side) for side in (pair.first, pair.second)]
    ranks = midranks(counts[0])[pair.first], midranks(counts[1])[pair.second]
    found["spearman_rho"] = correlation(*ranks)

    def over_pairs(per_item: Integers) -> Floats:
        """A mean over pairs of items moves twice as far as the mean of the items' parts."""
        means = mean(per_item / len(per_item))
        return np.asarray(2 * means - means[0])

    untied_x = over_pairs(len(x) - counts[0][pair.first])
    untied_y = over_pairs(len(y) - counts[1][pair.second])
    tau = over_pairs(_concordance(pair.first, pair.second))
    found["kendall_tau_b"] = np.clip(tau * np.sqrt(ratio(1, untied_x) * ratio(1, untied_y)), -1, 1)
    return found


def _concordance(x: Integers, y: Integers) -> Integers:
    """Per item, the concordant less the discordant others, by the first bit where y differs."""
    x, y = x.astype(np.int64), y.astype(np.int64)
    span, total = x.max() + 1, np.zeros(len(x), np.int64)
    for bit in range(int(y.max()).bit_length()):
        half = y >> bit
        keys, other = np.sort(half * span + x), (half ^ 1) * span
        start, tied, after, stop = (np.searchsorted(keys, other + at) for at in (0, x, x + 1, span))
        total += np.where(half & 1, 1, -1) * ((tied - start) - (stop - after))
    return total
