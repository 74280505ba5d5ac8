"""The flags that `classify train` and `classify compare` share."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import lect
from lect.cli.common import stop_word_list
from lect.core.errors import LectError, quoted
from lect.core.messages import muted
from lect.io import ReadOptions, read_table
from lect.io.tables.read import split_source


@Parameter(name="*", group="Features")
@dataclass(frozen=True, kw_only=True)
class FeatureFlags:
    words: str = "1-2"
    """The lengths of word n-grams, or none."""
    chars: str = "auto"
    """The lengths of character n-grams, such as 2-5; none; or auto."""
    weighting: Literal["tfidf", "count", "binary"] = "tfidf"
    """How features are weighted."""
    min_df: int | None = None
    """Keep features that at least this many texts have; 2 by default."""
    lowercase: Literal["words", "all", "none"] = "words"
    """What to lower-case. With words, character n-grams keep their case."""
    stop_words: str | None = None
    """Words to leave out: a language code such as en, or a file of words."""
    numbers: Annotated[bool, Parameter(negative="--no-numbers")] = True
    """Keep numbers."""
    punctuation: Annotated[bool, Parameter(negative="--no-punctuation")] = True
    """Keep punctuation and symbols."""
    urls: Literal["domain", "keep", "drop"] = "domain"
    """Cut URLs after their host, keep them whole, or drop them."""
    stem: str | None = None
    """Stem words in this language, such as english."""

    def settings(self) -> dict[str, Any]:
        return {
            **asdict(self),
            "words": _lengths(self.words),
            "chars": "auto" if self.chars == "auto" else _lengths(self.chars),
            "lowercase": {"all": True, "none": False}.get(self.lowercase, "words"),
            "stop_words": stop_word_list(self.stop_words),
        }


@Parameter(name="*", group="Validation")
@dataclass(frozen=True, kw_only=True)
class ValidationOptions:
    validation: Literal["auto", "nested", "holdout", "loo"] = "auto"
    """Nested folds, one 80/20 holdout, or leave-one-out. auto is a holdout only on large data."""
    folds: int = 5
    """How many folds. The holdout is one of them."""
    repeats: int = 1
    """How often to repeat the folds, shuffled anew."""
    missing: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    """A label that means unlabelled, such as R's NA. A blank always does."""
    group_duplicates: Annotated[bool, Parameter(negative="--split-duplicates")] = True
    """Keep a text in one fold with its copies, whole, cut or quoted."""
    penalty_rule: Literal["min", "1se"] | None = None
    """Along a penalised path: the least error (the default), or a standard error above it."""


@Parameter(name="*", group="Choosing labels")
@dataclass(frozen=True, kw_only=True)
class DecisionOptions:
    metric: str = "macro_f1"
    """What to optimise: macro_f1, accuracy, balanced_accuracy, weighted_f1 or macro_precision."""
    positive: str | None = None
    """The label that --precision or --recall is about; the rarer of two by default."""
    precision: float | None = None
    """Set the threshold to reach this precision, such as 0.9."""
    recall: float | None = None
    """Set the threshold to reach this recall."""
    k: Annotated[int | None, Parameter(name=["--k", "-k"])] = None
    """For knn: a fixed number of voters."""
    radius: float | None = None
    """For radius: a fixed radius."""
    distance: Literal["cosine", "euclidean", "manhattan", "jaccard"] = "cosine"
    """For knn and radius."""
    vote: Literal["uniform", "distance", "kernel"] | None = None
    """For knn and radius: how voters are weighted."""


@Parameter(name="*", group="Pretrained encoders")
@dataclass(frozen=True, kw_only=True)
class EncoderOptions:
    encoder: str | None = None
    """An encoder's hub name or folder. A saved model takes only its own, from another place."""
    embeddings: Path | None = None
    """Your own embeddings: a .npy matrix with a row for each row of the data."""

    def chosen(self, data: Sequence[Any], text: str, options: ReadOptions) -> Any:
        if self.embeddings is None:
            return self.encoder
        if self.encoder is not None:
            raise LectError("Give either --encoder or --embeddings.")
        with muted():
            tables = (read_table(split_source(source)[0], [text], options) for source in data)
            texts = [cell for table in tables for cell in table.texts(text)]
        return lect.Embeddings(texts, self.embeddings)


@Parameter(name="*", group="Pretrained encoders")
@dataclass(frozen=True, kw_only=True)
class PretrainedOptions(EncoderOptions):
    pretrained: bool = False
    """Add a pretrained encoder's knowledge of the language. It is downloaded once."""
    codebook: Path | None = None
    """A table of label, description and optional examples, for the encoder to go by."""

    def settings(self, data: Sequence[Any], text: str, options: ReadOptions) -> dict[str, Any]:
        encoder = self.chosen(data, text, options)
        return {"pretrained": self.pretrained, "encoder": encoder, "codebook": self.codebook}


ENCODER, PRETRAINED = EncoderOptions(), PretrainedOptions()
FEATURES, VALIDATION, DECISION = FeatureFlags(), ValidationOptions(), DecisionOptions()


def _lengths(text: str) -> tuple[int, int] | None:
    if text.lower() in ("none", "0"):
        return None
    parts = text.replace(",", "-").split("-")
    if len(parts) > 2 or not all(part.strip().isdecimal() for part in parts):
        raise LectError(f"N-gram lengths are written like 1-2, 3 or none; not {quoted(text)}.")
    return int(parts[0]), int(parts[-1])
