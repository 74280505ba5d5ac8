"""Accuracy by the number of labels, with and without a pretrained encoder, and its speed.

`--peers` names a Python that has sentence-transformers and SetFit.
"""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import parser, print_ratio, run_python, timed

import lect
from lect.core.messages import muted
from lect.pretrained.defaults import ENGLISH
from lect.pretrained.embeddings import Embedder

SETS = (
    *("policy_topics", "morality", "emotion", "irony", "stance", "banking77"),
    *("tweet_incivility", "trump_vs_others"),
)
PEER = Path(__file__).parent / "peers" / "encoders.py"


def split(data, name):
    rows = pl.read_csv(data / "fewshot" / f"{name}.csv.gz", infer_schema=False)
    codebook = data / "fewshot" / f"{name}_codebook.csv"
    return (
        rows.filter(split="train"),
        rows.filter(split="test"),
        codebook if codebook.exists() else None,
    )


def macro_f1(train, test, **settings):
    with muted():
        model = lect.TextClassifier(**settings).fit_table(train)
        return 100 * model.test(test).scores.overall["macro_f1"].value


def logistic_f1(train, test, encoder):
    """scikit-learn's logistic regression on the same embeddings, with the test rows' best C."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score

    with muted():
        embedder = Embedder.choose(encoder, [])
        known, unseen = (embedder.embed(rows["text"].to_list()) for rows in (train, test))
    centre, scale = known.mean(axis=0, dtype=float), known.var(axis=0, dtype=float).sum() ** 0.5
    models = (LogisticRegression(C=c, class_weight="balanced", max_iter=500) for c in (1, 10, 100))
    fitted = (model.fit((known - centre) / scale, train["label"]) for model in models)
    predicted = (model.predict((unseen - centre) / scale) for model in fitted)
    return 100 * max(f1_score(test["label"], labels, average="macro") for labels in predicted)


def accuracy(given):
    """100 and 500 are means over the first three blocks of that many training rows."""
    table = []
    for name in given.sets:
        train, test, codebook = split(given.data, name)
        sides = (
            macro_f1,
            partial(logistic_f1, encoder=given.encoder),
            partial(macro_f1, encoder=given.encoder, codebook=codebook),
        )
        sizes = ([*train[:300].iter_slices(100)], [*train[:1500].iter_slices(500)], [train])
        row = [[np.mean([side(b, test) for b in blocks]) for side in sides] for blocks in sizes]
        names = codebook or train["label"].unique().sort().to_list()
        telling = codebook or name in ("emotion", "banking77")
        alone = (
            macro_f1(train.drop("label"), test, encoder=given.encoder, codebook=names)
            if telling
            else np.nan
        )
        table.append(row)
        print(f"| {name} | {alone:.1f} |", cells(row), flush=True)
    print("| Mean | |", cells(np.mean(table, axis=0)))


def cells(row):
    return " ".join(" / ".join(f"{score:.1f}" for score in sides) + " |" for sides in row)


def peer(given, task, *files):
    done = subprocess.run(
        [given.peers, PEER, task, given.encoder, *files], check=True, capture_output=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def embedding(given):
    texts, embedder = split(given.data, "stance")[0][:1000], Embedder.choose(given.encoder, [])
    embedder.embed(["Load the model."], cached=False)
    ours = timed(lambda: embedder.embed(texts["text"].to_list(), cached=False))[0]
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        texts.write_csv(file.name)
        theirs = peer(given, "embed", file.name)["seconds"]
    print_ratio("Embedding 1,000 tweets", ours, "sentence-transformers", theirs)


def setfit(given):
    """The whole command with 100 labels and no cached embeddings, beside SetFit's training."""
    os.environ["LECT_CACHE_MB"] = "0"
    for name in given.sets:
        train, test, codebook = split(given.data, name)
        with tempfile.TemporaryDirectory() as scratch:
            first, second, model = (Path(scratch, file) for file in ("a.csv", "b.csv", "m.lect"))
            train[:100].write_csv(first)
            test[:600].write_csv(second)
            flags = ["--encoder", given.encoder, *(["--codebook", codebook] if codebook else [])]
            ours = run_python("-m", "lect", "classify", "train", first, *flags, "-o", model)[0]
            score = lect.load(model).test(second).scores.overall["macro_f1"].value
            theirs = peer(given, "setfit", first, second)
        print_ratio(
            f"{name}: F1 {score:.3f}, against {theirs['macro_f1']:.3f}",
            ours,
            "SetFit",
            theirs["seconds"],
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, embedding, setfit)}
    options = parser(__doc__)
    options.add_argument("--only", choices=parts, default="accuracy")
    options.add_argument("--sets", nargs="+", default=SETS)
    options.add_argument("--encoder", default=ENGLISH)
    options.add_argument("--peers")
    arguments = options.parse_args()
    parts[arguments.only](arguments)
