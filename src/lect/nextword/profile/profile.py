"""A writer's profile: what they have written, kept apart from any model."""

import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from lect.core.errors import LectError, quoted
from lect.core.messages import working
from lect.core.results import Facts
from lect.io import PathLike, ReadOptions
from lect.io.storage.profile_store import Passage, ProfileStore
from lect.nextword.ngrams.sources import read_lines
from lect.nextword.ngrams.vocabulary import LONGEST_WORD, NUMBER_REACH, fold, is_private
from lect.nextword.predictor import MixturePredictor
from lect.nextword.profile.entries import MOST_ENTRIES, Entries, checked
from lect.nextword.profile.personal import PersonalModel
from lect.nextword.profile.secrets import announced_secrets, apparent_secrets
from lect.nextword.profile.writing import GAP, Writing
from lect.text.tokens import scan, tokenize


class _Words(Facts):
    """Prints the entries as a table."""

    def summary(self) -> list[str]:
        shown = {**self.facts, "blocked": self.facts["blocked"] or None, "entries": None}
        return Facts(self.headline, shown).summary()

    def tables(self) -> dict[str, pl.DataFrame]:
        entries = pl.DataFrame(self.facts["entries"], {"text": pl.String, "shortcut": pl.String})
        return {**super().tables(), **({"Entries": entries} if len(entries) else {})}


