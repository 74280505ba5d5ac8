"""Scoring a model by typing a text with it."""

import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Self

import numpy as np

from lect.core.arrays import Bools, Floats
from lect.core.errors import LectError
from lect.core.messages import progress
from lect.core.results import Estimate, estimate_frame
from lect.nextword.cursor import REACH, number_tokens
from lect.nextword.ngrams.vocabulary import BREAK, UNKNOWN, fold
from lect.nextword.predictor import Context, MixturePredictor
from lect.stats.evaluation import NO_BETTER, Evaluation, metric_name
from lect.stats.intervals import Z95, wilson
from lect.stats.metrics import Scores
from lect.text.characters import CLASSES, UNSPACED, code_points
from lect.text.tokens import normalize, scan

OFFERED = 3
# As in the Johns Hopkins capstone benchmark, whatever the model's own tokens are.
_WORD = r"[\w'@#]+"
_RATES = ("top1", "top3", "top3_cased", "score", "keystroke_savings", "baseline_top3")


@dataclass(frozen=True)
class TypingScores:
    words: int
    top1: Estimate
    top3: Estimate
    score: Estimate
    baseline_top3: Estimate
    top3_cased: Estimate | None = None
    gain: Estimate | None = None
    """In top-3 over the baseline, on the same words."""
    keystroke_savings: Estimate | None = None
    median_microseconds: float | None = None
    p99_microseconds: float | None = None
    letter_microseconds: float | None = None
    perplexity: float | None = None
    unknown_share: float | None = None
    model_mb: float | None = None
    peak_memory_mb: float | None = None

    @property
    def rates(self) -> dict[str, Estimate]:
        return {name: rate for name in _RATES if (rate := getattr(self, name)) is not None}

    @property
    def held_out(self) -> dict[str, Any]:
        """What a model keeps of its score in training."""
        rates = {**self.rates, "gain": self.gain}
        return {"words": self.words, **{name: vars(rate) for name, rate in rates.items()}}

    @classmethod
    def restore(cls, held_out: dict[str, Any]) -> Self:
        rates: Any = {n: Estimate.restore(rate) for n, rate in held_out.items() if n != "words"}
        return cls(held_out["words"], **rates)

    @property
    def warnings(self) -> list[str]:
        if self.gain is None or self.gain.low > 0:
            return []
        return [f"{NO_BETTER} Always offering the three commonest words serves as well."]

    def evaluation(self) -> Evaluation:
        lines = [f"Of {self.words:,} words, {self.top3:.1%} were among the three suggested."]
        if self.perplexity is not None:
            lines.append(
                f"Perplexity is {self.perplexity:,.1f}, leaving out the {self.unknown_share:.1%} "
                "of tokens that the model doesn't know."
            )
        if self.median_microseconds is not None:
            lines.append(
                f"The next word takes {self.median_microseconds:,.0f} µs at the median, and "
                f"{self.p99_microseconds:,.0f} µs at the 99th percentile."
            )
        if self.letter_microseconds is not None:
            lines.append(f"A key inside a word takes {self.letter_microseconds:,.0f} µs.")
        if self.model_mb is not None and self.peak_memory_mb is not None:
            lines.append(
                f"The model takes {self.model_mb:,.1f} MB, and the process at most "
                f"{self.peak_memory_mb:,.0f} MB."
            )
        facts = {name: value for name, value in vars(self).items() if name not in (*_RATES, "gain")}
        frame = estimate_frame({metric_name(name): rate for name, rate in self.rates.items()})
        baseline = {"top3": self.baseline_top3.value}
        scores = Scores(self.rates)
        return Evaluation(lines, scores, baseline, facts, self.warnings, {"": frame}, frame, self)


def _ratio(gained: Floats, possible: Floats) -> tuple[float, float]:
    """A ratio of sums over lines, and its variance, widened by Student's t for few lines."""
    from scipy.special import stdtrit

    total = possible.sum()
    ratio, lines = gained.sum() / total, max(total**2 / (possible @ possible), 2)
    widening = (stdtrit(lines - 1, 0.975) / Z95) ** 2 * lines / (lines - 1)
    return float(ratio), float(widening * ((gained - ratio * possible) ** 2).sum() / total**2)


def _rate(gained: Floats, possible: Floats) -> Estimate:
    """Wilson's interval at the effective sample size, since the words of one line are alike."""
    (share, variance), total = _ratio(gained, possible), possible.sum()
    effective = min(total, share * (1 - share) / variance) if variance > 0 else total
    return wilson(share * effective, effective)


