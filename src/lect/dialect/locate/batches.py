"""Locating many respondents, in blocks."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from lect.core.arrays import Bools, Floats, Ints, Ints32
from lect.core.messages import progress
from lect.dialect.locate.locator import Locator
from lect.dialect.survey.answers import Sheets
from lect.runtime.blas import single_blas
from lect.runtime.parallel import imap_threads, map_shards, map_threads, spans

BLOCK = 128


@dataclass(frozen=True)
class Locations:
    vectors: Floats
    cell: Ints
    answered: Ints
    evidence: Floats
    mass_before: Floats
    """The mass that a region takes before it reaches the true cell, if that was given."""
    region_km2: Floats
    """The area of the 80% region, if no true cell was given."""

    def __getitem__(self, rows: Any) -> "Locations":
        return Locations(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: "list[Locations]") -> "Locations":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def blocks(locator: Locator, groups: Ints32) -> list[tuple[Locator, Ints]]:
    return [
        (adapted, rows[start:stop])
        for adapted, rows in locator.by_group(groups)
        for start, stop in spans(len(rows), BLOCK)
    ]


def replay(locator: Locator, sheets: Sheets, groups: Ints32, steps: int) -> Ints32:
    """At which step the adaptive order asks each question of each respondent, else `steps`."""
    asked_at = np.empty((sheets.shape[0], len(locator.information)), np.int32)

    def ask(block: tuple[Locator, Ints]) -> None:
        adapted, rows = block
        asked_at[rows] = adapted.replay(adapted.dense(sheets[rows]), steps)
        advance(len(rows))

    with progress("Replaying the quiz", len(groups)) as advance:
        map_threads(ask, blocks(locator, groups))
    return asked_at


def only(sheets: Sheets, locator: Locator, kept: Bools) -> Sheets:
    """The sheets with just the `kept` questions: a row for each respondent, or one for all."""
    question = locator.surfaces.questionnaire.question_of[sheets.indices]
    row = np.repeat(np.arange(sheets.shape[0]), np.diff(sheets.indptr))
    values = sheets.data * (kept[question] if kept.ndim == 1 else kept[row, question])
    fewer = sparse.csr_array((values, sheets.indices.copy(), sheets.indptr.copy()), sheets.shape)
    fewer.eliminate_zeros()
    return fewer


def guess_all(
    locator: Locator,
    sheets: Sheets,
    groups: Ints32,
    truth: Ints32 | None = None,
    quiz: tuple[int, Bools] | None = None,
    shardable: bool = False,
) -> Locations:
    """Locate each sheet.

    Args:
        truth: Each respondent's real cell, for scoring.
        quiz: Use only the answers to an adaptive quiz of this length, from this pool.
        shardable: Whether the work is worth sending the locator to a cluster for.
    """
    order = [rows for _, rows in blocks(locator, groups)]
    work = (
        (sheets[rows], groups[rows[0]], truth if truth is None else truth[rows]) for rows in order
    )
    job, parts = (locator, quiz), []
    with progress("Locating respondents", len(groups)) as advance, single_blas(len(order) > 1):
        for part in (
            map_shards(_guess_block, job, work)
            if shardable
            else imap_threads(partial(_guess_block, job), work)
        ):
            parts.append(part)
            advance(len(part.cell))
    return Locations.joined(parts)[np.argsort(np.concatenate(order))]


def _guess_block(
    job: tuple[Locator, tuple[int, Bools] | None], work: tuple[Sheets, Ints32, Any]
) -> Locations:
    sheets, locator, truth = job[0].dense(work[0]), job[0].adapted(work[1]), work[2]
    if job[1] is not None:
        steps, pool = job[1]
        asked = locator.replay(sheets, steps, pool) < steps
        sheets *= asked[:, locator.surfaces.questionnaire.question_of]
    posterior, evidence = locator.posterior(sheets), locator.evidence(sheets)
    cell, vectors, _ = locator.guess(posterior, evidence)
    mass, area = np.full((2, len(cell)), np.nan)
    if truth is None:
        area = np.einsum("ij,j->i", locator.region(posterior, evidence), locator.grid.area_km2)
    else:
        mass = locator.mass_before(posterior, truth)
    return Locations(
        vectors, cell, sheets.sum(axis=1).round().astype(np.int64), evidence, mass, area
    )
