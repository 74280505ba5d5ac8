"""sentence-transformers and SetFit with their defaults: TASK ENCODER FILE [TEST FILE]."""

import json
import sys
import tempfile
import time

import polars as pl

PAIRS_PER_TEXT = 10  # SetFit's default takes every pair, and some ten times as long


def read(path, encoder):
    prefix = "query: " if "e5-" in encoder else ""
    return pl.read_csv(path, infer_schema=False).with_columns(text=prefix + pl.col("text"))


def embed(encoder, path):
    from sentence_transformers import SentenceTransformer

    model, texts = SentenceTransformer(encoder), read(path, encoder)["text"].to_list()
    model.encode(texts[:8])
    start = time.perf_counter()
    model.encode(texts)
    return {"seconds": time.perf_counter() - start}


def setfit(encoder, train, test):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from sklearn.metrics import f1_score

    train, test, model = (
        read(train, encoder),
        read(test, encoder),
        SetFitModel.from_pretrained(encoder),
    )
    rows = Dataset.from_dict(train.select("text", "label").to_dict(as_series=False))
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        settings = TrainingArguments(
            scratch, num_iterations=PAIRS_PER_TEXT // 2, save_strategy="no"
        )
        Trainer(model, settings, train_dataset=rows).train()
        seconds = time.perf_counter() - start
    predicted = list(model.predict(test["text"].to_list()))
    return {"seconds": seconds, "macro_f1": f1_score(test["label"], predicted, average="macro")}


if __name__ == "__main__":
    print("\n" + json.dumps({"embed": embed, "setfit": setfit}[sys.argv[1]](*sys.argv[2:])))
