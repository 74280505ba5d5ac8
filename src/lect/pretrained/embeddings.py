"""Where a model's embeddings come from: a pretrained encoder, or the user's own matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import regex

from lect.core.arrays import Bools, Singles
from lect.core.errors import LectError, quoted
from lect.core.hashing import text_keys
from lect.core.messages import note
from lect.io.columns.cells import as_texts
from lect.io.paths import PathLike
from lect.pretrained.defaults import ENGLISH, ENGLISH_FOR_LONG_TEXTS, default_encoder, foreign_share
from lect.pretrained.encoder import encoder_of, unit_rows
from lect.pretrained.hub import ModelIdentity, resolve

MOST_DIMENSIONS, _FEWEST_JUDGED = 8192, 20
_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]")


class Embeddings:
    """Your own embeddings, to give a text model as its `encoder`.

    A text is looked up by its wording, so these may cover more texts than a model is given.

    Args:
        texts: The texts.
        vectors: A matrix with a row for each, or its `.npy` file.

    Example::

        model = lect.TextClassifier(encoder=lect.Embeddings(texts, vectors)).fit(texts, labels)
    """

    def __init__(self, texts: Any, vectors: Any) -> None:
        try:
            is_file = isinstance(vectors, str) or hasattr(vectors, "__fspath__")
            self._vectors = np.asarray(np.load(vectors, "r") if is_file else vectors)
        except (OSError, ValueError, EOFError) as error:
            raise LectError(
                "Could not read the embeddings. Give a matrix of numbers, or the .npy "
                "file that numpy.save writes of one."
            ) from error
        keys, shape = self._keys_of(as_texts(texts)), self._vectors.shape
        if len(shape) != 2 or shape[0] != len(keys) or self._vectors.dtype.kind not in "fiu":
            raise LectError(
                f"The embeddings must be numbers with a row for each of the {len(keys):,} texts, "
                f"in their order; they have the shape {shape}."
            )
        if not 0 < shape[1] <= MOST_DIMENSIONS:
            raise LectError(f"Embeddings have 1 to {MOST_DIMENSIONS:,} columns, not {shape[1]:,}.")
        self._keys, self._rows, copies = np.unique(keys, return_index=True, return_inverse=True)
        again = np.flatnonzero(
            (self._rows[copies] != np.arange(len(keys))) & (keys != self._keys_of([""]))
        )
        own, first = (
            unit_rows(self._vectors[at].astype(np.float32))
            for at in (again, self._rows[copies[again]])
        )
        if len(odd := again[np.linalg.norm(own - first, axis=1) > 0.1]):
            raise LectError(
                f"Rows {self._rows[copies[odd[0]]] + 1:,} and {odd[0] + 1:,} have the same text "
                "but "
                "different embeddings, and lect finds an embedding by its text. Make the texts "
                "differ, as by adding their context."
            )
        self.width = int(shape[1])

    @staticmethod
    def _keys_of(texts: Sequence[str]) -> Any:
        return text_keys(" ".join(normalize("NFC", text).split()) for text in texts)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # scikit-learn's clone would copy the matrix for every fold

    def _find(self, texts: Sequence[str]) -> Singles:
        keys = self._keys_of(texts)
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        blank = np.array([not text.strip() for text in texts], bool)
        if len(lost := np.flatnonzero((self._keys[places] != keys) & ~blank)):
            raise LectError(
                f"The model works on your own embeddings, and has none for {quoted(texts[lost[0]])}"
                ". Give those of these texts as <<embeddings>>."
            )
        found = np.where(blank[:, None], 0, self._vectors[self._rows[places]]).astype(np.float32)
        if len(odd := np.flatnonzero(~np.isfinite(found).all(axis=1))):
            raise LectError(f"The embedding of {quoted(texts[odd[0]])} has a blank or infinity.")
        return unit_rows(found)


@dataclass(frozen=True)
class Embedder:
    """A model's source of embeddings. It travels to workers without the encoder's weights."""

    width: int
    identity: ModelIdentity | None
    given: Embeddings | None = None

    @classmethod
    def choose(cls, encoder: PathLike | Embeddings | None, texts: Sequence[str]) -> Self:
        if isinstance(encoder, Embeddings):
            return cls(encoder.width, None, encoder)
        files = resolve(default_encoder(texts) if encoder is None else encoder)
        return cls(encoder_of(files.identity, files).width, files.identity)

    @property
    def name(self) -> str:
        return "your own embeddings" if self.identity is None else self.identity.name

    def embed(self, texts: Sequence[str], cached: bool = True) -> Singles:
        if self.identity is not None:
            return encoder_of(self.identity).embed(texts, cached)
        if self.given is None:
            raise LectError(
                "This model was trained on your own embeddings. Give those of the new texts too, "
                "as <<embeddings>>."
            )
        return self.given._find(texts)

    def can_read(self, texts: Sequence[str]) -> tuple[Bools, Bools]:
        """Which texts have words that the encoder knows, and which a script that it lacks."""
        if self.identity is None:
            return np.ones(len(texts), bool), np.zeros(len(texts), bool)
        is_english = self.name in (ENGLISH, ENGLISH_FOR_LONG_TEXTS)
        if is_english and len(texts) >= _FEWEST_JUDGED and foreign_share(texts) > 0.5:
            note(f"Most texts aren't in English, which is all that {self.name} knows.")
        has_words = np.array([any(map(str.isalnum, text)) for text in texts], bool)
        is_lost, odd = (
            np.zeros(len(texts), bool),
            [n for n, t in enumerate(texts) if not t.isascii()],
        )
        if odd:
            is_lost[odd] = encoder_of(self.identity).unknown_shares([texts[n] for n in odd]) > 0.5
        has_script = np.array([_SCRIPT.search(texts[n]) is not None for n in odd], bool)
        is_foreign = np.zeros(len(texts), bool)
        is_foreign[odd] = is_lost[odd] & has_script
        return has_words & ~is_lost, is_foreign

    def moved(self, encoder: PathLike | Embeddings) -> "Embedder":
        """The same source in another place: the encoder's folder, or other texts' embeddings."""
        if isinstance(encoder, Embeddings) != (self.identity is None):
            raise LectError(f"This model was trained on {self.name}, and can use nothing else.")
        if not isinstance(encoder, Embeddings):
            assert self.identity is not None
            return Embedder(self.width, self.identity.open(encoder).identity)
        if encoder.width != self.width:
            raise LectError(
                f"These embeddings have {encoder.width:,} columns, but the model was trained on "
                f"{self.width:,}. Make them as you made those."
            )
        return Embedder(self.width, None, encoder)

    def store(self) -> dict[str, Any]:
        return {"width": self.width, "identity": self.identity and self.identity.store()}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        identity = saved["identity"]
        return cls(
            int(saved["width"]), None if identity is None else ModelIdentity.restore(identity)
        )
