"""Text classifiers and regressors, label shares, and their page."""

import pickle
from functools import partial
from pathlib import Path

from harness import case, command, made, script
from peers import classify as peer
from visitors import route, sending, serving

import lect
from cases.corpora import chinese, column, paragraphs, real, tweets

SKLEARN = "scikit-learn"
SAMPLING = (
    "lect hashes every row's tidied content, so that the order of rows can't change a sample."
)
PATHS = (
    "lect follows a ridge and a lasso path 36 times each, to choose the penalty and score that "
    "choice; the peer fits one ridge six times."
)
STRINGS = "One thread at a time reads Python's strings."
TEXT = "We will cut taxes for working families, and keep our promise to those who served."


@made(".csv")
def many_classes(bench, path):
    """Simulated labels: each of the twenty is split in ten by the tweet's length."""
    import polars as pl

    part = (pl.col("text").str.len_chars() % 10).cast(str)
    rows = real(bench, "emoji_100k").head(2000 * bench.scale)
    rows.with_columns(label=pl.col("label") + "_" + part).write_csv(path)


@made(".csv")
def long_documents(bench, path):
    """Posts of one newsgroup, joined into texts of some 30,000 characters."""
    import polars as pl

    rows = real(bench, "newsgroups20").with_columns(part=pl.int_range(pl.len()).over("label") % 50)
    rows = rows.filter(pl.col("part") < 5 * bench.scale)
    joined = rows.group_by("label", "part", maintain_order=True).agg(pl.col("text").str.join(" "))
    joined.drop("part").write_csv(path)


@made(".csv")
def scored_sentences(bench, path):
    """Five ordered classes, as numbers."""
    import polars as pl

    rows = real(bench, "manifesto_econ").head(500 * bench.scale)
    rows.with_columns(pl.col("label").rank("dense")).write_csv(path)


@made(".csv")
def partly_labelled(bench, path):
    import polars as pl

    rows = pl.read_csv(paragraphs(bench, 5000))
    rows.with_columns(label=pl.when(pl.int_range(pl.len()) < 1000).then("label")).write_csv(path)


@made(".lect")
def model(bench, path, method="auto"):
    lect.TextClassifier(method).fit_table(paragraphs(bench, 2000)).save(path)


@made(".pickle")
def their_model(bench, path, method="svm"):
    data = peer.read(paragraphs(bench, 2000))
    fitted = peer.pipeline(data["text"], method).fit(data["text"], data["label"])
    path.write_bytes(pickle.dumps(fitted))


def training(input, data, *flags, method="svm", **options):
    def ours(bench):
        return command("classify", "train", data(bench), *flags, "-o", bench.output("m.lect"))

    case("lect classify train", input, ours, **options).peer(
        SKLEARN, lambda bench: script(peer.train, data(bench), bench.output("m.pickle"), method)
    )


def usual(bench):
    return paragraphs(bench, 2000)


def few(bench):
    return paragraphs(bench, 500)


training("2,000 paragraphs", usual)
training("3,000 tweets, 20 classes", lambda bench: tweets(bench, 3000))
training("2,000 tweets, 200 simulated classes", many_classes)
training("100 texts of 30,000 characters", long_documents)
training("1,200 Chinese reviews", lambda bench: chinese(bench, 1198))
training("500 sentences, `--numeric`", scored_sentences, "--numeric", method="numbers", limit=PATHS)
for name in ("knn", "lasso", "forest", "boosting"):
    training(f"500 paragraphs, `--method {name}`", few, "--method", name, method=name)
case(
    "lect classify compare", "500 paragraphs", lambda b: command("classify", "compare", few(b))
).peer(SKLEARN, lambda b: script(peer.compare, few(b)))
case(
    "lect classify test",
    "2,000 paragraphs",
    lambda b: command("classify", "test", model(b.at(1)), usual(b)),
).peer(SKLEARN, lambda b: script(peer.test, their_model(b.at(1)), usual(b)))


def predicting(input, rows, **options):
    def ours(b):
        return command(
            "classify", "predict", model(b.at(1)), tweets(b, rows), "-o", b.output("o.csv")
        )

    return case("lect classify predict", input, ours, **options)


predicting("10,000 tweets", 10_000).peer(
    SKLEARN,
    lambda b: script(peer.predict, their_model(b.at(1)), tweets(b, 10_000), b.output("o.csv")),
)
predicting("a million tweets", 1_000_000).floor(
    "copying with pandas", lambda b: script(peer.copy, tweets(b, 1_000_000), b.output("o.csv"))
)
case(
    "lect classify explain",
    "a model of 2,000 paragraphs",
    lambda b: command("classify", "explain", model(b), TEXT),
).peer(SKLEARN, lambda b: script(peer.explain, their_model(b), TEXT))
case(
    "lect classify sample",
    "1,000 of 100,000 tweets",
    lambda b: command(
        "classify", "sample", tweets(b, 100_000), "-n", 1000, "-o", b.output("s.csv")
    ),
    limit=SAMPLING,
).peer("pandas", lambda b: script(peer.sample, tweets(b, 100_000), 1000, b.output("s.csv")))
case(
    "lect classify shares",
    "5,000 paragraphs, 1,000 labelled",
    lambda b: command("classify", "shares", partly_labelled(b)),
).peer(SKLEARN, lambda b: script(peer.shares, partly_labelled(b)))


