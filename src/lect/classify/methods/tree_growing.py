"""Random forests and boosted trees on sparse features.

Each split asks a yes-or-no question that few texts answer with yes, such as whether they have some
word. So a split's cost follows those few texts, and not all that reach it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lect.classify.methods.linear_scorer import all_classes
from lect.classify.methods.tree_scorer import MOST_DEPTH, Tree
from lect.core.arrays import Floats, Ints, Ints32
from lect.runtime.kernels import kernel
from lect.runtime.parallel import check_wanted
from lect.stats.calibration import softmax
from lect.text.tokens import extend_key

_COMMON_SHARE = 0.2
_BOOSTED_DEPTH = 6
_LEARNING_RATE = 0.1


class SplitCandidates(NamedTuple):
    """Whether a feature is above 0 and, for a common one, above its median where it occurs."""

    features: Ints
    thresholds: Floats
    answers: tuple[Ints32, Ints32, Ints32, Ints32]
    """The yeses, as bounds and members: of each row, then of each question."""

    @classmethod
    def about(cls, matrix: Any) -> "SplitCandidates":
        by_feature = matrix.tocsc()
        by_feature.eliminate_zeros()
        bounds, values = by_feature.indptr, by_feature.data
        common = np.flatnonzero(np.diff(bounds) > _COMMON_SHARE * matrix.shape[0])
        medians = [np.median(values[bounds[at] : bounds[at + 1]]) for at in common]
        features = np.concatenate([np.arange(matrix.shape[1]), common])
        thresholds = np.concatenate([np.zeros(matrix.shape[1]), medians])
        yes = by_feature[:, features]
        yes.data = yes.data > np.repeat(thresholds, np.diff(yes.indptr))
        yes.eliminate_zeros()
        by_row = yes.tocsr()
        return cls(features, thresholds, (by_row.indptr, by_row.indices, yes.indptr, yes.indices))

    def tree(self, grown: tuple[Any, ...], scale: float) -> Tree:
        asked, no, yes, columns, values = grown
        return self.features[asked], self.thresholds[asked], no, yes, columns, scale * values


def grow_forest(matrix: Any, targets: NDArray[Any], count: int, seed: int) -> list[Tree]:
    """Breiman's forest: full trees on bootstrap samples, split by Gini impurity."""
    questions, random, rows = (
        SplitCandidates.about(matrix),
        np.random.default_rng(seed),
        len(targets),
    )
    classes, unused, trees = targets.astype(np.int32), np.empty(rows), []
    for key in random.integers(1 << 62, size=count):
        check_wanted()
        weights = np.bincount(random.integers(rows, size=rows), minlength=rows).astype(float)
        sample = (classes, weights, weights, weights)
        grown = grow_tree(questions.answers, sample, MOST_DEPTH, key, unused)
        trees.append(questions.tree(grown, 1 / count))
    return trees


def grow_boosted(matrix: Any, targets: NDArray[Any], rounds: int, seed: int) -> list[Tree]:
    """Friedman's boosting of the log loss: each round, a tree for each class; for two, just one."""
    questions, random = SplitCandidates.about(matrix), np.random.default_rng(seed)
    classes, sizes = np.unique(targets, return_counts=True)
    grown_for = slice(len(classes) == 2, None)
    truth, rate = (targets == classes[grown_for, None]), _LEARNING_RATE
    rate *= 1 - 1 / len(classes) if len(classes) > 2 else 1
    starts = np.log(sizes / sizes[0])[grown_for]
    scores, fitted = starts[:, None] + np.zeros(len(targets)), np.empty(len(targets))
    one_output, ones, trees = np.zeros(len(targets), np.int32), np.ones(len(targets)), []
    for keys in random.integers(1 << 62, size=(rounds, len(truth))):
        check_wanted()
        shares = softmax(all_classes(scores, len(classes)).copy())[grown_for]
        pulls, curvatures = truth - shares, shares * (1 - shares)
        for at, column in enumerate(classes[grown_for]):
            sample = (one_output, pulls[at], ones, curvatures[at])
            grown = grow_tree(questions.answers, sample, _BOOSTED_DEPTH, keys[at], fitted)
            grown[3][:] = column
            scores[at] += rate * fitted
            trees.append(questions.tree(grown, rate))
    return trees


