"""Answer shares over the map, from the k nearest respondents, and choosing how to smooth.

At a place, an answer's share is (Σ w·gave + alpha·overall) / (Σ w·answered + alpha), summed over
the k nearest respondents with weights w = exp(-d² / 2 sigma²), times any survey weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lect.core.arrays import Floats, Ints, Ints32, Singles
from lect.core.messages import progress
from lect.dialect.surfaces.products import Rows, as_rows
from lect.dialect.surfaces.settings import Smoothing, SmoothingSearch
from lect.dialect.survey.answers import Sheets
from lect.dialect.survey.questions import Questionnaire
from lect.neighbors.spherical import SphereIndex
from lect.neighbors.votes import TIE_TOLERANCE
from lect.runtime.kernels import kernel
from lect.runtime.parallel import map_threads, spans

_LANES = 8
"""Sigmas are tried this many at a time, which the processor adds in one step."""
_ALPHAS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 20, 40, 80, 200)
_BLOCK = 64


def weighted(sheets: Sheets, weights: Floats) -> Sheets:
    """Each sheet times its respondent's weight."""
    if (weights == 1).all():
        return sheets
    values = sheets.data * np.repeat(weights.astype(np.float32), np.diff(sheets.indptr))
    return sparse.csr_array((values, sheets.indices, sheets.indptr), sheets.shape)


def answer_counts(sheets: Sheets) -> Floats:
    counts = np.zeros(sheets.shape[1])
    for start, stop in spans(sheets.nnz, 1_000_000):
        counts += np.bincount(sheets.indices[start:stop], sheets.data[start:stop], len(counts))
    return counts


def overall_shares(sheets: Sheets, questionnaire: Questionnaire) -> Floats:
    """Each answer's share of its question, with half a respondent added to every answer."""
    counts = answer_counts(sheets) + 0.5
    return np.asarray(counts / questionnaire.per_question(counts)[questionnaire.question_of])