def _gain(won: Floats, lost: Floats, words: Floats) -> Estimate:
    """A paired difference of shares. Its variance is at least that of independent words."""
    gain, variance = _ratio(won - lost, words)
    margin = Z95 * max(variance, (won + lost).sum() / words.sum() ** 2) ** 0.5
    return Estimate(gain, gain - margin, gain + margin)


def word_spans(line: str) -> Iterator[tuple[int, int]]:
    """Where a normalized line's words are. In scripts without spaces, each character is one."""
    import regex

    for match in regex.finditer(_WORD, line):
        if not match[0].isascii() and (CLASSES[code_points(match[0])] == UNSPACED).any():
            tokens, start = scan([match[0]]), match.start()
            yield from zip(
                (start + tokens.starts).tolist(), (start + tokens.ends).tolist(), strict=True
            )
        else:
            yield match.span()


def type_lines(
    lines: Sequence[str],
    suggest: Callable[[str], list[str]],
    commonest: Sequence[str],
    learn: Callable[[str, bool], object] | None = None,
    keystrokes: bool = True,
) -> TypingScores:
    """Score each word that has something after it on its line, then let `learn` have it."""
    next_times, letter_times, rows = array("d"), array("d"), []

    def offer(line: str, end: int, times: "array[float]") -> list[str]:
        before, start = line[max(0, end - REACH) : end], perf_counter()
        offered = suggest(before)
        times.append(perf_counter() - start)
        return offered

    with progress("Typing the text", len(lines)) as advance:
        for line in map(normalize, lines):
            ranks, counts, learned = [0] * (OFFERED + 1), [(0,) * 6], 0
            for start, end in word_spans(line):
                word = fold(line[start:end])
                if end == len(line):
                    break
                if learn and (space := line.rfind(" ", learned, start)) > learned:
                    learn(line[learned:space], not learned)
                    learned = space
                first, typed = offer(line, start, next_times), 0
                offered = [*map(fold, first)]
                found, usual = word in offered, word in commonest
                ranks[offered.index(word) if found else OFFERED] += 1
                while keystrokes and word not in offered and (typed := typed + 1) < len(word):
                    offered = [*map(fold, offer(line, start + typed, letter_times))]
                cased, keys = line[start:end] in first, len(word) + 1
                counts.append((cased, usual, found > usual, found < usual, keys, len(word) - typed))
            if learn:
                learn(line[learned:], not learned)
            rows.append((*ranks, *map(sum, zip(*counts, strict=True))))
            advance()
    if not next_times:
        raise LectError("The text has no word with something after it. Give it whole sentences.")
    top, second, third, missed, right_case, usuals, won, lost, all_keys, saved = np.array(
        rows, float
    ).T
    words = top + second + third + missed
    median, slow = (1e6 * np.quantile(next_times, [0.5, 0.99])).tolist()
    return TypingScores(
        words=int(words.sum()),
        top1=_rate(top, words),
        top3=_rate(words - missed, words),
        top3_cased=_rate(right_case, words),
        score=_rate((3 * top + 2 * second + third) / 3, words),
        baseline_top3=_rate(usuals, words),
        gain=_gain(won, lost, words),
        keystroke_savings=_rate(saved, all_keys) if keystrokes else None,
        median_microseconds=median,
        p99_microseconds=slow,
        letter_microseconds=1e6 * float(np.median(letter_times)) if letter_times else None,
    )


def commonest_words(predictor: MixturePredictor) -> list[str]:
    order = np.argsort(-predictor.frequencies * predictor.tables.offered, kind="stable")
    return [predictor.vocabulary.folded[number] for number in order[:OFFERED].tolist()]


def situations(
    predictor: MixturePredictor, lines: Iterable[str], wanted: Bools | None = None
) -> Iterator[tuple[Context, int]]:
    """Each token of some lines (or each wanted one) and each line's end, after its history."""
    for line in lines:
        tokens = scan([line])
        count, vocabulary = len(tokens.kinds), predictor.vocabulary
        ids, _ = number_tokens(tokens, count, vocabulary, predictor.punctuation)
        for at, word in enumerate([*ids[1:].tolist(), BREAK], 1):
            if wanted is None or wanted[word]:
                yield predictor.situate(ids[:at]), word


def perplexity(predictor: MixturePredictor, lines: Sequence[str]) -> tuple[float, float]:
    """Perplexity over known tokens and line ends, and the share of tokens that are unknown."""
    known, unknown = array("d"), 0
    with progress("Measuring perplexity"):
        for situation, word in situations(predictor, lines):
            if word == UNKNOWN:
                unknown += 1
            else:
                known.append(predictor.probability(situation, word))
    return float(np.exp(-np.log(known).mean())), unknown / (unknown + len(known))


def peak_memory_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
