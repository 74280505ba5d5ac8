"""What a codebook, or failing that a label's name, says that each label means."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import polars as pl

from lect.core.arrays import Singles
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import note
from lect.io.codebook import Code
from lect.io.columns.cells import codes_among, fold
from lect.pretrained.embeddings import Embedder
from lect.pretrained.encoder import unit_rows

_QUOTE_CHARS = 20
_UNTELLING = re.compile(r"(?i)yes|no|true|false|y|n|(label|class|code|topic|cat)?[\W\d]*\w?[\W\d]*")


def entries_for(labels: Sequence[str], entries: Sequence[Code]) -> list[Code]:
    """The codebook's entries under the texts' own spelling, which may be their codes."""
    bare = [_bare(label) for label in labels]
    by_name, by_code = (
        codes_among([_bare(getattr(entry, field)) for entry in entries], bare)
        for field in ("label", "code")
    )
    if not labels:
        return list(entries)
    if (by_code >= 0).sum() > (by_name >= 0).sum():
        entries = [
            Code(e.code, (_wordings(replace(e, examples=())) or [""])[0], e.examples)
            for e in entries
        ]
        by_name = by_code
    found = [
        e if at < 0 else replace(e, label=labels[at])
        for e, at in zip(entries, by_name, strict=True)
    ]
    lacking = [label for at, label in enumerate(labels) if at not in by_name]
    unseen = [entry.label for entry in found if entry.label not in labels]
    if len(lacking) == len(labels):
        raise LectError(
            f"The codebook's labels, {listed(unseen)}, are not those of the texts, "
            f"{listed(labels)}. Spell them alike."
        )
    for label in lacking:
        if near := get_close_matches(label.casefold(), [name.casefold() for name in unseen], 1):
            raise LectError(
                f"The texts have the label {quoted(label)}, and the codebook {quoted(near[0])}. "
                "Spell them alike or, if they differ, give the codebook both."
            )
    if lacking:
        note(f"The codebook lacks {listed(lacking)}, so only the name describes it.")
    return found


def _bare(label: str) -> str:
    """A spreadsheet drops a code's leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", label)


def without_examples_among(entries: Sequence[Code], texts: Sequence[str]) -> list[Code]:
    """An example that is a labelled text trains as one. As an example too, it would leak."""
    labelled = fold(pl.Series(texts, dtype=pl.String))

    def is_new(example: str) -> bool:
        quote = fold(pl.Series([example]))[0].strip("\"'“”….")
        is_long = len(quote) >= _QUOTE_CHARS
        return not (
            labelled.str.contains(quote, literal=True)
            if is_long
            else labelled.str.strip_chars(".") == quote
        ).any()

    return [replace(entry, examples=list(filter(is_new, entry.examples))) for entry in entries]


def label_directions(
    labels: Sequence[str], entries: Sequence[Code], embedder: Embedder
) -> Singles | None:
    """Labels by dimensions: how each label's meaning differs from the others'. None if unknown."""
    if embedder.identity is None or (found := label_vectors(labels, entries, embedder)) is None:
        return None
    known = found.any(axis=1)
    found[known] = unit_rows(found[known] - found[known].mean(axis=0))
    return found


def label_vectors(
    labels: Sequence[str], entries: Sequence[Code], embedder: Embedder
) -> Singles | None:
    """Each label's embedding, or zeros if nothing describes it. None unless two have one."""
    places = (
        codes_among(labels, [entry.label for entry in entries]) if entries else [-1] * len(labels)
    )
    wordings = [
        _wordings(entries[place] if place >= 0 else Code(label, ""))
        for label, place in zip(labels, places, strict=True)
    ]
    known = np.array(list(map(bool, wordings)))
    if known.sum() < 2:
        return None
    vectors = embedder.embed([text for own in wordings for text in own])
    sizes = np.array(list(map(len, wordings)))[known]
    means = np.add.reduceat(vectors, sizes.cumsum() - sizes) / sizes[:, None]
    found = np.zeros((len(labels), embedder.width), np.float32)
    found[known] = means
    return found


def _wordings(entry: Code) -> list[str]:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", entry.label).strip()
    name = "" if name.isascii() and _UNTELLING.fullmatch(name) else name
    described = ": ".join(filter(None, (name, entry.description)))
    # The description counts as much as all of its examples.
    return [described] * max(len(entry.examples), 1) * bool(described) + list(entry.examples)