def candidates(
    respondents: int, span_km: float, fixed: Sequence[float | None] = (None, None, None)
) -> tuple[Ints, Floats, Floats]:
    """The k, sigma and alpha to try, by the survey's size and reach, where they aren't `fixed`."""
    most = min(respondents - 1, max(2048, respondents // 40))
    ks = np.unique(np.geomspace(min(2, most), most, 16).round())
    sigmas = [float(f"{sigma:.2g}") for sigma in span_km * np.geomspace(1 / 110, 1 / 6, _LANES)]
    k, sigma, alpha = (
        np.array(tried if value is None else [value], float)
        for tried, value in zip((ks, sigmas, _ALPHAS), fixed, strict=True)
    )
    return k.astype(np.int64), sigma, alpha


@dataclass(frozen=True)
class Smoother:
    """A survey's answers, summed by site."""

    questionnaire: Questionnaire
    sheets: Sheets
    """Times the `weights`."""
    weights: Floats
    overall: Floats
    sites: Floats
    site: Ints
    sizes: Ints
    counts: Rows
    index: SphereIndex

    @classmethod
    def of(
        cls, questionnaire: Questionnaire, sheets: Sheets, vectors: Floats, weights: Floats
    ) -> "Smoother":
        sheets = weighted(sheets, weights)
        sites, site, sizes = np.unique(vectors, axis=0, return_inverse=True, return_counts=True)
        entries = (site.astype(np.int32), np.arange(len(site), dtype=np.int32))
        counts = as_rows(sparse.csr_array((np.ones(len(site), np.float32), entries)) @ sheets)
        overall, index = overall_shares(sheets, questionnaire), SphereIndex(sites, sizes)
        return cls(questionnaire, sheets, weights, overall, sites, site, sizes, counts, index)

    def shares(self, places: Floats, smoothing: Smoothing) -> tuple[Singles, Singles]:
        """Each answer's share at each place, and the weight of each question's respondents."""
        sigmas = np.full(_LANES, smoothing.sigma_km, float)
        sums = np.empty((len(places), len(self.overall)), np.float32)

        def fill(span: tuple[int, int]) -> None:
            block = slice(*span)
            near = self.index.nearest(places[block], smoothing.k)
            found = (near.bounds, near.rows, near.distances)
            _weighted_sums(found, self.sizes, self.counts, smoothing.k, sigmas, sums[block])
            advance()

        blocks = spans(len(places), _BLOCK)
        with progress("Smoothing answers over the map", len(blocks)) as advance:
            map_threads(fill, blocks)
        weight = self.questionnaire.per_question(sums)
        sums += (smoothing.alpha * self.overall).astype(np.float32)
        sums /= weight[:, self.questionnaire.question_of] + np.float32(smoothing.alpha)
        return np.ascontiguousarray(sums.T), np.ascontiguousarray(weight.T)

    def search(self, rows: Ints, ks: Ints, sigmas: Floats, alphas: Floats) -> SmoothingSearch:
        """The log loss of these respondents' answers, each left out in turn, for every setting."""
        lanes = np.resize(sigmas, _LANES)
        starts, question_of = self.questionnaire.starts, self.questionnaire.question_of
        totals = answer_counts(self.sheets) + 0.5
        question_totals = self.questionnaire.per_question(totals)[question_of]

        def score(span: tuple[int, int]) -> tuple[Floats, float, float]:
            chosen = rows[slice(*span)]
            own, site = as_rows(self.sheets[chosen]), self.site[chosen]
            answers, weights = own[1], own[2].astype(float)
            others = (totals[answers] - weights) / (
                question_totals[answers] - np.repeat(self.weights[chosen], np.diff(own[0]))
            )
            near = self.index.nearest(self.sites[site], int(ks[-1]) + 1)
            found = (near.bounds, near.rows, near.distances)
            gained = _left_out_scores(
                found,
                self.sizes,
                self.counts,
                own,
                self.weights[chosen],
                others,
                starts,
                question_of,
                ks,
                lanes,
                alphas,
            )
            advance()
            return gained, float(weights @ np.log(others)), float(weights.sum())

        blocks = spans(len(rows), _BLOCK)
        with progress("Choosing k, sigma and alpha", len(blocks)) as advance:
            scores, baseline, answered = map(sum, zip(*map_threads(score, blocks), strict=True))
        losses = -np.swapaxes(scores, 1, 2)[:, : len(sigmas)] / answered
        return SmoothingSearch(ks, sigmas, alphas, losses, -baseline / answered, len(rows))


@kernel
def _add_neighbours(
    sums: Singles,
    sites: Ints32,
    distances: Floats,
    sizes: Ints,
    counts: Rows,
    sigmas: Floats,
    left_out: int,
    position: int,
    before: int,
    done: int,
    k: int,
) -> tuple[int, int, float]:
    """Grow the sums from the `done` nearest respondents to the `k` nearest.

    Respondents tied at the k-th distance share the places that are left. The walk resumes at the
    neighbour `position`, with `before` respondents nearer. `left_out` respondents at the first
    site take no place; the share of them that was added all the same is returned too.
    """
    bounds, answers, values = counts
    weights = np.empty(_LANES, np.float32)
    first_share = 0.0
    while position < len(sites) and before < k:
        end, tied = position, 0
        while end < len(sites) and distances[end] <= distances[position] * (1 + TIE_TOLERANCE):
            tied += sizes[sites[end]]
            end += 1
        if position == 0:
            tied -= left_out
        if tied > 0:
            share = (min(k, before + tied) - max(done, before)) / tied
            if position == 0:
                first_share = share
            for lane in range(_LANES):
                if lane and sigmas[lane] == sigmas[lane - 1]:
                    weights[lane] = weights[lane - 1]
                    continue
                exponent = 0.5 * (distances[position] / sigmas[lane]) ** 2
                weights[lane] = share * np.exp(-exponent) if exponent < 40 else 0.0
            w0, w1, w2, w3, w4, w5, w6, w7 = weights
            for site in sites[position:end]:
                for entry in range(np.uint32(bounds[site]), np.uint32(bounds[site + 1])):
                    answer, value = np.uint32(answers[entry]), values[entry]
                    sums[answer, 0] += value * w0
                    sums[answer, 1] += value * w1
                    sums[answer, 2] += value * w2
                    sums[answer, 3] += value * w3
                    sums[answer, 4] += value * w4
                    sums[answer, 5] += value * w5
                    sums[answer, 6] += value * w6
                    sums[answer, 7] += value * w7
        if before + tied > k:
            break
        position, before = end, before + tied
    return position, before, first_share


@kernel
def _weighted_sums(
    near: tuple[Ints, Ints32, Floats],
    sizes: Ints,
    counts: Rows,
    k: int,
    sigmas: Floats,
    out: Singles,
) -> None:
    bounds, sites, distances = near
    zero: Any = np.int64(0)  # a literal would compile the callee again
    for place in range(len(out)):
        sums = np.zeros((out.shape[1], _LANES), np.float32)
        found = slice(bounds[place], bounds[place + 1])
        _add_neighbours(
            sums, sites[found], distances[found], sizes, counts, sigmas, zero, zero, zero, zero, k
        )
        for answer in range(len(sums)):
            out[place, answer] = sums[answer, 0]


@kernel
def _left_out_scores(
    near: tuple[Ints, Ints32, Floats],
    sizes: Ints,
    counts: Rows,
    own: Rows,
    survey_weights: Floats,
    overall: Floats,
    starts: Ints,
    question_of: Ints,
    ks: Ints,
    sigmas: Floats,
    alphas: Floats,
) -> Floats:
    """The summed log likelihood of the `own` sheets, by k, alpha and sigma."""
    bounds, sites, distances = near
    own_bounds, own_answers, own_weights = own
    zero: Any = np.int64(0)
    settings = len(alphas) * _LANES
    scores = np.zeros((len(ks), settings))
    product, gave, asked = np.empty(settings), np.empty(_LANES), np.empty(_LANES)
    for row in range(len(bounds) - 1):
        sums = np.zeros((len(question_of), _LANES), np.float32)
        found = slice(bounds[row], bounds[row + 1])
        position, before, done = zero, zero, zero
        itself = 0.0
        for step, k in enumerate(ks):
            position, before, added = _add_neighbours(
                sums,
                sites[found],
                distances[found],
                sizes,
                counts,
                sigmas,
                zero + 1,
                position,
                before,
                done,
                k,
            )
            itself, done = itself + added, k
            # Logarithms are slow, so probabilities are multiplied for as long as that is safe.
            product[:] = 1.0
            factors = 0
            for entry in range(own_bounds[row], own_bounds[row + 1]):
                answer, weight = own_answers[entry], own_weights[entry]
                question = question_of[answer]
                asked[:] = -itself * survey_weights[row]
                for option in range(starts[question], starts[question + 1]):
                    for lane in range(_LANES):
                        asked[lane] += sums[option, lane]
                for lane in range(_LANES):
                    gave[lane] = max(sums[answer, lane] - itself * weight, 0.0)
                    asked[lane] = max(asked[lane], gave[lane])
                for index, alpha in enumerate(alphas):
                    prior = alpha * overall[entry]
                    for lane in range(_LANES):
                        chance = (gave[lane] + prior) / (asked[lane] + alpha)
                        if weight == 1:
                            product[index * _LANES + lane] *= chance
                        else:
                            scores[step, index * _LANES + lane] += weight * np.log(chance)
                factors += 1
                if factors == 20 or entry == own_bounds[row + 1] - 1:
                    for setting in range(settings):
                        scores[step, setting] += np.log(product[setting])
                    product[:] = 1.0
                    factors = 0
    return scores.reshape(len(ks), len(alphas), _LANES)
