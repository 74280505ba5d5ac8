"""Which words of a sorted list begin with what was typed, exactly or but for one key."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

_SHORTEST_MISTYPED = 3
_LAST_POINT = chr(0x10FFFF)
# Scripts from here on have thousands of characters, and are not mistyped key by key.
_ALPHABETS_END = "\u2e80"

Span = tuple[int, int]


class Prefixes:
    def __init__(self, words: Sequence[str], start: int = 0) -> None:
        """`words` are in order from `start` on."""
        self._words, self._start = words, start
        self._stems: dict[str, list[str]] = {}

    def span(self, prefix: str) -> Span:
        low = bisect_left(self._words, prefix, self._start)
        return low, bisect_left(self._words, prefix + _LAST_POINT, low)

    def spans(self, prefix: str, mistyped: bool) -> list[Span]:
        """If `mistyped`, the prefix has one wrong, missing, extra or swapped key."""
        if not mistyped:
            return [self.span(prefix)]
        words, found = self._words, set()
        for meant in self._corrections(prefix) if len(prefix) >= _SHORTEST_MISTYPED else ():
            at = bisect_left(words, meant, self._start)
            if at < len(words) and words[at].startswith(meant):
                found.add(self.span(meant))
        return sorted(found)

    def _corrections(self, prefix: str) -> Iterator[str]:
        for at in range(len(prefix)):
            stem, rest = prefix[:at], prefix[at + 1 :]
            yield stem + rest
            if not rest or not (longer_stems := self._longer_stems(stem)):
                return
            yield stem + rest[0] + prefix[at] + rest[1:]
            for longer in longer_stems:
                yield longer + rest
                yield longer + prefix[at:]

    def _longer_stems(self, stem: str) -> list[str]:
        """The ways in which some word goes on from `stem` for one more character."""
        if (longer := self._stems.get(stem)) is None:
            longer, (at, stop) = [], self.span(stem)
            while at < stop and (step := self._words[at][: len(stem) + 1]) < stem + _ALPHABETS_END:
                if step == stem:
                    at += 1
                    continue
                at = max(at + 1, self.span(step)[1])
                if stem or step.isalpha():
                    longer.append(step)
            if longer and len(stem) < _SHORTEST_MISTYPED:
                self._stems[stem] = longer
        return longer
