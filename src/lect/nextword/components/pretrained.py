"""A pretrained language model as a part of the mixture, over whole words."""

import re
import threading
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Floats, Ints32, Singles
from lect.core.messages import working
from lect.io.storage.modelfile import ModelFile
from lect.nextword.components import mixture
from lect.nextword.components.token_trie import END, TokenTrie, spread, weigh_shapes
from lect.nextword.cursor import REACH
from lect.nextword.ngrams.vocabulary import WordList, are_words
from lect.pretrained import hub
from lect.pretrained.language_model.model import LanguageModel
from lect.text.tokens import normalize

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M"
FEATURES = mixture.FEATURES + 2
_DEFAULT_ODDS = 9.0
_LISTED_WORDS = 80_000
_LONGEST_CONTEXT, _STEP = 320, 128
_SURE_SHARE = 0.9
_KEPT_READINGS = 8
# Without an opening, the model expects the start of a web page. This one is model-written. Its
# dash puts a space before a line's first word, as before any other.
_PRIMER = """\
- Thanks so much! I can't wait to see you guys this weekend.
- The city council voted Tuesday to delay the plan, officials said.
- just got home lol, what are you up to tonight?
- I've been meaning to write about this for a while, but life got in the way.
- He finished with 21 points and eight rebounds in Friday night's win over Portland.
- Happy birthday!! Hope you have a great day :)
- "We're not going to comment on that right now," said Miller, who was hired last year.
- So I finally got around to making these yesterday, and they turned out pretty good.
- RT if you're ready for summer #cantwait
- Love this song so much haha thanks for the follow
-"""
_CONTINUES = re.compile(r"[\w’\ufffd]|'\w")
_JOINED = re.compile(r"""(?:[-/(\[{“‘«„¿¡$£€#@]|(?:^|[\s(\[])["']|[^\W\u0000-\u0dff])$""")
_LOADING = threading.RLock()


def english_words(model: LanguageModel) -> dict[str, float]:
    """Common English words with their frequencies, in the case that the model's tokens favour."""
    listed = hub.require("wordfreq").get_frequency_dict("en", "large")
    words = [word for word, _ in zip(listed, range(_LISTED_WORDS), strict=False)]
    words = [w for w, is_word in zip(words, are_words(words), strict=True) if is_word]
    words = [word for word in words if word.replace("'", "").isalpha() and word < "\u0250"]
    # Tokens are numbered from the commonest, so the earliest whole-word token is the usual case.
    whole = {piece[1:].lower(): piece[1:] for piece in model.pieces[::-1] if piece[:1] == " "}

    def usual(word: str) -> str:
        stem, apostrophe, rest = word.partition("'")
        return (stem if stem == "a" else whole.get(stem, stem)) + apostrophe + rest

    return {usual(word): listed[word] for word in words}


def default_gate() -> Floats:
    """The weights where there is too little text to fit them."""
    gate = np.zeros((FEATURES, 2))
    gate[0, 1] = np.log(_DEFAULT_ODDS)
    return gate


class _Reading(NamedTuple):
    lead: str
    context: list[int]
    first: Singles
    by_form: Floats
    features: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Pretrained:
    """The language model is opened when it is first needed."""

    identity: hub.ModelIdentity
    vocabulary: WordList
    frequencies: Floats
    """Each word's share of the corpus and of English at large, blended."""
    gate: Floats
    """Gives the weights of the other parts together, and of this one."""
    opened: dict[str, Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "opened": {}}

    def open(self, lead: str) -> tuple[LanguageModel, Singles, TokenTrie]:
        """The model, which of its tokens end a word, and the words as they follow `lead`."""
        opened = self.opened
        if lead not in opened:
            with _LOADING, working("Opening the pretrained model"):
                if "model" not in opened:
                    opened["model"] = LanguageModel(self.identity.open())
                model = opened["model"]
                if lead not in opened:
                    ends = np.array([not _CONTINUES.match(p) for p in model.pieces], np.float32)
                    trie = TokenTrie.of(model, self.vocabulary, self.frequencies, lead)
                    opened[lead] = model, ends, trie
        return opened[lead]  # type: ignore[no-any-return]

    def read(self, text: str) -> "_Reading":
        """What one pass says after a text. The last few are kept, for the keys of a word."""
        if "read" not in self.opened:
            self.opened["read"] = lru_cache(_KEPT_READINGS)(self._read)
        return self.opened["read"](text)  # type: ignore[no-any-return]

    def _read(self, text: str) -> "_Reading":
        lead = "" if _JOINED.search(text[-3:]) else " "
        model, _, trie = self.open(lead)
        lines = (" ".join(["", *line.split()]) for line in text.split("\n"))
        primer, tokens = model.encode([_PRIMER, "\n-".join(lines)])
        # Where a script takes many tokens, they are dropped in steps, which keeps the cache valid.
        dropped = max(0, len(tokens) - _LONGEST_CONTEXT + _STEP - 1) // _STEP * _STEP
        context = [model.start, *primer, *tokens[dropped:]]
        (first,), by_form = model.distributions(context), np.zeros(len(trie.masses) + 1)
        spread(trie.tokens[0], trie.masses, first, 0.0, 1.0, by_form)
        return _Reading(
            lead, context, first, by_form, (np.log1p(len(tokens)), float(first @ first))
        )

    def weights(self, features: Floats) -> Floats:
        odds: Floats = np.exp(np.clip(features @ self.gate, -50, 50))
        return odds / odds.sum()  # type: ignore[no-any-return]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"pretrained.frequencies": self.frequencies, "pretrained.gate": self.gate}

    @classmethod
    def restore(cls, stored: ModelFile, vocabulary: WordList) -> Self | None:
        if (identity := stored.metadata.get("pretrained")) is None:
            return None
        frequencies = stored.array("pretrained.frequencies", np.float64, (len(vocabulary),))
        gate = stored.array("pretrained.gate", np.float64, (FEATURES, 2))
        sound = np.isfinite(gate).all() and ((frequencies > 0) & (frequencies <= 1)).all()
        stored.require(sound, "its pretrained part is garbled")
        return cls(hub.ModelIdentity.restore(identity), vocabulary, frequencies, gate)