def labelled(path):
    return column(path), column(path, "label")


def numbered(bench):
    texts, labels = labelled(scored_sentences(bench))
    return texts, list(map(float, labels))


def calling(name, input, ours, theirs, arguments, **options):
    """A case whose two sides are functions of the same arguments."""
    return case(name, input, lambda b: partial(ours, *arguments(b)), **options).peer(
        SKLEARN, lambda b: partial(theirs, *arguments(b))
    )


calling(
    "TextClassifier.fit",
    "2,000 paragraphs",
    lambda *data: lect.TextClassifier().fit(*data),
    peer.fit,
    lambda b: labelled(usual(b)),
    limit=(
        "One thread orders the texts and counts each fold's features, and two classes leave only "
        "five uneven models to share out."
    ),
    threads=True,
)
calling(
    "TextRegressor.fit",
    "500 sentences",
    lambda *data: lect.TextRegressor().fit(*data),
    partial(peer.fit, method="numbers"),
    numbered,
    limit=PATHS,
    threads=True,
)
calling(
    "compare_classifiers",
    "500 paragraphs",
    lambda path: lect.compare_classifiers(path),
    peer.compare,
    lambda b: [few(b)],
    limit=(
        "lect scores nine methods, most with several settings, in nested folds; the peer scores "
        "seven untuned. Most of the time is `knn`'s exact search, which grows with the square of "
        "the rows."
    ),
)
calling(
    "estimate_shares",
    "5,000 paragraphs, 1,000 labelled",
    lambda path: lect.estimate_shares(path),
    peer.shares,
    lambda b: [partly_labelled(b)],
)
case(
    "draw_sample",
    "1,000 of 100,000 tweets",
    lambda b: partial(lect.draw_sample, tweets(b, 100_000), 1000),
    limit=SAMPLING,
).peer("pandas", lambda b: lambda: peer.read(tweets(b, 100_000)).sample(1000))


def using_model(name, input, ours, theirs, argument, methods=("auto", "svm"), **options):
    """A case whose sides make a function of the usual model, and call it with one argument."""
    return case(
        name,
        input,
        lambda b: partial(ours(lect.load(model(b.at(1), methods[0]))), argument(b)),
        **options,
    ).peer(
        SKLEARN, lambda b: partial(theirs(peer.load(their_model(b.at(1), methods[1]))), argument(b))
    )


def predict(fitted):
    return fitted.predict


def one_text(bench):
    return " ".join([TEXT] * bench.scale)


using_model("TextClassifier.predict", "one sentence", predict, predict, lambda b: [one_text(b)])
using_model(
    "TextClassifier.predict",
    "20,000 tweets",
    predict,
    predict,
    lambda b: column(tweets(b, 20_000)),
    limit=STRINGS,
    threads=True,
)
using_model(
    "TextClassifier.predict",
    "2,000 tweets, `knn`",
    predict,
    predict,
    lambda b: column(tweets(b, 2000)),
    ("knn", "knn"),
    threads=True,
)
using_model(
    "TextClassifier.predict",
    "10,000 tweets, `forest`",
    predict,
    predict,
    lambda b: column(tweets(b, 10_000)),
    ("forest", "forest"),
    threads=True,
)
using_model("TextClassifier.explain", "one sentence", lambda m: m.explain, peer.explainer, one_text)
using_model(
    "TextClassifier.test",
    "2,000 paragraphs",
    lambda m: m.test,
    lambda m: lambda path: peer.scores(m, peer.read(path)),
    usual,
)
case(
    "TextClassifier.save",
    "a model of 2,000 paragraphs",
    lambda b: partial(lect.load(model(b)).save, b.output("m.lect")),
).peer(
    "pickle",
    lambda b: partial(
        lambda fitted, path: path.write_bytes(pickle.dumps(fitted)),
        peer.load(their_model(b)),
        b.output("m.pickle"),
    ),
)
case("load", "the same classifier", lambda b: partial(lect.load, model(b))).peer(
    "pickle", lambda b: partial(peer.load, their_model(b))
)


def server(bench):
    return serving(model(bench.at(1)))


def api(bench, path):
    return f"/{Path(model(bench.at(1))).stem.replace('_', '-')}{path}"


def posting(path, input, bodies, **options):
    def load(arguments, bench):
        return sending(arguments(bench), api(bench, path), bodies(bench))

    case(f"POST classifier{path}", input, partial(load, server), **options).peer(
        f"{SKLEARN} in Starlette",
        partial(load, lambda b: script(peer.serve, their_model(b.at(1))).arguments),
    )


posting(
    "/api/explain",
    "one sentence",
    lambda b: [{"text": one_text(b)}],
    limit="lect weighs and sends every token of the text; the peer sends ten features.",
)
posting("/api/predict", "100 tweets", lambda b: [{"texts": column(tweets(b, 100))}])
posting("/api/table", "10,000 tweets", lambda b: [tweets(b, 10_000).read_bytes()])
route("GET classifier/", "", lambda b: sending(server(b), api(b, "/")), grows=False)
for path in ("/", "/api/models", "/static/lect.css"):
    route(f"GET {path}", "", lambda b, path=path: sending(server(b), path), grows=False)
