"""What a codebook, or failing that a label's name, says that each label means."""

import re
from collections.abc import Sequence

import numpy as np

from lect.core.arrays import Singles
from lect.core.errors import LectError, listed
from lect.core.messages import note
from lect.io.codebook import Entry
from lect.io.columns.cells import codes_among
from lect.pretrained.embeddings import Embedder
from lect.pretrained.encoder import unit_rows

_UNTELLING = re.compile(r"(?i)yes|no|true|false|y|n|(label|class|code|topic|cat)?[\W\d]*\w?[\W\d]*")


def unseen_labels(labels: Sequence[str], entries: Sequence[Entry]) -> list[str]:
    """The codebook's labels that no text has."""
    names = [entry.label for entry in entries]
    places = codes_among(names, list(labels))
    if (places < 0).all():
        raise LectError(
            f"The codebook's labels, {listed(names)}, are not those of the texts, "
            f"{listed(labels)}. Spell them alike."
        )
    if lacking := [label for at, label in enumerate(labels) if at not in places]:
        note(f"The codebook lacks {listed(lacking)}, so only the name describes it.")
    unseen = [name for name, place in zip(names, places, strict=True) if place < 0]
    if unseen:
        note(f"No text is labelled {listed(unseen)}. The codebook alone predicts that, unchecked.")
    return unseen


def label_directions(
    labels: Sequence[str], entries: Sequence[Entry], embedder: Embedder
) -> Singles | None:
    """Labels by dimensions: how each label's meaning differs from the others'. None if unknown."""
    if embedder.identity is None:
        return None
    places = (
        codes_among(labels, [entry.label for entry in entries]) if entries else [-1] * len(labels)
    )
    wordings = [
        _wordings(entries[place] if place >= 0 else Entry(label, ""))
        for label, place in zip(labels, places, strict=True)
    ]
    known = np.array(list(map(bool, wordings)))
    if known.sum() < 2:
        return None
    vectors = embedder.embed([text for own in wordings for text in own])
    sizes = np.array(list(map(len, wordings)))[known]
    means = np.add.reduceat(vectors, sizes.cumsum() - sizes) / sizes[:, None]
    directions = np.zeros((len(labels), embedder.width), np.float32)
    directions[known] = unit_rows(means - means.mean(axis=0))
    return directions


def _wordings(entry: Entry) -> list[str]:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", entry.label).strip()
    name = "" if name.isascii() and _UNTELLING.fullmatch(name) else name
    described = ": ".join(filter(None, (name, entry.description)))
    # The description counts as much as all of its examples.
    return [described] * max(len(entry.examples), 1) * bool(described) + list(entry.examples)
