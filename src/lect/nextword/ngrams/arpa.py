"""The n-gram index as an ARPA file, and back."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lect.core.arrays import Bools, Ints32
from lect.core.errors import LectError, quoted
from lect.core.messages import note
from lect.io.paths import PathLike
from lect.io.storage.arpa import BATCH, Section, read_arpa, write_arpa
from lect.nextword.ngrams.index import MAX_ORDER, STEPS, NgramIndex, Trie, encode
from lect.nextword.ngrams.vocabulary import BREAK, UNKNOWN, WordList, fold
from lect.runtime.parallel import spans
from lect.text.tokens import normalize

_NEVER = -99.0
_SPECIAL = {"<unk>": UNKNOWN, "<s>": BREAK, "</s>": BREAK}


def export_arpa(vocabulary: WordList, index: NgramIndex, path: PathLike) -> None:
    """Write the n-grams in lower case, as `lect.tokenize` gives their words."""
    sizes = np.diff(index.bounds).tolist()
    words = [*map(str.lower, vocabulary.words), "</s>"]
    write_arpa(path, words, [len(words), *sizes[1:]], _sections(index, len(vocabulary)))


def _sections(index: NgramIndex, line_end: int) -> Iterator[Section]:
    for order, (start, stop) in enumerate(zip(index.bounds, index.bounds[1:], strict=False), 1):
        for low, high in spans(stop - start, BATCH) or [(0, 0)]:
            entries = np.arange(start + low, start + high)
            grams, values = index.grams(entries, order), index.values[entries] / STEPS
            backoffs = index.backoffs[entries] / STEPS if order < index.order else None
            ends = grams[:, -1] == BREAK
            if order > 1:
                grams[ends, -1] = line_end
                if backoffs is not None:
                    backoffs[ends] = 0
            elif ends.any():
                # One entry has both the backoff of a line's start and the probability of its end.
                yield Section(np.array([[line_end]], np.int32), values[ends], np.zeros(1))
                values[ends] = _NEVER
            yield Section(grams, values, backoffs)


def import_arpa(path: PathLike, encoding: str | None) -> tuple[WordList, NgramIndex]:
    words, sections = read_arpa(path, MAX_ORDER, encoding)
    _, probabilities, weights = sections[0]
    assert weights is not None
    vocabulary, ids, preferred = _merge_cases(words, probabilities)
    if not vocabulary.is_word.any():
        raise LectError(f"{path} has no words to suggest. Export the ARPA file again.")
    folded = np.array([fold(word) for word in words], object)
    starts, ends = folded == "<s>", folded == "</s>"
    size = len(vocabulary)
    totals = np.bincount(ids[~starts], 10.0 ** probabilities[~starts].astype(np.float64), size)
    first_backoffs, contexts = np.zeros(size), (preferred | starts) & ~ends
    first_backoffs[ids[contexts]] = weights[contexts]
    trie, values = Trie(size), [encode(np.log10(np.maximum(totals, 1e-99)))]
    backoffs = [encode(first_backoffs)]
    empty = Section(np.empty((0, 2), np.int32), np.empty(0), np.empty(0))
    for grams, probabilities, weights in sections[1:] or [empty]:
        assert weights is not None
        # No history has a line's boundary inside it. Of spellings that merge, the usual come first.
        rows = np.flatnonzero(~starts[grams[:, 1:]].any(axis=1) & ~ends[grams[:, :-1]].any(axis=1))
        if len(words) > size + 1:
            rows = rows[np.argsort(-preferred[grams[rows]].sum(axis=1), kind="stable")]
        parents = trie.contexts(ids[grams[rows]])
        for row in rows[parents < 0][:1]:
            gram = " ".join(words[word] for word in grams[row])
            raise LectError(
                f"{path} has the n-gram {quoted(gram)} but not its context. Export it again."
            )
        rows = rows[trie.add(parents, ids[grams[rows, -1]])]
        values.append(encode(probabilities[rows]))
        backoffs.append(encode(weights[rows]))
    counts = [np.zeros(len(codes), np.int64) for codes in values]
    return vocabulary, trie.pack(values, backoffs, counts)


def _merge_cases(
    words: list[str], probabilities: NDArray[np.floating]
) -> tuple[WordList, Ints32, Bools]:
    """A vocabulary without case, each word's number in it, and which words it spells."""
    keys = [fold(normalize(word)) or word for word in words]
    likeliest = {keys[at]: at for at in np.argsort(probabilities, kind="stable").tolist()}
    if len(likeliest) < len(words):
        note(
            f"{len(words) - len(likeliest):,} words differ from others only in case. Where their "
            "n-grams meet, those with the usual spellings are kept."
        )
    ordinary = {key: at for key, at in likeliest.items() if key not in _SPECIAL}
    spellings = [normalize(words[at]) or words[at] for at in ordinary.values()]
    if "".join(spellings).isupper():
        spellings = [spelling.lower() for spelling in spellings]
    vocabulary, numbers = WordList.of(spellings)
    by_key = {**dict(zip(ordinary, numbers.tolist(), strict=True)), **_SPECIAL}
    preferred = np.zeros(len(words), np.bool_)
    preferred[list(likeliest.values())] = True
    return vocabulary, np.array([by_key[key] for key in keys], np.int32), preferred
