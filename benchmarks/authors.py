"""Authorship: the Federalist papers, presidents' addresses, and speed."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import parser, print_ratio, run_python, timed

import lect
from lect.authors import NONE_OF_THESE
from lect.authors.attribute import SIZES
from lect.messages import muted


def tally(verdicts):
    return dict(verdicts["predicted"].value_counts(sort=True).rows())


def print_known(title, result):
    found = result.to_dict()
    both = (result.verdicts["predicted"] == result.table.frame["author"]).sum()
    print(
        f"{title}: {found['correct']} of {found['tested']} nearest their author when left out, "
        f"{both} also not turned away; baseline {found['baseline']:.3f}"
    )
    print(found["settings"].pivot("words", values="accuracy"))


def federalist(papers):
    result = lect.attribute_authors(papers)
    print_known("Federalist", result)
    print("disputed:", tally(result.verdicts.filter(papers["status"] == "disputed")))
    without = lect.attribute_authors(papers, candidates=["Hamilton", "Madison"])
    print("Jay's, without him:", tally(without.verdicts.filter(papers["author"] == "Jay")))
    right = 0
    for row in papers["author"].is_not_null().arg_true():
        blanked = papers.with_columns(papers["author"].clone().scatter(row, None))
        right += lect.attribute_authors(blanked).verdicts["predicted"][row] == papers["author"][row]
    print(f"one label blanked at a time, the whole run repeated: {right} right")


def presidents(addresses):
    print_known("Presidents", lect.attribute_authors(addresses))
    everyone, random = sorted(set(addresses["author"])), np.random.default_rng(2024)
    casts = {
        "all others": [[name, *set(everyone) - {name}] for name in everyone],
        "four others": [random.choice(everyone, 5, replace=False).tolist() for _ in range(60)],
    }
    for title, trials in casts.items():
        turned = {True: [], False: []}
        for stranger, *others in trials:
            texts = addresses.filter(pl.col("author").is_in([stranger, *others]))
            verdicts = lect.attribute_authors(texts, candidates=others).verdicts["predicted"]
            for absent, found in turned.items():
                found.extend(verdicts.filter((texts["author"] == stranger) == absent).drop_nulls())
        rates = [np.mean(np.array(found) == NONE_OF_THESE) for found in turned.values()]
        print(f"'none of these' among {title}: {rates[0]:.1%} if absent, {rates[1]:.1%} if present")


def by_hand(texts):
    """The same distances from scikit-learn and SciPy, with no refit for the text left out."""
    from scipy.spatial.distance import cdist
    from sklearn.feature_extraction.text import CountVectorizer

    counts = CountVectorizer(token_pattern=r"[\w']+").fit_transform(texts["text"])
    rates = counts.multiply(1 / counts.sum(axis=1)).tocsc()
    rates = rates[:, np.argsort(-np.ravel(rates.sum(axis=0)))[: max(SIZES)]].toarray()
    scores, authors = (rates - rates.mean(axis=0)) / rates.std(axis=0), texts["author"].to_numpy()
    centroids = np.array([scores[authors == author].mean(axis=0) for author in set(authors)])
    return [
        cdist(scores[:, :size], others[:, :size], metric).argmin(axis=1)
        for size in SIZES
        for metric in ("cosine", "cityblock")
        for others in (centroids, scores)
    ]


def speed(addresses):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.csv")
        for times in (1, 10):
            # Each copy starts later in its text, so that no two are the same.
            texts = pl.concat(
                addresses.with_columns(pl.col("text").str.slice(99 * n)) for n in range(times)
            )
            ours = timed(lambda texts=texts: lect.attribute_authors(texts).to_frame(), 2)[0]
            theirs = timed(lambda texts=texts: by_hand(texts))[0]
            print_ratio(f"{len(texts)} addresses", ours, "scikit-learn and SciPy", theirs)
            texts.write_csv(path)
            run = run_python("-m", "lect", "authors", path, "-o", Path(folder, "out.csv"))
            print(f"lect authors, {len(texts)} addresses: {run[0]:.2f} s, {run[1]:.0f} MB")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=["accuracy", "speed"])
    arguments = options.parse_args()
    addresses = lect.datasets.load_state_of_the_union().rename({"president": "author"})
    with muted(), pl.Config(float_precision=3):
        if arguments.only != "speed":
            federalist(lect.read_table(arguments.data / "text/federalist.csv.gz", ["text"]).frame)
            presidents(addresses)
        if arguments.only != "accuracy":
            speed(addresses)
