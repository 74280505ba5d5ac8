"""Classifiers and shares, on samples from real corpora and from simulated ones."""

from functools import cache

import numpy as np
import polars as pl

import lect
from benchmarks.validity import CI95, NOISE, SIGNAL, design, holds

WORDS = np.array([f"{a}{b}{c}" for a in "bdfgklmnprstvz" for b in "aeiou" for c in "dklmnrs"])
ZIPF = 1 / np.arange(1, len(WORDS) + 1) / (1 / np.arange(1, len(WORDS) + 1)).sum()
SCORES = {"accuracy": CI95, "macro-F1": CI95, "each label's precision, recall and F1": CI95}
TEST_ROWS = 3000


def written(random, leanings, strength, length=12):
    """A text for each leaning, with Zipf's word frequencies tilted by it."""
    tilts = np.random.default_rng(1).normal(size=len(WORDS))
    odds = (ZIPF * np.exp(strength * np.multiply.outer(leanings, tilts))).cumsum(axis=1)
    draws = random.random((len(odds), length)) * odds[:, -1:]
    return [" ".join(WORDS[row.searchsorted(at)]) for row, at in zip(odds, draws, strict=True)]


@cache
def corpus(data, name):
    return lect.read_table(next(data.glob(f"{name}.csv*"))).frame.unique(
        "text", maintain_order=True
    )


def scored(model, new):
    claimed, true = model.evaluation_.scores, model.test(new).scores
    each = [
        holds(ours, theirs.value)
        for name in claimed.by_class
        for ours, theirs in zip(claimed.by_class[name], true.by_class[name], strict=False)
    ]
    overall = (holds(claimed.overall[n], true.overall[n].value) for n in ("accuracy", "macro_f1"))
    figures = dict(zip(SCORES, (*overall, np.mean(each)), strict=True))
    return figures | {"called noise": model.evaluation_.is_noise}


def real(name, rows, title):
    @design("classify train", f"{rows:,} {title}", SCORES, needs_data=True)
    def run(random, data):
        shuffled = corpus(data, name).sample(
            rows + TEST_ROWS, seed=random.integers(2**31), shuffle=True
        )
        return scored(lect.TextClassifier().fit_table(shuffled[:rows]), shuffled[rows:])


real("fewshot/tweet_incivility", 150, "tweets, civil or not")
real("fewshot/emotion", 300, "tweets, four emotions")
real("fewshot/trump_vs_others", 1000, "tweets, by author")


def labelled(random, rows, strength, share=0.5, per_person=1):
    people = np.arange(rows) // per_person
    labels = (random.random(people[-1] + 1) < share)[people]
    habits = random.normal(size=people[-1] + 1)[people] * (per_person > 1) / 2
    texts = written(random, labels - 0.5 + habits, strength)
    return pl.DataFrame({"speaker": people, "text": texts, "label": labels})


@design("classify train", "200 simulated texts", SCORES | {"called noise": SIGNAL}, short_runs=20)
def modest(random):
    model = lect.TextClassifier().fit_table(labelled(random, 200, 0.7))
    return scored(model, labelled(random, TEST_ROWS, 0.7))


@design("classify train", "300 simulated texts, a label of 7%", SCORES)
def rare(random):
    model = lect.TextClassifier().fit_table(labelled(random, 300, 1, 0.07))
    return scored(model, labelled(random, TEST_ROWS, 1, 0.07))


@design("classify train", "30 simulated speakers, 10 texts each", SCORES, short_runs=20)
def speakers(random):
    model = lect.TextClassifier().fit_table(labelled(random, 300, 0.7, per_person=10))
    return scored(model, labelled(random, 2 * TEST_ROWS, 0.7, per_person=2))


@design("classify train", "Random labels", {"accuracy": CI95, "called noise": NOISE}, short_runs=20)
def noise(random):
    found = lect.TextClassifier().fit_table(labelled(random, 150, 0)).evaluation_
    return {
        "accuracy": holds(found.scores.overall["accuracy"], 0.5),
        "called noise": found.is_noise,
    }


@cache
def fixed_model():
    random = np.random.default_rng(0)
    model = lect.TextClassifier().fit_table(labelled(random, 600, 0.9, 0.2))
    return model, model.test(labelled(random, 50_000, 0.9, 0.2)).scores


@design(
    "classify test", "100 simulated texts, a label of 20%", {"accuracy": CI95, "macro-F1": CI95}, 50
)
def tested(random):
    model, true = fixed_model()
    found = model.test(labelled(random, 100, 0.9, 0.2)).scores.overall
    covered = (holds(found[name], true.overall[name].value) for name in ("accuracy", "macro_f1"))
    return dict(zip(("accuracy", "macro-F1"), covered, strict=True))


def quantities(random, rows, strength):
    leanings = random.normal(size=rows)
    texts = written(random, leanings, strength, 25)
    return pl.DataFrame({"text": texts, "label": leanings + random.normal(0, 0.5, rows)})


