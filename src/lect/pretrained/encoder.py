"""Sentence embeddings from a pretrained encoder, with int8 weights."""

import re
import threading
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from lect.core.arrays import Floats, Ints, Singles
from lect.core.errors import LectError
from lect.core.messages import progress
from lect.pretrained import bert
from lect.pretrained.embedding_cache import EmbeddingCache
from lect.pretrained.hub import ModelFiles, ModelIdentity, require
from lect.runtime.parallel import imap_threads, spans, thread_count
from lect.text.ngrams import text_shards
from lect.text.tokens import normalize

_loading = threading.Lock()
_BATCH_TOKENS = 768
_SHARD_CHARS = 600_000
_MOST_WINDOW = 512
_POOLINGS = {"mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "cls_token": "cls"}
_E5 = re.compile(r"(?i)(^|[/_-])e5-(small|base|large)")


class SentenceEncoder:
    """Embeds texts as the model's authors do: with its prefix, its pooling and unit length.

    A text's embedding is the same alone or in any batch. No sequence is padded, CTranslate2 scales
    each token by itself, and the result is rounded to half precision, as the cache holds it.
    """

    def __init__(self, files: ModelFiles) -> None:
        bert.check_architecture(files)
        self.files, config = files, files.config
        with files.reading("settings"):
            self.width = int(config.get("hidden_size") or config["dim"])
            self._pooling, self.prefix = _pooling(files), _prefix(files)
            settings = files.json("sentence_bert_config.json") or {}
            longest = config["max_position_embeddings"] - bert.first_position(config)
            self._window = min(longest, settings.get("max_seq_length") or longest, _MOST_WINDOW)
            self._lowercase = bool(settings.get("do_lower_case"))

    @property
    def identity(self) -> ModelIdentity:
        return self.files.identity

    @cached_property
    def _tokenizer(self) -> Any:
        return self.files.tokenizer()

    @cached_property
    def _frame(self) -> tuple[list[int], list[int]]:
        """The tokens that go before and after each window's own."""
        bare, whole = (
            self._tokenizer.encode("a", add_special_tokens=on).ids for on in (False, True)
        )
        bare, whole = list(bare), list(whole)
        start = whole.index(bare[0])
        prefix = self._tokenizer.encode(self.prefix.strip(), add_special_tokens=False).ids
        return [*whole[:start], *prefix], whole[start + len(bare) :]

    @cached_property
    def _network(self) -> Any:
        folder = self.files.ctranslate2_int8("bert-1", bert.specify)
        return require("ctranslate2").Encoder(
            str(folder), "auto", compute_type="auto", inter_threads=thread_count(), intra_threads=1
        )

    def embed(self, texts: Sequence[str], cached: bool = True) -> Singles:
        """A row for each text; all zero for one with no tokens."""
        distinct = list(dict.fromkeys(texts))
        found = np.zeros((len(distinct), self.width), np.float16)
        with EmbeddingCache(self.identity.sha256, cached) as cache:
            missing = cache.fill(distinct, found)
            with progress("Embedding the texts", len(missing)) as advance:
                done = 0
                for shard in text_shards([distinct[at] for at in missing], _SHARD_CHARS):
                    if rows := missing[done : done + len(shard)]:
                        found[rows] = self._embed(shard, advance)
                        cache.add(shard, found[rows])
                    done += len(shard)
        place = {text: at for at, text in enumerate(distinct)}
        return found[[place[text] for text in texts]].astype(np.float32)

    def _encode(self, texts: Sequence[str]) -> list[Any]:
        # Half an emoji, as cut tweets carry, is no valid text to a tokenizer.
        cleaned = [normalize(text).encode("utf-8", "replace").decode() for text in texts]
        found: list[Any] = self._tokenizer.encode_batch(
            [text.lower() for text in cleaned] if self._lowercase else cleaned,
            add_special_tokens=False, encode_special_tokens=True,
        )  # fmt: skip
        return found

    def unknown_shares(self, texts: Sequence[str]) -> Floats:
        """The share of each text's tokens that the encoder's vocabulary lacks."""
        # No vocabulary has Linear B.
        unknown, found = self._encode(["\U00010000"])[0].ids[-1], self._encode(texts)
        return np.array([list(one.ids).count(unknown) / max(len(one.ids), 1) for one in found])

    def _windows(self, tokens: Sequence[int]) -> list[list[int]]:
        """A long text in equal parts, each as long as the model was trained on or shorter."""
        before, after = self._frame
        count = -(-len(tokens) // (self._window - len(before) - len(after)))
        edges = [len(tokens) * part // max(count, 1) for part in range(count + 1)]
        return [[*before, *tokens[a:b], *after] for a, b in pairwise(edges)]

    def _states(self, windows: list[list[int]]) -> Singles:
        """Windows of one length, by tokens, by dimensions."""
        with _loading:
            network = self._network
        states = network.forward_batch(windows).last_hidden_state
        if states.device != "cpu":
            runtime = require("ctranslate2")
            states = states.to(runtime.DataType.float32).to_device(runtime.Device.cpu)
        return np.array(states, np.float32)

    def _embed(self, texts: Sequence[str], advance: Any) -> Singles:
        by_text = [self._windows(list(encoding.ids)) for encoding in self._encode(texts)]
        windows = [window for own in by_text for window in own]
        owners = np.repeat(np.arange(len(texts)), list(map(len, by_text)))
        lengths = np.fromiter(map(len, windows), np.int64, len(windows))
        batches = [
            alike[start:stop]
            for length in np.unique(lengths)[::-1].tolist()
            for alike in [np.flatnonzero(lengths == length)]
            for start, stop in spans(len(alike), max(_BATCH_TOKENS // length, 1))
        ]

        def pool(batch: Ints) -> Singles:
            states = self._states([windows[at] for at in batch.tolist()])
            return unit_rows(states[:, 0] if self._pooling == "cls" else states.mean(axis=1))

        pooled, sums = (np.zeros((n, self.width), np.float32) for n in (len(windows), len(texts)))
        for batch, found in zip(batches, imap_threads(pool, batches), strict=True):
            pooled[batch] = found
            advance(len(texts) * lengths[batch].sum() / lengths.sum())
        np.add.at(sums, owners, pooled)
        return unit_rows(sums)


_loaded: dict[ModelIdentity, SentenceEncoder] = {}


def encoder_of(identity: ModelIdentity, files: ModelFiles | None = None) -> SentenceEncoder:
    """One encoder for all the models and shards of a process. Given `files` aren't hashed again."""
    with _loading:
        if identity not in _loaded:
            _loaded[identity] = SentenceEncoder(files or identity.open())
        return _loaded[identity]


def unit_rows(rows: Singles) -> Singles:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))


def _pooling(files: ModelFiles) -> str:
    modules = [module["type"].rpartition(".")[2] for module in files.json("modules.json") or ()]
    stated = files.json("1_Pooling/config.json") or {"pooling_mode": "mean"}
    modes = [
        k.removeprefix("pooling_mode_") for k, on in stated.items() if on is True and "mode" in k
    ]
    modes = [_POOLINGS.get(mode, mode) for mode in modes] or [stated.get("pooling_mode")]
    if modes not in (["mean"], ["cls"]) or set(modules) - {"Transformer", "Pooling", "Normalize"}:
        raise LectError(
            f"{files.name} has layers or a pooling that lect doesn't run: it takes the mean or the "
            "first token. Name another <<encoder>>, or give your own <<embeddings>>."
        )
    return str(modes[0])


def _prefix(files: ModelFiles) -> str:
    """The model's own prompt for classifying. E5 states its one only in its model card."""
    settings = files.json("config_sentence_transformers.json") or {}
    prompts = {name.lower(): prompt for name, prompt in (settings.get("prompts") or {}).items()}
    stated = prompts.get("classification") or prompts.get(
        str(settings.get("default_prompt_name")).lower()
    )
    names = f"{files.name} {files.config.get('_name_or_path', '')}"
    return str(stated or ("query: " if _E5.search(names) else ""))
