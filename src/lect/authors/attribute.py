"""From a table of texts, some with authors, to a verdict on each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lect.authors.delta import MEASURES, RULES, Styles
from lect.authors.fit import FitTest
from lect.authors.result import Attribution
from lect.authors.sources import work_codes
from lect.core.arrays import Bools, Floats, Ints
from lect.core.errors import LectError, check_choice, counted, listed, unknown
from lect.core.hashing import text_keys
from lect.core.messages import collect_notes, note, progress, working
from lect.core.results import follows_input
from lect.io import ReadOptions, as_table
from lect.io.columns.cells import categories, codes_among
from lect.io.columns.missing import MISSING_SPELLINGS
from lect.io.roles import named_group, row_titles
from lect.runtime.parallel import imap_threads, spans
from lect.text.ngrams import count_and_learn
from lect.text.units import FeatureOptions

SIZES = (50, 100, 200, 500, 1000)
MAX_TEXTS = 20_000
MAX_WORDS = 10_000
NONE_BELOW = 0.02
_SHORT_TEXT = 500
_FEWEST_WORDS = 100
_NO_NAMES = MISSING_SPELLINGS | {"unknown", "disputed", "anonymous", "anon", "none"}


@working("Counting words")
@follows_input
def attribute_authors(
    data: Any,
    text: str = "text",
    label: str = "author",
    *,
    candidates: Sequence[str] | None = None,
    name: str | None = None,
    group: str | None = None,
    measure: str = "cosine",
    rule: str = "centroid",
    sizes: Sequence[int] = SIZES,
    none_below: float = NONE_BELOW,
    options: ReadOptions | None = None,
) -> Attribution:
    """Attribute the texts with a blank label to the authors of the others, or to none of them.

    Args:
        data: A file's path, a folder with a subfolder per author, or a data frame.
        text: The column of texts.
        label: The column of authors, blank where unknown.
        candidates: Consider only these authors, and treat all other texts as unknown.
        name: The column that names the texts. By default, the first whose cells all differ.
        group: A column, such as the book, whose texts are left out together. By default it is a
            repeating `book`, `work`, `title` or `source`, or names such as Emma_2; 'none' is none.
        measure: 'cosine' or 'burrows': the Delta that gives the verdict.
        rule: 'centroid' or 'nearest': the distance to an author's mean or closest text.
        sizes: The numbers of frequent words to use. The verdict averages over them.
        none_below: Answer "none of these" where a text fits its nearest author worse than all
            but this share of that author's texts would. 0 always names an author.
        options: How to read a file.

    Returns:
        A verdict for each text, with the leave-one-out accuracy on the known ones.

    Example::

        print(lect.attribute_authors("federalist.csv", "text", "author"))
    """
    check_choice("measure", measure, MEASURES)
    check_choice("rule", rule, RULES)
    if not len(sizes) or not 2 <= min(sizes) <= max(sizes) <= MAX_WORDS:
        raise LectError(f"Vocabulary sizes are from 2 to {MAX_WORDS:,} words, not {list(sizes)}.")
    if not 0 <= none_below < 1:
        raise LectError(
            f"<<none_below>> is a share from 0 up to 1, such as 0.02; not {none_below}."
        )
    with collect_notes() as notes:
        table = as_table(data, [text, label, name, named_group(group)], options)
        if len(table) > MAX_TEXTS:
            raise LectError(
                f"{table.source} has {len(table):,} texts, and the limit is {MAX_TEXTS:,}. "
                "Join short texts by one author, or use `lect classify`."
            )
        texts = table.texts(text)
        label_column = table.find(label)
        names, authors = _authors(table.column(label_column), candidates)
        titles = row_titles(table, name, [text, label_column])
        works = work_codes(table, group, titles, authors)
        features = FeatureOptions((1, 1), None, numbers=False, punctuation=False)
        counts, vocabulary = count_and_learn(texts, features)
        # Distinct bags of words, in an order of their content: a copy can't vouch for its original.
        sums = np.cumsum(vocabulary.keys[counts.columns] * counts.values.astype(np.uint64))
        keys = np.diff(np.append(np.uint64(0), sums)[counts.bounds])
        keys ^= np.append(text_keys(names), np.uint64(0))[authors]
        _, firsts, copy_of = np.unique(keys, return_index=True, return_inverse=True)
        matrix = counts.to_scipy()[firsts]
        lengths = np.asarray(matrix.sum(axis=1, dtype=np.float64)).ravel()
        worded = np.flatnonzero(lengths)
        places = np.where(lengths > 0, np.cumsum(lengths > 0) - 1, -1)[copy_of]
        matrix, lengths, authors = matrix[worded], lengths[worded], authors[firsts][worded]
        works = _distinct_works(works[firsts][worded], authors)
        names, authors = _checked(names, authors, works, places)
        too_short = _too_short(lengths, authors)

        usage = matrix.T @ ((authors >= 0) / lengths)
        columns = np.argsort(-usage, kind="stable")[: min(max(sizes), np.count_nonzero(usage))]
        if len(columns) < 2:
            raise LectError("The known texts use only one word. Check the <<text>> column.")
        styles = Styles(matrix[:, columns].toarray() / lengths[:, None], authors, works)
        used = np.unique(np.minimum(sizes, len(columns))).astype(np.int64)
        choices, distances = _compare(styles, used, MEASURES.index(measure), RULES.index(rule))
        # Known texts that look like someone else's would make every stranger look at home.
        test = FitTest(styles, lengths, np.flatnonzero(distances.argmin(axis=1) == authors))
        if test.freedom < 5 and none_below:
            note(
                "With so few known works, 'none of these' is seldom or never the answer. "
                "Add more works."
            )
    return Attribution(
        table=table,
        titles=titles,
        places=places,
        authors=names,
        words=vocabulary.names(columns),
        lengths=lengths,
        too_short=too_short,
        styles=styles,
        sizes=used,
        method=(measure, rule),
        choices=choices,
        distances=distances,
        test=test,
        none_below=none_below,
        notes=notes,
    )


def _authors(column: Any, candidates: Sequence[str] | None) -> tuple[list[str], Ints]:
    coded = categories(column, "author")
    codes = coded.codes.astype(np.int64)
    if candidates is not None:
        wanted = codes_among(candidates, coded.names)
        if (wanted < 0).any():
            raise unknown("author", candidates[int(wanted.argmin())], coded.names)
        return coded.names, np.where(np.isin(codes, wanted), codes, -1)
    if odd := [name for name in coded.names if name.lower() in _NO_NAMES]:
        note(
            f"{listed(odd)} counts as an author. To attribute those texts, blank their label or "
            "name the real authors with <<candidates>>."
        )
    return coded.names, codes


def _distinct_works(works: Ints, authors: Ints) -> Ints:
    """Works numbered by their first text. A text with no work or no author is one by itself."""
    alone = -1 - np.arange(len(works))
    keys = np.where((works < 0) | (authors < 0), alone, works * (authors.max() + 1) + authors)
    _, firsts, work = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[work]


def _checked(names: list[str], authors: Ints, works: Ints, places: Ints) -> tuple[list[str], Ints]:
    """The authors that have texts, renumbered; and a word on what limits the verdicts."""
    of_works = authors[np.unique(works, return_index=True)[1]]
    texts_by = np.bincount(of_works[of_works >= 0], minlength=len(names))
    if (texts_by > 1).sum() < 2:
        found = [f"{name}: {count}" for name, count in zip(names, texts_by, strict=True) if count]
        raise LectError(
            "Attribution needs at least 2 authors with at least 2 known works each, but there is "
            f"{listed(found) or 'no known text'}. Add texts, or take the parts of a work as "
            "separate ones with <<group=none>>."
        )
    if empty := int((places < 0).sum()):
        note(f"{empty:,} of the texts have no words, and get no verdict.")
    if copies := int((places >= 0).sum()) - len(authors):
        note(f"{copies:,} of the texts repeat another, and count once.")
    if single := [name for name, count in zip(names, texts_by, strict=True) if count == 1]:
        note(f"With one work each, {listed(single)} can't be tested by leaving it out.")
    present = [name for name, count in zip(names, texts_by, strict=True) if count]
    return present, np.where(authors >= 0, (np.cumsum(texts_by > 0) - 1)[authors], -1)


def _too_short(lengths: Floats, authors: Ints) -> Bools:
    """The texts whose sampling noise would hide any misfit, so that they'd fit every author."""
    least = int(np.clip(np.median(lengths[authors >= 0]) / 2, _FEWEST_WORDS, _SHORT_TEXT))
    too_short = lengths < least
    for texts, words, verdict in (
        (too_short, least, "too few to judge"),
        (~too_short & (lengths < _SHORT_TEXT), _SHORT_TEXT, "where Delta is weak"),
    ):
        if texts.any():
            note(
                f"{counted(texts.sum(), 'text has', 'texts have')} fewer than {words} words, "
                f"{verdict}. Join short texts by one hand, or use `lect classify`."
            )
    return too_short


def _compare(styles: Styles, sizes: Ints, measure: int, rule: int) -> tuple[Ints, Floats]:
    """For each text, the nearest author under every setting, and the verdict's distances."""

    def compare(span: tuple[int, int]) -> tuple[Ints, Floats]:
        found = styles.distances(np.arange(*span), sizes)
        advance(len(found))
        return found.argmin(axis=-1), found[:, measure, rule].mean(axis=1)

    with progress("Comparing styles", len(styles.rates)) as advance:
        choices, distances = zip(*imap_threads(compare, spans(len(styles.rates), 32)), strict=True)
    return np.concatenate(choices), np.concatenate(distances)