class Profile:
    """What one writer has written, which `NextWordModel.suggest` mixes with the model.

    Addresses, long numbers and what it can tell are passwords are never learned, though they can
    be added. A number, or a word that the model lacks, is suggested once it has been added or
    written twice. Threads and processes can share a profile.

    Args:
        path: The profile's file, which is made if it is missing. Each change is on the disk when
            its call returns. Without a path, the profile lasts as long as the object.

    Example::

        with lect.Profile("me.profile") as profile:
            model.suggest("Dear ", profile=profile)
    """

    def __init__(self, path: PathLike | None = None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._store = ProfileStore(path)
        self._loaded: int | None = None

    def __repr__(self) -> str:
        return f"Profile({'' if self.path is None else repr(os.fspath(self.path))})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the profile's file.

        Example::

            profile.close()
        """
        with self._lock:
            self._store.close()

    @contextmanager
    def _current(self) -> Iterator[Writing]:
        with self._lock:
            if (changes := self._store.outside_changes()) != self._loaded:
                self._writing, self._blocked = Writing(), self._store.blocked()
                self._entries = Entries(self._store.entries(), self._blocked)
                self._writing.extend(self._store.passages())
                self._views: WeakKeyDictionary[MixturePredictor, PersonalModel] = (
                    WeakKeyDictionary()
                )
                self._loaded = changes
            yield self._writing

    @contextmanager
    def view(self, predictor: MixturePredictor) -> Iterator[PersonalModel]:
        """Give the profile in a model's vocabulary.

        Args:
            predictor: The model's `predictor_`.

        Returns:
            A context manager. No other thread changes the profile inside its block.

        Example::

            with profile.view(model.predictor_) as personal:
                ...
        """
        with self._current() as writing:
            if predictor not in self._views:
                self._views[predictor] = PersonalModel(
                    writing, self._blocked, self._entries, predictor
                )
            self._views[predictor].catch_up(predictor)
            yield self._views[predictor]

    def learn(
        self,
        texts: Any,
        *,
        new_line: bool = True,
        text: str | None = None,
        options: ReadOptions | None = None,
    ) -> int:
        """Learn some writing.

        Args:
            texts: A text, a list of texts, a `pathlib.Path` or a table. A string is never a path.
            new_line: False if this goes on from the last text, as when learning word by word.
            text: The column of a table that holds the texts.
            options: How to read files.

        Returns:
            The number of its tokens.

        Example::

            profile.learn("Dear Ann, see you in Leeds.")
        """
        if isinstance(texts, str):
            return self._learn(read_lines([texts]), new_line or texts.lstrip(" \t\r")[:1] == "\n")
        with working("Learning the text"):
            return self._learn(read_lines(texts, text, options), new_line)

    def _learn(self, batches: Iterable[list[str]], new_line: bool) -> int:
        passages: list[Passage] = []
        for lines in batches:
            passages += [(True, tokens) for tokens in _kept_tokens(lines)]
        if passages and new_line:
            self._append(passages)
        elif passages:
            self._continue(passages[0][1], passages[1:])
        return sum(len(tokens) for _, tokens in passages)

    def _continue(self, tokens: list[str], later: list[Passage]) -> None:
        """Go on with the last line, where a long number or a password may arrive in pieces."""
        with self._current() as writing:
            stored = writing.line_end(NUMBER_REACH)
            line = _without_private(stored + tokens)
            kept, added = line[: len(stored)], [(False, line[len(stored) :]), *later]
            if kept == stored:
                self._append(added)
            else:
                self._loaded = None
                self._store.rewrite(lambda passages: _with_gaps(passages, kept) + added)

    def _append(self, passages: list[Passage]) -> None:
        with self._current() as writing:
            self._store.append(passages)
            writing.extend(passages)

    def unlearn(self, text: str) -> bool:
        """Take back a text that one call of `learn` was given, as when its writer corrects it.

        Args:
            text: The text, as it was learned.

        Returns:
            Whether the profile had it. If it had it several times, the last goes.

        Example::

            profile.unlearn("See you in Leds.")
        """
        lines, found = _kept_tokens([line for batch in read_lines([text]) for line in batch]), False

        def without(passages: list[Passage]) -> list[Passage]:
            nonlocal found
            for line in lines:
                same = (at for at, (_, tokens) in enumerate(passages) if _is_copy(tokens, line))
                if (at := max(same, default=None)) is not None:
                    found, (opened_line, _) = True, passages.pop(at)
                    if opened_line and at < len(passages):
                        passages[at] = (True, passages[at][1])
            return passages

        with self._lock:
            self._loaded = None
            self._store.rewrite(without)
        return found

    def add(self, text: str | list[str], shortcut: str | None = None) -> None:
        """Add a word, phrase, address or number, to be offered as soon as it is begun.

        Args:
            text: What to offer, exactly as it should be written, or a list of such texts.
            shortcut: An abbreviation that offers it too.

        Example::

            profile.add("12 Mill Lane, Leeds LS6 2AB", shortcut="addr")
        """
        texts = text if isinstance(text, list) else [text]
        if shortcut and len(texts) > 1:
            raise LectError("A shortcut stands for one text, so add that text alone.")
        entries = dict.fromkeys(checked(one, shortcut) for one in texts)
        with self._lock:
            listed = self._store.entries()
            known = {other for other, _ in listed}
            # Adding a text again without a shortcut changes nothing, and with one replaces it.
            new = [entry for entry in entries if entry.shortcut or entry.text not in known]
            if len(listed) + len(new) > MOST_ENTRIES:
                raise LectError(f"A profile holds {MOST_ENTRIES:,} entries at most. Remove some.")
            if new:
                self._loaded = None
                self._store.change_entries([(entry.text, "") for entry in new], new)

    def remove(self, text: str) -> int:
        """Remove entries that `add` made from the file.

        Args:
            text: An entry's text or shortcut, in any case.

        Returns:
            How many entries were removed.

        Example::

            profile.remove("addr")
        """
        with self._lock:
            listed, wanted = self._store.entries(), text.strip()
            gone = [entry for entry in listed if wanted and wanted in entry] or [
                entry for entry in listed if wanted and fold(wanted) in map(fold, entry)
            ]
            self._loaded = None
            self._store.change_entries(gone, [])
        return len(gone)

    def words(self) -> Facts:
        """List the profile's words.

        Returns:
            The words that it has learned, commonest first, those that it blocks, and its entries.

        Example::

            profile.words().to_frame()
        """
        with self._current() as writing:
            counts = Counter(writing.stream)
            numbers = [number for number in counts if writing.is_word[number]]
            rows = [(writing.spelling(number), counts[number]) for number in numbers]
            blocked = sorted(self._blocked)
            entries = [
                {"text": text, "shortcut": short or None} for text, short in self._entries.listed
            ]
        frame = pl.DataFrame(rows, {"word": pl.String, "count": pl.Int64}, orient="row")
        facts = {"written": int(frame["count"].sum()), "distinct": len(rows), "blocked": blocked}
        facts["entries"] = entries
        frame = frame.sort("count", "word", descending=[True, False])
        return _Words("The words of this profile.", facts, frame, "words")

    def describe(self) -> Facts:
        """Say what the profile holds.

        Returns:
            How much it has learned, and what its file holds.

        Example::

            print(profile.describe())
        """
        counts = self.words().facts
        facts = {
            "words_written": counts["written"],
            "distinct_words": counts["distinct"],
            "blocked_words": len(counts["blocked"]),
            "entries": len(counts["entries"]),
            "holds": "the writer's text in order, without e-mail addresses, URLs and long numbers"
            + (", and their entries whole" if counts["entries"] else ""),
        }
        return Facts("A writer's profile. `lect nextword words` lists its words.", facts)

    def forget(self, *words: str) -> int:
        """Remove words, with their possessives and tags, from the file, and as entries.

        Args:
            words: The words.

        Returns:
            How many tokens were removed.

        Example::

            profile.forget("London")
        """
        forms = ("{}", "{}'s", "#{}", "@{}")
        gone = {form.format(word) for word in _folded(words) for form in forms}
        removed = 0

        def without(passages: list[Passage]) -> list[Passage]:
            nonlocal removed
            for _, tokens in passages:
                for at, token in enumerate(tokens):
                    if fold(token) in gone:
                        tokens[at], removed = GAP, removed + 1
            return passages

        with self._lock:
            self._loaded = None
            self._store.rewrite(without)
            own = [entry for entry in self._store.entries() if fold(entry[0]) in gone]
            self._store.change_entries(own, [])
        return removed + len(own)

    def block(self, *words: str) -> None:
        """Never suggest these words with this profile, whether it or the model knows them.

        Args:
            words: The words.

        Example::

            profile.block("moist")
        """
        self._set_blocked(_folded(words), True)

    def unblock(self, *words: str) -> None:
        """Allow blocked words again.

        Args:
            words: The words.

        Example::

            profile.unblock("moist")
        """
        self._set_blocked(_folded(words), False)

    def _set_blocked(self, words: Iterable[str], blocked: bool) -> None:
        with self._lock:
            self._loaded = None
            self._store.set_blocked(words, blocked)

    def erase(self) -> None:
        """Remove everything: the writing, the entries and the blocked words.

        Example::

            profile.erase()
        """
        with self._lock:
            self._set_blocked(self._store.blocked(), False)
            self._store.change_entries(self._store.entries(), [])
            self._store.rewrite(lambda passages: [])

    def copy(self) -> "Profile":
        """Copy the profile.

        Returns:
            The same profile in memory, whose changes don't reach this one.

        Example::

            trial = profile.copy()
        """
        copy = Profile()
        with self._lock:
            copy._append(self._store.passages())
            copy._store.change_entries([], self._store.entries())
            copy._set_blocked(self._store.blocked(), True)
        return copy


def _kept_tokens(lines: list[str]) -> list[list[str]]:
    """Each line's tokens, with gaps for the private ones."""
    tokens = scan(lines)
    written = tokens.strings()
    private = is_private(tokens) | announced_secrets(tokens) | apparent_secrets(tokens)
    for at in np.flatnonzero(private).tolist():
        written[at] = GAP
    return [written[start:stop] for start, stop in pairwise(tokens.bounds.tolist()) if stop > start]


def _without_private(line: list[str]) -> list[str]:
    """The tokens, with gaps for private ones. A gap may itself have started a long number."""
    text = " ".join(line).replace(GAP, "0" * LONGEST_WORD)
    tokens = scan([text])
    private = set(np.flatnonzero(is_private(tokens) | announced_secrets(tokens)).tolist())
    return [GAP if at in private else token for at, token in enumerate(line)]


def _is_copy(stored: list[str], line: list[str]) -> bool:
    """Whether a passage is this line, some of whose words may have been forgotten since."""
    pairs = zip(stored, line, strict=False)
    return len(stored) == len(line) and all(kept in (token, GAP) for kept, token in pairs)


def _with_gaps(passages: list[Passage], end: list[str]) -> list[Passage]:
    """The passages, whose last tokens get the gaps that `end` has."""
    places = ((tokens, at) for _, tokens in reversed(passages) for at in range(len(tokens))[::-1])
    for token, (tokens, at) in zip(reversed(end), places, strict=False):
        if token == GAP:
            tokens[at] = GAP
    return passages


def _folded(words: Iterable[str]) -> list[str]:
    found = []
    for word in words:
        tokens = tokenize(word, lowercase=False)
        if len(tokens) != 1:
            raise LectError(f"{quoted(word)} is not one word. Give each word by itself.")
        found.append(fold(tokens[0]))
    return found