@kernel
def grow_tree(
    answers: tuple[Ints32, Ints32, Ints32, Ints32],
    sample: tuple[Ints32, Floats, Floats, Floats],
    most_depth: int,
    seed: int,
    fitted: Floats,
) -> tuple[Ints32, Ints32, Ints32, Ints32, Floats]:
    """A least-squares tree, trying the square root of the number of questions at each node.

    Args:
        sample: For each row: the output that it pulls on, its pull, weight and curvature.
        fitted: Is given each row's leaf value: the strongest output's pull over the curvature.

    Returns:
        For each node: its question, its children for no and yes or -1, its output and its value.
    """
    row_bounds, row_questions, bounds, members = answers
    outputs, pulls, weights, curvatures = sample
    # A node's rows are a span of `order`, and `place` is the inverse.
    order, place = np.empty(len(pulls), np.int32), np.full(len(pulls), -1, np.int32)
    rows, width = 0, 1
    for row in range(len(pulls)):
        width = max(width, outputs[row] + 1)
        if weights[row]:
            order[rows], place[row] = row, rows
            rows += 1
    room = 2 * min(rows, 1 << min(most_depth, 30))
    nodes, values = np.full((4, room), -1, np.int32), np.zeros(room)
    asked, no, yes, strongest = nodes[0], nodes[1], nodes[2], nodes[3]
    # Sums have a column for each output's pull, and a last one for the weight.
    waiting, totals = np.zeros((most_depth + 2, 4), np.int64), np.zeros((most_depth + 2, width + 1))
    for row in order[:rows]:
        totals[0, outputs[row]] += pulls[row]
        totals[0, width] += weights[row]
    count = len(bounds) - 1
    tried, slots = np.empty(int(np.sqrt(count)), np.int32), np.full(count, -1, np.int32)
    sums = np.zeros((len(tried), width + 1))
    key, made, top = np.uint64(seed), 1, 0
    waiting[0, 2] = rows
    while top >= 0:
        node, start, stop, depth = (
            waiting[top, 0],
            waiting[top, 1],
            waiting[top, 2],
            waiting[top, 3],
        )
        total, output, squares = totals[top], 0, 0.0
        for other in range(width):
            if total[other] > total[output]:
                output = other
            squares += total[other] ** 2
        best, to_beat = -1, squares / total[width] + 1e-12
        is_final = depth == most_depth or stop - start < 2 or total[output] >= total[width]
        # If no question drawn from all of them divides the rows, draw from the rows' own.
        for attempt in range(0 if is_final else 2):
            drawn = cost = 0
            for _ in range(len(tried)):
                key = extend_key(key, np.uint64(1))
                question = np.int64(key >> np.uint64(32)) * count >> 32
                if attempt:
                    row = order[start + (np.int64(key >> np.uint64(32)) * (stop - start) >> 32)]
                    own = row_bounds[row + 1] - row_bounds[row]
                    if not own:
                        continue
                    pick = np.int64(key & np.uint64(0xFFFFFFFF)) * own >> 32
                    question = row_questions[row_bounds[row] + pick]
                if slots[question] < 0:
                    slots[question], tried[drawn] = drawn, question
                    cost += bounds[question + 1] - bounds[question]
                    drawn += 1
            if cost * len(pulls) < (stop - start) * len(members):
                for slot in range(drawn):
                    for row in members[bounds[tried[slot]] : bounds[tried[slot] + 1]]:
                        if start <= place[row] < stop:
                            sums[slot, outputs[row]] += pulls[row]
                            sums[slot, width] += weights[row]
            else:
                for row in order[start:stop]:
                    for question in row_questions[row_bounds[row] : row_bounds[row + 1]]:
                        slot = slots[question]
                        if slot >= 0:
                            sums[slot, outputs[row]] += pulls[row]
                            sums[slot, width] += weights[row]
            for slot in range(drawn):
                slots[tried[slot]] = -1
                weight = sums[slot, width]
                if not weight:
                    continue
                inside = outside = 0.0
                for other in range(width):
                    inside += sums[slot, other] ** 2
                    outside += (total[other] - sums[slot, other]) ** 2
                merit = inside / weight + outside / (total[width] - weight)
                is_best = weight < total[width] and merit > to_beat
                if is_best:
                    best, to_beat = tried[slot], merit
                for other in range(width + 1):
                    if is_best:
                        totals[top + 1, other] = sums[slot, other]
                    sums[slot, other] = 0
            if best >= 0:
                break
        asked[node], strongest[node] = max(best, 0), output
        if best < 0:
            curvature = 1e-12
            for row in order[start:stop]:
                curvature += curvatures[row]
            values[node] = total[output] / curvature
            for row in order[start:stop]:
                fitted[row] = values[node]
            top -= 1
            continue
        middle = stop
        for row in members[bounds[best] : bounds[best + 1]]:
            if start <= place[row] < middle:
                middle -= 1
                last = order[middle]
                order[place[row]], place[last] = last, place[row]
                order[middle], place[row] = row, middle
        for other in range(width + 1):
            total[other] -= totals[top + 1, other]
        no[node], yes[node] = made, made + 1
        waiting[top, 0], waiting[top, 2], waiting[top, 3] = made, middle, depth + 1
        top += 1
        waiting[top, 0], waiting[top, 1] = made + 1, middle
        waiting[top, 2], waiting[top, 3] = stop, depth + 1
        made += 2
    nodes = nodes[:, :made].copy()
    return nodes[0], nodes[1], nodes[2], nodes[3], values[:made].copy()
