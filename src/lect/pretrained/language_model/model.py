"""The next token's distribution after some tokens, computing only what no earlier call has."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lect.core.arrays import Singles
from lect.core.errors import LectError
from lect.pretrained.hub import ModelFiles
from lect.pretrained.language_model import kernels
from lect.pretrained.language_model.weights import DecoderWeights

_SLOTS = 2048
_KEPT_DISTRIBUTIONS = 192
_BATCH = 64


class LanguageModel:
    """The cache is a trie of tokens, so texts that start alike share their start's slots.

    A result never depends on what is cached. Threads can share one model, and take turns.
    """

    def __init__(self, files: ModelFiles, slots: int = _SLOTS) -> None:
        self._weights = weights = DecoderWeights.load(files)
        self._tokenizer, self.size = files.tokenizer(), len(weights.embedding)
        start = files.config.get("bos_token_id")
        self.start = start if isinstance(start, int) else 0
        if max(self._tokenizer.get_vocab_size() - 1, self.start) >= self.size:
            raise LectError(f"The tokenizer of {files.name} is not its own. Fetch it again.")
        shape = (len(weights.layers.qkv), slots, weights.shared_heads, 2 * len(weights.rates))
        keys, values = np.zeros((2, *shape), np.float32)
        self._cache = kernels.Cache(np.full(slots, -1, np.int32), keys, values)
        self._states = np.zeros((slots, len(weights.norm)), np.float32)
        self._lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._slots: OrderedDict[tuple[int, int], int] = OrderedDict()
        """By parent slot and token, the least recently used first."""
        self._distributions: OrderedDict[int, Singles] = OrderedDict()

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Each text's tokens. Text that spells a special token stays text."""
        settings = {"add_special_tokens": False, "encode_special_tokens": True}
        return [encoding.ids for encoding in self._tokenizer.encode_batch(texts, **settings)]

    @cached_property
    def pieces(self) -> list[str]:
        """The text that each token adds. A special token's is a line break."""
        decode, (anchor,) = self._tokenizer.decode, self.encode(["a"])
        skip, known = len(decode(anchor)), self._tokenizer.get_vocab_size()
        pieces = [decode([*anchor, token])[skip:] or "\n" for token in range(known)]
        return pieces + ["\n"] * (self.size - known)

    def distributions(
        self, context: Sequence[int], endings: Sequence[Sequence[int]] = ((),)
    ) -> list[Singles]:
        """For each ending, the next token's probabilities after the context and that ending."""
        if len(context) + sum(map(len, endings)) > len(self._states):
            half = len(endings) // 2
            if not half:
                raise LectError(f"The model reads at most {len(self._states):,} tokens.")
            parts = (endings[:half], endings[half:])
            return [found for part in parts for found in self.distributions(context, part)]
        with self._lock:
            try:
                return self._read(self._run(context, endings))
            except BaseException:
                self._forget()  # an interrupt may leave slots listed but unfilled
                raise

    def _run(self, context: Sequence[int], endings: Sequence[Sequence[int]]) -> list[int]:
        """The slot of each ending's last token."""
        new: list[tuple[int, int]] = []
        used: list[tuple[int, int]] = []
        end = self._walk(-1, context, new, used)
        ends = [self._walk(end, ending, new, used) for ending in endings]
        # A parent must be more recent than its children, so that only leaves are evicted.
        for key in reversed(dict.fromkeys(used)):
            self._slots.move_to_end(key)
        weights = self._weights
        for start in range(0, len(new), _BATCH):
            slots, tokens = np.array(new[start : start + _BATCH], np.int32).T.copy()
            hidden = weights.embedding[tokens].astype(np.float32)
            kernels.forward(
                weights.layers, self._cache, hidden, slots, weights.rates, weights.epsilon
            )
            self._states[slots] = kernels.rms_norm(hidden, weights.norm, weights.epsilon)
        return ends

    def _walk(
        self,
        slot: int,
        tokens: Sequence[int],
        new: list[tuple[int, int]],
        used: list[tuple[int, int]],
    ) -> int:
        slots = self._slots
        for token in tokens:
            key = (slot, token)
            if key in slots:
                slots.move_to_end(key)
            else:
                full = len(slots) == len(self._states)
                slots[key] = free = slots.popitem(last=False)[1] if full else len(slots)
                self._distributions.pop(free, None)
                self._cache.parents[free] = slot
                new.append((free, token))
            used.append(key)
            slot = slots[key]
        return slot

    def _read(self, slots: list[int]) -> list[Singles]:
        kept, weights = self._distributions, self._weights
        if missing := [slot for slot in dict.fromkeys(slots) if slot not in kept]:
            logits = kernels.project(self._states[missing], weights.head, weights.head_scales)
            for slot, row in zip(missing, logits, strict=True):
                kept[slot] = np.exp(row - row.max())
                kept[slot] /= kept[slot].sum()
        found = [kept[slot] for slot in slots]
        for slot in slots:
            kept.move_to_end(slot)
        while len(kept) > _KEPT_DISTRIBUTIONS:
            kept.popitem(last=False)
        return found
