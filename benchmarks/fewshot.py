"""Accuracy by the number of labels, with and without a pretrained encoder, and its speed.

`--peers` names a Python that has sentence-transformers and SetFit.
"""

import json
import os
import subprocess
import tempfile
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


def accuracy(given):
    """100 and 500 are means over the first three blocks of that many training rows."""
    table = []
    for name in given.sets:
        train, test, codebook = split(given.data, name)
        row = [
            np.mean([macro_f1(block, test, **settings) for block in blocks])
            for blocks in (
                [*train[:300].iter_slices(100)],
                [*train[:1500].iter_slices(500)],
                [train],
            )
            for settings in ({}, {"encoder": given.encoder, "codebook": codebook})
        ]
        names = codebook or train["label"].unique().sort().to_list()
        telling = codebook or name in ("emotion", "banking77")
        alone = (
            macro_f1(train.drop("label"), test, encoder=given.encoder, codebook=names)
            if telling
            else np.nan
        )
        table.append(row)
        print(
            f"| {name} | {alone:.1f} |",
            *(f"{a:.1f} / {b:.1f} |" for a, b in np.reshape(row, (3, 2))),
            flush=True,
        )
    print("| Mean | |", *(f"{a:.1f} / {b:.1f} |" for a, b in np.mean(table, axis=0).reshape(3, 2)))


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
