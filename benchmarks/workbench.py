"""`lect app`: how far its order of texts saves labels, and how quick its pages are."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
import polars as pl
from fewshot import SETS, split
from timing import parser, timed

import lect
from lect.core.messages import muted
from lect.workflows.active_learning import fitted, most_informative
from lect.workflows.project.coding import BATCH, POOL

RANDOM_FIRST, CHOSEN, RANDOM = 100, 350, 500
TOKEN = "only-for-this-benchmark"


def order(given):
    """The data's own labels stand in for a coder. Each figure is the mean of three shuffles."""
    for name in given.sets:
        train, test, codebook = split(given.data, name)
        settings = {"pretrained": True, "codebook": codebook} if given.pretrained else {}
        scores = []
        for seed in range(3):
            rows = train.sample(fraction=1, shuffle=True, seed=seed).with_row_index()
            coded, template = rows[:RANDOM_FIRST], lect.TextClassifier(folds=3, **settings)
            while coded.height < CHOSEN:
                pool = rows.join(coded, "index", "anti", maintain_order="left").tail(POOL)
                model = fitted(template, coded["text"].to_list(), coded["label"])
                chosen = most_informative(model, list(coded["text"]), list(pool["text"]), BATCH)
                coded = pl.concat([coded, pool[chosen]])
            with muted():
                models = (
                    lect.TextClassifier(**settings).fit(part["text"], part["label"])
                    for part in (rows[:CHOSEN], rows[:RANDOM], coded)
                )
                scores.append([m.test(test).scores.overall["macro_f1"].value for m in models])
        print(f"| {name} |", *(f"{100 * s:.1f} |" for s in np.mean(scores, axis=0)), flush=True)


def pages(given):
    rows = pl.read_csv(given.data / "text" / "emoji_100k.csv.gz", infer_schema=False)
    rows = pl.concat([rows, rows.with_columns(pl.col("text") + " again")]).head(200_000)
    with tempfile.TemporaryDirectory() as folder:
        rows.write_csv(Path(folder, "tweets.csv"))
        command = [sys.executable, "-m", "lect", "app", folder, "--port=0", "--no-open"]
        environment = os.environ | {"LECT_TOKEN": TOKEN}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as app:
            try:
                address = re.search(r"http\S+(?=/)", app.stdout.readline())[0]
                headers = {"authorization": f"Bearer {TOKEN}"}
                with httpx.Client(base_url=address, headers=headers, trust_env=False) as client:
                    time_pages(client, rows.height)
            finally:
                app.terminate()


def time_pages(client, rows):
    def act(path, **fields):
        return client.post(path, json=fields).raise_for_status().json()

    def wait(page):
        while "data-busy" in client.get(page).text:
            time.sleep(0.2)

    act("/api/corpus", file="tweets.csv")
    print(f"Reading {rows:,} texts: {timed(lambda: wait('/'))[0]:.1f} s")
    act("/api/codebook", rows=[{"label": "yes"}, {"label": "no"}])
    act("/api/round", random_sample=100)
    print(f"Starting the round: {timed(lambda: wait('/code'))[0]:.1f} s")
    turn = act("/round/api/join", name="sim")
    act("/api/label-column", column="label")
    act("/api/run", step="train")
    act("/api/label-column", column="")
    addresses = ["/", "/?q=love+you&page=3", "/codebook", "/code", "/train", "/results", "/tasks"]
    seconds = {name: [] for name in (*addresses, "the next text")}
    for count in range(300):
        label, start = "yes" if "e " in turn["text"] else "no", time.perf_counter()
        turn = act("/round/api/code", item=turn["item"], label=label)
        seconds["the next text"].append(time.perf_counter() - start)
        for address in addresses if count % 10 == 0 else ():
            seconds[address].append(timed(lambda at=address: client.get(at).raise_for_status())[0])
    act("/api/label-column", column="label")
    print("Still training:", "data-busy" in client.get("/train").text)
    for name, found in seconds.items():
        median, high, most = 1000 * np.quantile(found, [0.5, 0.95, 1])
        print(f"{name:22} median {median:.0f} ms, 95% {high:.0f} ms, slowest {most:.0f} ms")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=["order", "pages"], required=True)
    options.add_argument("--sets", nargs="+", default=SETS)
    options.add_argument("--pretrained", action="store_true")
    given = options.parse_args()
    {"order": order, "pages": pages}[given.only](given)