def _window(text: str) -> str:
    """The end of a text. Its start depends on the words there, so it seldom moves as one types."""
    if len(text) < REACH - 100:
        return text
    text = text[-(REACH - 100) :]
    starts = [found.end() for found in re.finditer(r"\s(?=\S)", text[: len(text) // 2])] or [0]

    def order(at: int) -> tuple[bool, int]:
        opens = text[at - 1] == "\n" or (at > 1 and text[at - 2] in ".!?")
        return not opens, zlib.crc32(text[at : at + 12].encode(errors="replace"))

    return text[min(starts, key=order) :]


class Lookahead:
    """The model's probabilities of the words that may follow a text, refined on demand."""

    def __init__(self, pretrained: Pretrained, before: str) -> None:
        text = normalize(_window(before)).encode(errors="replace").decode()
        self._lead, self._context, self._first, self._by_form, self.features = pretrained.read(text)
        self._model, self._ends, self._trie = pretrained.open(self._lead)
        self._depths = np.zeros(len(self._by_form), np.int8)
        """By form, how many of its tokens the model has been run on."""
        self._following: dict[tuple[int, ...], Singles] = {(): self._first}

    def totals(self, words: Ints32, weights: Floats) -> Floats:
        """Each word's probability, summed over its shapes at these weights."""
        return weigh_shapes(self._by_form, self._trie.places, words, weights)

    def by_shape(self, words: Ints32) -> Floats:
        places = self._trie.places
        known = words < len(places)
        return self._by_form[places[words * known]] * known[:, None]

    def refine(self, words: Iterable[int], weights: Floats, most: int) -> bool:
        """Run the model one token further into these words. False if that would say little."""
        trie = self._trie
        nodes: dict[tuple[int, ...], tuple[int, int]] = {}
        for word in words:
            if word >= len(trie.places) or len(nodes) == most:
                continue
            forms = trie.places[word]
            form = forms[(self._by_form[forms] * weights).argmax()]
            depth = 1 + int(self._depths[form])
            if form < len(trie.masses) and trie.tokens[depth - 1, form] != END:
                path = tuple(trie.tokens[:depth, form].tolist())
                if self._by_form[form] < _SURE_SHARE * self._probability(path):
                    nodes[path] = trie.node(form, depth)
        if nodes:
            self._by_form = self._by_form.copy()  # the first is shared
        for (path, (low, high)), following in zip(nodes.items(), self._run(nodes), strict=True):
            run, ends = slice(low, high), float(following @ self._ends)
            node = (trie.tokens[len(path), run], trie.masses[run])
            spread(*node, following, ends, self._probability(path), self._by_form[run])
            self._depths[run] = len(path)
        return bool(nodes)

    def _run(self, paths: Iterable[tuple[int, ...]]) -> list[Singles]:
        paths = list(paths)
        found = self._model.distributions(self._context, paths) if paths else []
        self._following.update(zip(paths, found, strict=True))
        return found

    def _probability(self, path: Sequence[int]) -> float:
        probability = 1.0
        for depth, token in enumerate(path):
            probability *= float(self._following[tuple(path[:depth])][token])
        return probability

    def spelled(self, word: str, least: float) -> float:
        """The probability of any word, or 0 if its first token's is below `least`."""
        (tokens,) = self._model.encode([self._lead + word])
        if not tokens or self._first[tokens[0]] < least:
            return 0.0
        last = self._run(tuple(tokens[:depth]) for depth in range(1, len(tokens) + 1))[-1]
        return self._probability(tokens) * float(last @ self._ends)
