"""Changing the codebook of a round that is under way."""

import json
import sqlite3
from collections.abc import Mapping

from lect.coders.rounds.answers import summary_of
from lect.coders.rounds.schema import store_settings
from lect.core.errors import LectError, listed
from lect.io.codebook import ANY_OF, Codebook
from lect.io.columns.label_sets import NO_LABELS

Renamed = Mapping[str, Mapping[str, str]]
"""For a variable, its labels' old names and their new ones."""


def revise_codebook(connection: sqlite3.Connection, book: Codebook, renamed: Renamed) -> None:
    """Labels may be added, described anew or renamed, and their codes follow."""
    [(stored,)] = connection.execute("SELECT value FROM settings WHERE name = 'codebook'")
    old = Codebook.restore(json.loads(stored)).questions
    asked = [
        (q.name, q.kind, [*q.when[:1], *(renamed.get(q.when[0], {}).get(n, n) for n in q.when[1:])])
        for q in old
    ]
    if asked != [(q.name, q.kind, list(q.when)) for q in book.questions]:
        raise LectError(
            f"The round asks {listed([q.name for q in old])}, and its variables can't change. "
            "Keep those as they were, or start another round."
        )
    columns = [f"v{at}" for at in range(len(old))]
    query = f"SELECT rowid, {', '.join(columns)} FROM turns WHERE label IS NOT NULL"
    update = f"UPDATE turns SET label = ?, {' = ?, '.join(columns)} = ? WHERE rowid = ?"
    for row, *cells in connection.execute(query).fetchall():
        revised = list(cells)
        for at, question in enumerate(book.questions):
            if question.entries and cells[at] not in (None, NO_LABELS):
                given = cells[at].split("|") if question.kind == ANY_OF else [cells[at]]
                labels = {renamed.get(question.name, {}).get(label, label) for label in given}
                if lost := sorted(labels - set(question.labels)):
                    raise LectError(
                        f"The round already has codes of {listed(lost)}. Keep that label."
                    )
                revised[at] = "|".join(label for label in question.labels if label in labels)
        if revised != cells:
            connection.execute(update, (summary_of(book, revised), *revised, row))
    store_settings(connection, {"codebook": book.store()})
