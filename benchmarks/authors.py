"""Authorship: the Federalist papers, and presidents' addresses."""

import numpy as np
import polars as pl
from timing import parser

import lect
from lect.authors import NONE_OF_THESE
from lect.core.messages import muted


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


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    with muted(), pl.Config(float_precision=3):
        federalist(lect.read_table(data / "text/federalist.csv.gz", ["text"]).frame)
        presidents(lect.datasets.load_state_of_the_union().rename({"president": "author"}))
