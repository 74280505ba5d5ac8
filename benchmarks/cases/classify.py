"""Text classifiers and regressors, label shares, and their page."""

import pickle
from functools import partial
from pathlib import Path

from harness import START_UP, case, command, made, script
from peers import classify as peer
from visitors import sending, serving

import lect
from cases.corpora import column, paragraphs, real, tweets

SKLEARN = "scikit-learn"
PATHS = (
    "lect follows a ridge and a lasso path in 36 folds each, to choose the penalty and score that "
    "choice; the peer fits one ridge six times."
)
COMPARING = (
    "lect tunes nine methods in nested folds, where the peer scores seven untuned, and `knn`'s "
    "exact search grows with the square of the rows."
)
REGRESSION = ("--predicted", "guess", "--formula", "label ~ length", "--family", "linear")
STRINGS = "One thread at a time reads Python's strings."
TEXT = "We will cut taxes for working families, and keep our promise to those who served."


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


@made(".csv")
def emotions(bench, path):
    real(bench, "goemotions").head(2000 * bench.scale).write_csv(path)


@made(".csv")
def predicted(bench, path):
    """Simulated predictions: the true label, but for one text in five."""
    import polars as pl

    row, truth = pl.int_range(pl.len()), (pl.col("label") == "Democratic").cast(pl.Int8)
    pl.read_csv(paragraphs(bench, 5000)).select(
        length=pl.col("text").str.len_chars() / 1000,
        label=pl.when(row < 1000).then(truth),
        guess=pl.when(row % 5 > 0).then(truth).otherwise(1 - truth),
    ).write_csv(path)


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
training("3,000 tweets, 20 classes", lambda bench: tweets(bench, 3000), limit=START_UP)
training("100 texts of 30,000 characters", long_documents)
training("500 sentences, `--numeric`", scored_sentences, "--numeric", method="numbers", limit=PATHS)
training("500 paragraphs, `--method lasso`", few, "--method", "lasso", method="lasso")
training(
    "2,000 comments, `--multilabel`, 28 labels",
    emotions,
    "--multilabel",
    method="several",
    limit="lect also tunes, and calibrates each label and chooses its threshold; the peer doesn't.",
)
case(
    "lect classify compare",
    "500 paragraphs",
    lambda b: command("classify", "compare", few(b)),
    limit=COMPARING,
).peer(SKLEARN, lambda b: script(peer.compare, few(b)))


def predicting(input, rows, **options):
    def ours(b):
        return command(
            "classify", "predict", model(b.at(1)), tweets(b, rows), "-o", b.output("o.csv")
        )

    return case("lect classify predict", input, ours, **options)


predicting("10,000 tweets", 10_000, limit=START_UP).peer(
    SKLEARN,
    lambda b: script(peer.predict, their_model(b.at(1)), tweets(b, 10_000), b.output("o.csv")),
)
case(
    "lect classify explain",
    "a model of 2,000 paragraphs",
    lambda b: command("classify", "explain", model(b), TEXT),
    limit=START_UP,
).peer(SKLEARN, lambda b: script(peer.explain, their_model(b), TEXT))
case(
    "lect classify shares",
    "5,000 paragraphs, 1,000 labelled",
    lambda b: command("classify", "shares", partly_labelled(b)),
).peer(SKLEARN, lambda b: script(peer.shares, partly_labelled(b)))
case(
    "lect classify regress",
    "the same, with `--predicted` labels",
    lambda b: command("classify", "regress", predicted(b), *REGRESSION),
    limit=START_UP,
).peer("statsmodels", lambda b: script(peer.regress, predicted(b)))


def reporting(bench):
    fitted = lect.TextClassifier().fit_table(usual(bench))
    return partial(lect.write_report, fitted, bench.output("r.html"))


case("write_report", "a classifier of 2,000 paragraphs", reporting)


def labelled(path):
    return column(path), column(path, "label")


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


using_model(
    "TextClassifier.predict",
    "20,000 tweets",
    predict,
    predict,
    lambda b: column(tweets(b, 20_000)),
    limit=STRINGS,
    threads=True,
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
posting("/api/table", "10,000 tweets", lambda b: [tweets(b, 10_000).read_bytes()])
