"""Counting, pruning and smoothing, against plain dictionaries."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import lect
from lect import NextWordModel, tokenize
from lect.nextword import search
from lect.nextword.ngrams.counting import ALL, TRAINING, count_ngrams, level_of
from lect.nextword.ngrams.partitions import Partitions, partition
from lect.nextword.ngrams.smoothing import NgramSmoother, discounts


def tokens_of(line, model):
    known = model.predictor_.vocabulary.number
    return ["<s>", *(word if known(word) > 0 else "<unk>" for word in tokenize(line)), "</s>"]


def count(lines, model):
    counts = Counter()
    for line in lines:
        tokens = tokens_of(line, model)
        for end in range(2, len(tokens) + 1):
            counts.update(tuple(tokens[end - n : end]) for n in range(1, min(model.order, end) + 1))
    return counts


def kneser_ney(counts, order, least):
    adjusted = Counter(gram[1:] for gram in counts if len(gram) > 1)
    adjusted.update({g: c for g, c in counts.items() if len(g) == order or g[0] == "<s>"})
    seen = Counter((len(gram), c) for gram, c in adjusted.items())

    def discount(n, c):
        c, y = min(c, 3), seen[n, 1] / (seen[n, 1] + 2 * seen[n, 2])
        return c - (c + 1) * y * seen[n, c + 1] / seen[n, c]

    after = defaultdict(dict)
    for gram, c in adjusted.items():
        after[gram[:-1]][gram[-1]] = c
    own = {}
    for context, words in after.items():
        n, total = len(context) + 1, sum(words.values())
        kept = [word for word in words if counts[*context, word] >= least[n - 1]]
        own[context] = {word: (words[word] - discount(n, words[word])) / total for word in kept}

    def probability(context, word):
        lower = probability(context[1:], word) if context else 1 / len({*after[()], "<unk>"})
        shares = own.get(context, {})
        return shares.get(word, 0) + (1 - sum(shares.values())) * lower

    return probability


def stupid_backoff(counts):
    totals = Counter()
    for gram, c in counts.items():
        totals[gram[:-1]] += c

    def score(context, word):
        if counts[*context, word]:
            return counts[*context, word] / totals[context]
        # The factor for an unseen context is the same for every word, and is left out.
        return (0.4 if totals[context] or len(context) == 1 else 1) * score(context[1:], word)

    return score


def assert_scores(model, oracle, counts, lines):
    predictor, checked = model.predictor_, 0
    tables, number = predictor.tables, predictor.vocabulary.number
    for line in lines:
        tokens = tokens_of(line, model)
        ids = np.array([1, *(max(0, number(token)) for token in tokens[1:-1]), 1], np.int32)
        for at in range(1, len(tokens)):
            if counts[tokens[at],]:
                runs = predictor.situate(ids[:at]).runs
                found = search.ngram_score(tables.words, tables.values, runs, int(ids[at]))
                context = tuple(tokens[max(0, at - model.order + 1) : at])
                assert found == pytest.approx(oracle(context, tokens[at]), rel=0.004)
                checked += 1
    assert checked > 300


@pytest.fixture(scope="module")
def plain(lines):
    """Lines with no token that the model would leave out."""
    return [line for line in lines if not any(map(str.isdigit, line))][:250]


@pytest.mark.parametrize(
    "settings",
    [{"order": 2}, {"order": 3, "memory": 1}, {"order": 5, "max_size": 0.7}, {"order": 4}],
)
def test_kneser_ney_equals_the_textbook_formula(plain, unseen, settings):
    model = NextWordModel(mix=False, **settings).fit(plain)
    if "max_size" in settings:
        assert max(model.describe().least_counts) == 2
    counts = count(plain, model)
    oracle = kneser_ney(counts, model.order, [1, *model.describe().least_counts])
    assert_scores(model, oracle, counts, plain[:5] + unseen[:8])


@pytest.mark.parametrize("order", [2, 4, 6])
def test_stupid_backoff_equals_the_published_formula(plain, unseen, order):
    model = NextWordModel("stupid-backoff", order).fit(plain)
    counts = count(plain, model)
    assert_scores(model, stupid_backoff(counts), counts, plain[:5] + unseen[:8])


def test_stored_counts_are_exact_even_when_large(plain):
    model = NextWordModel(order=3, mix=False).fit(plain * 3)
    predictor = model.predictor_
    index, words, found = predictor.index, predictor.vocabulary.folded, {}
    for order in (2, 3):
        entries = np.arange(*index.bounds[order - 1 : order + 1])
        for gram, c in zip(index.grams(entries, order), index.counts(entries), strict=True):
            last = "</s>" if gram[-1] == 1 else words[gram[-1]]
            found[*(words[word] for word in gram[:-1]), last] = c
    assert found == {gram: c for gram, c in count(plain * 3, model).items() if len(gram) > 1}
    assert max(found.values()) > 255


def test_discounts_follow_chen_and_goodman_and_fall_back():
    assert discounts(np.array([0, 100, 50, 30, 20])) == pytest.approx([0, 0.5, 1.1, 5 / 3])
    assert discounts(np.array([0, 9, 2, 0, 0])).tolist() == [0, 0.5, 1, 1.5]
    assert discounts(np.array([0, 9, 1, 50, 1])).tolist() == [0, 0.5, 1, 1.5]


def test_min_count_drops_rare_words_and_ngrams(plain):
    model = NextWordModel(min_count=3, mix=False).fit(plain)
    index = model.predictor_.index
    assert index.counts(np.arange(len(index.words))).min() == 3


@pytest.mark.parametrize("megabytes", [0.1, 0.3, 1.5])
def test_a_file_stays_within_the_wanted_size(lines, tmp_path, megabytes):
    NextWordModel(max_size=megabytes).fit(lines).save(tmp_path / "m.lect")
    assert 0.35 < (tmp_path / "m.lect").stat().st_size / (megabytes * 1e6) <= 1


def test_a_sample_takes_about_its_share_and_follows_the_seed(lines):
    sizes = [
        NextWordModel(sample=0.3, mix=False, seed=seed).fit(lines).describe().lines
        for seed in (0, 1)
    ]
    assert sizes[0] != sizes[1]
    assert sizes == pytest.approx([0.3 * len(lines)] * 2, rel=0.25)


def test_order_of_lines_threads_shards_and_memory_change_no_byte(lines, tmp_path, monkeypatch):
    lines = lines[:300] + lines[:40]
    NextWordModel(max_size=0.5).fit(lines).save(tmp_path / "plain")
    monkeypatch.setattr("lect.nextword.ngrams.sources._BATCH_CHARS", 9000)
    with lect.using(jobs=1):
        NextWordModel(max_size=0.5, memory=1).fit(reversed(lines)).save(tmp_path / "small")
    with ThreadPoolExecutor(3) as pool, lect.using(executor=pool):
        NextWordModel(max_size=0.5, memory=1).fit(lines).save(tmp_path / "executor")
    assert len({file.read_bytes() for file in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize(("order", "least", "memory"), [(2, 1, 1e9), (4, 1, 4e5), (4, 2, 1e9)])
def test_held_out_lines_leave_no_trace_in_the_training_counts(tmp_path, order, least, memory):
    def index(stream, column):
        layout = Partitions.plan(np.bincount(np.maximum(stream, ~stream), None, 60), order, memory)
        partitions = partition([stream], layout, tmp_path)
        tally = count_ngrams(partitions, 60, order, True, int(level_of(least, 6)), 1e9)
        return NgramSmoother(tally, True).index(column).arrays()

    random = np.random.default_rng(0)
    lines = [np.r_[random.zipf(1.5, n) % 58 + 2, 1] for n in random.integers(1, 12, 900)]
    marked = np.concatenate([line if at % 4 else ~line for at, line in enumerate(lines)])
    marked = marked.astype(np.int32)
    for column, stream in ((TRAINING, marked[marked >= 0]), (ALL, np.maximum(marked, ~marked))):
        np.testing.assert_equal(index(marked, column), index(stream, ALL))


def test_no_partition_outgrows_the_budget_however_common_a_word(tmp_path):
    stream = np.random.default_rng(0).integers(3, 2000, 200_000, np.int32)
    stream[::2] = 2
    with lect.using(jobs=1):
        layout = Partitions.plan(np.bincount(stream), 3, memory=1e6)
        sizes = [len(rows) for _, rows in partition([stream], layout, tmp_path)]
    assert sum(sizes) == len(stream)
    assert max(sizes) < 2 * layout.shard_tokens < 20_000


def test_an_executors_workers_read_their_own_files(lines, tmp_path):
    class Watching(ThreadPoolExecutor):
        def submit(self, *arguments):
            sent.append(arguments[-1])
            return super().submit(*arguments)

    sent, files = [], [tmp_path / "folder" / "a.txt", tmp_path / "b.csv"]
    files[0].parent.mkdir()
    files[0].write_text("\n".join(lines[:40]), "utf-8")
    pl.DataFrame({"said": lines[40:80]}).write_csv(files[1])
    NextWordModel().fit(lines[:80]).save(tmp_path / "local.lect")
    with Watching(2) as pool, lect.using(executor=pool):
        NextWordModel().fit([files[0].parent, files[1]], text="said").save(tmp_path / "shared.lect")
    assert (tmp_path / "local.lect").read_bytes() == (tmp_path / "shared.lect").read_bytes()
    assert [item.texts for item in sent[:2]] == files