@design(
    "classify train --numeric",
    "200 simulated texts",
    {"RMSE": CI95, "correlation": CI95, "called noise": SIGNAL},
)
def numeric(random):
    model = lect.TextRegressor("ridge").fit_table(quantities(random, 200, 0.4))
    found, true = model.evaluation_, model.test(quantities(random, TEST_ROWS, 0.4)).scores.overall
    covered = (holds(found.scores.overall[n], true[n].value) for n in ("rmse", "correlation"))
    return dict(
        zip(("RMSE", "correlation", "called noise"), (*covered, found.is_noise), strict=True)
    )


@design("classify train --numeric", "Random numbers", {"called noise": NOISE})
def numeric_noise(random):
    model = lect.TextRegressor("ridge").fit_table(quantities(random, 100, 0))
    return {"called noise": model.evaluation_.is_noise}


SHARES = {"share": CI95, "labelled rows alone": CI95}


def shares(rows, known, truth, **settings):
    found = lect.estimate_shares(rows.with_columns(label=known), method="bayes", **settings)
    row = found.overall.filter(label="true").row(0, named=True)
    ends = {"share": "", "labelled rows alone": "labelled_", "in the population": "population_"}
    return {
        figure: found.difference is None
        and row[f"{end}low"] <= truth[end == "population_"] <= row[f"{end}high"]
        for figure, end in ends.items()
        if f"{end}low" in row
    }


def only(drawn, labels):
    return pl.when(pl.Series(drawn)).then(pl.Series(labels))


@design("classify shares", "300 of 2,000 simulated texts, a label of 5%", SHARES, short_runs=10)
def rare_share(random):
    rows = labelled(random, 2000, 1, 0.05).drop("speaker")
    return shares(rows, only(random.permutation(2000) < 300, rows["label"]), [rows["label"].mean()])


@design("classify shares", "Two coders, each 88% right", SHARES, short_runs=10)
def two_coders(random):
    rows = labelled(random, 2000, 1, 0.2).drop("speaker")
    # Each coder's mistakes leave the share as it is.
    first, second = (
        np.where(random.random(2000) < 0.37, random.random(2000) < 0.2, rows["label"]) for _ in "ab"
    )
    drawn = random.permutation(2000) < 300
    codes = rows.select("text", ann=first, bo=second).with_row_index("item").filter(drawn)
    merged = lect.merge_codes(codes).items.drop("item")
    return shares(rows, None, [(first.mean() + second.mean()) / 2], labels=merged)


@design("classify shares", "30 of 200 documents labelled whole", SHARES, short_runs=10)
def documents(random):
    document = np.arange(2000) // 10
    labels = random.random(2000) < random.beta(1, 2.5, 200)[document]
    rows = pl.DataFrame({"document": document, "text": written(random, labels - 0.5, 0.7)})
    return shares(rows, only(random.permutation(200)[document] < 30, labels), [labels.mean()])


@design("classify shares", "Survey weights", SHARES | {"in the population": CI95}, short_runs=10)
def survey(random):
    weights = np.where(random.random(1500) < 0.25, 2.5, 0.5)
    labels = random.random(1500) < np.where(weights > 1, 0.4, 0.15)
    rows = pl.DataFrame({"text": written(random, labels - 0.5, 1), "weight": weights})
    truth = [np.average(labels, weights=weights), 0.625 * 0.4 + 0.375 * 0.15]
    return shares(rows, only(random.permutation(1500) < 300, labels), truth, survey_weight="weight")


def tagged(random, rows, strength):
    """Three labels, each of which brings words of its own."""
    labels = random.random((rows, 3)) < [0.4, 0.25, 0.1]
    parts = [written(random, column - 0.5, strength, 8) for column in labels.T]
    texts = [
        " ".join(word + end for end, part in zip("aeo", own, strict=True) for word in part.split())
        for own in zip(*parts, strict=True)
    ]
    sets = ["|".join(np.array(["war", "tax", "law"])[row]) or "none" for row in labels]
    return pl.DataFrame({"text": texts, "label": sets})


@design(
    "classify train --multilabel",
    "300 simulated texts",
    {"macro-F1": CI95, "micro-F1": CI95, "called noise": SIGNAL},
)
def several(random):
    model = lect.MultilabelClassifier().fit_table(tagged(random, 300, 1))
    found, true = model.evaluation_, model.test(tagged(random, TEST_ROWS, 1)).scores.overall
    names = {"macro-F1": "macro_f1", "micro-F1": "micro_f1"}
    covered = {name: holds(found.scores.overall[n], true[n].value) for name, n in names.items()}
    return covered | {"called noise": found.is_noise}


@design("classify train --multilabel", "Random labels", {"called noise": NOISE})
def several_noise(random):
    model = lect.MultilabelClassifier().fit_table(tagged(random, 150, 0))
    return {"called noise": model.evaluation_.is_noise}


@design("corpus words", "Real reviews, dealt at random", {"called noise": NOISE}, needs_data=True)
def dealt(random, data):
    rows = corpus(data, "text/movie_reviews").sample(100, seed=random.integers(2**31))
    found = lect.count_words(rows.with_columns(side=random.random(100) < 0.4), by="side")
    return {"called noise": found.is_noise}


@design("corpus words", "200 simulated texts", {"called noise": SIGNAL}, short_runs=10)
def key_words(random):
    return {"called noise": lect.count_words(labelled(random, 200, 0.7), by="label").is_noise}
