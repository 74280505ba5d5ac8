"""Which answers a question's map tells apart, and which colour each keeps on every map."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from lect.core.arrays import Floats
from lect.dialect.surfaces.shares import Surfaces
from lect.dialect.survey.questions import Question
from lect.dialect.survey.transcriptions import medoids, nearest_variant

COLOURS = 10
_USUAL_COLOURS, _FAMILIES = 6, 7
_LEAST_PEAK, _LEAST_AREA, _LEAST_FAMILY_GAIN = 0.12, 0.002, 0.004


@dataclass(frozen=True)
class LegendEntry:
    """An answer, or a family of similar transcriptions, which takes the name of the first."""

    name: str
    answers: list[int]
    colour: int = -1


def legends(surfaces: Surfaces, counts: Floats, opacity: Floats) -> list[list[LegendEntry]]:
    """Each question's entries, from the commonest down. The pooled rest is never one.

    An answer that several questions share, such as yes, has one colour in all of them if it can.
    """
    questionnaire, found = surfaces.questionnaire, []
    for position, question in enumerate(questionnaire):
        span = questionnaire.span(position)
        shares = np.exp(surfaces.log_shares[span])
        found.append(_entries(question, shares, counts[span], opacity[position]))
    uses = defaultdict(list)
    for position, entries in enumerate(found):
        for rank, entry in enumerate(entries):
            uses[entry.name.casefold()].append((position, rank))

    def free(position: int) -> set[int]:
        return set(range(COLOURS)) - {entry.colour for entry in found[position]}

    def precedence(spots: list[tuple[int, int]]) -> tuple[int, float]:
        return -len(spots), float(np.mean([rank for _, rank in spots]))

    for spots in sorted(uses.values(), key=precedence):
        shared = set.intersection(*(free(position) for position, _ in spots))
        for position, rank in spots:
            colour = min(shared & free(position) or free(position))
            found[position][rank] = replace(found[position][rank], colour=colour)
    return found


def _entries(
    question: Question, shares: Floats, counts: Floats, opacity: Floats
) -> list[LegendEntry]:
    """All that lead somewhere, and then those that peak highest."""
    real = [
        i for i in np.argsort(-counts, kind="stable").tolist() if counts[i] and i != question.other
    ]
    groups = [[index] for index in real]
    if question.transcribed and len(real) > _FAMILIES:
        groups = _families(question, real, counts)
    if not groups:
        return []
    summed = np.array([shares[group].sum(axis=0) for group in groups])
    led = np.bincount(summed.argmax(axis=0), opacity**2, len(groups)) / (opacity**2).sum()
    peaks = (summed * opacity).max(axis=1)
    ranked = np.lexsort((-peaks, -led * (led >= _LEAST_AREA)))[:COLOURS]
    shown = [
        groups[index]
        for rank, index in enumerate(ranked)
        if rank < 2
        or led[index] >= _LEAST_AREA
        or (rank < _USUAL_COLOURS and peaks[index] >= _LEAST_PEAK)
    ]
    shown.sort(key=lambda group: (-counts[group].sum(), group[0]))
    return [LegendEntry(question.answers[group[0]], group) for group in shown]


def _families(question: Question, real: list[int], counts: Floats) -> list[list[int]]:
    forms = [question.answers[index] for index in real]
    heads = medoids(forms, counts[real], [], _FAMILIES, 0, _LEAST_FAMILY_GAIN)
    families: dict[int, list[int]] = defaultdict(list)
    for index, form in zip(real, forms, strict=True):
        nearest = nearest_variant(form, [forms[head] for head in heads])
        families[-1 - index if nearest is None else nearest].append(index)
    return list(families.values())
