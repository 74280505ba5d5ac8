"""Agreement and merging beside published values, gold answers and crowd-kit.

Parts: reference and accuracy run by default, and aggregators on request.
"""

import logging

import numpy as np
import polars as pl
from timing import parser

import lect

GRADES = ["1st grade", "2nd grade", "3rd grade", "4th grade"]
REFERENCE = [
    *(
        ("krippendorff2011", {"level": level}, "krippendorff_alpha", value)
        for level, value in [
            ("nominal", "0.743421"),
            ("ordinal", "0.815388"),
            ("interval", "0.849107"),
            ("ratio", "0.797403"),
        ]
    ),
    ("fleiss1971", {}, "fleiss_kappa", "0.430245"),
    ("fleiss1971", {}, "krippendorff_alpha", "0.433410"),
    ("fleiss1971", {}, "gwet_ac1", "0.44788"),
    ("stuart1953", {}, "cohen_kappa", "0.595389"),
    ("stuart1953", {"order": GRADES}, "cohen_kappa_linear", "0.652380"),
    ("stuart1953", {"order": GRADES}, "cohen_kappa_quadratic", "0.702334"),
    *(
        (name, {"repeats": "first"}, "krippendorff_alpha", value)
        for name, value in [
            ("snow_rte", "0.2415"),
            ("snow_temp", "0.2234"),
            ("weather", "0.5209"),
            ("zheng_dog", "0.5194"),
            ("zheng_product", "0.1575"),
            ("coal", "0.3233"),
            ("immigration", "0.6801"),
        ]
    ),
]
WITH_GOLD = ("snow_rte", "snow_temp", "weather", "zheng_dog", "zheng_product")


def find(data, name):
    return next((data / "coders").glob(f"{name}.csv*"))


def simulated(items, coders=1000, per_item=5, labels=5, seed=0, gold=False):
    random = np.random.default_rng(seed)
    item = np.repeat(np.arange(items), per_item)
    steps = random.integers(1, coders // per_item + 1, (items, per_item)).cumsum(axis=1)
    coder = ((steps + random.integers(coders, size=(items, 1))) % coders).ravel()
    careful = random.random(len(item)) < random.beta(4, 2, coders)[coder]
    truth, guess = random.integers(labels, size=items), random.integers(labels, size=len(item))
    table = {"item": item, "coder": coder, "label": np.where(careful, truth[item], guess)}
    table |= {"gold": truth[item]} if gold else {}
    return pl.DataFrame(table).sample(fraction=1, shuffle=True, seed=seed)


def reference(data):
    for name, options, coefficient, published in REFERENCE:
        value = lect.coder_agreement(find(data, name), **options)[coefficient].value
        ours = f"{value:.{len(published) - 2}f}"
        verdict = "equal" if ours == published else "DIFFERENT"
        print(f"{name:<18}{coefficient:<24}lect {ours:<10}reference {published:<10}{verdict}")


def accuracy(data):
    for method in ("blend", "dawid-skene", "majority"):
        scores = []
        for name in WITH_GOLD:
            items = lect.merge_codes(find(data, name), method=method).items
            scores.append((items["label"] == items["gold"]).mean())
            claimed = items["confidence"].mean()
            print(f"{method:<13}{name:<15}accuracy {scores[-1]:.4f}  confidence {claimed:.3f}")
        print(f"{method:<13}{'mean':<15}accuracy {np.mean(scores):.4f}")
    for design in ((100, 2, 2, 3), (100, 3, 3, 5), (500, 9, 3, 20), (1000, 900, 3, 4)):
        tables = [simulated(*design, seed=seed, gold=True) for seed in range(10)]
        print("Simulated: {} items, {} coders, {} per item, {} labels".format(*design))
        for method in ("blend", "dawid-skene", "majority"):
            items = pl.concat(
                lect.merge_codes(t, method=method, level="nominal").items for t in tables
            )
            right, claimed = (items["label"] == items["gold"]).mean(), items["confidence"].mean()
            print(f"  {method:<13}accuracy {right:.3f}  confidence {claimed:.3f}")
    items = lect.merge_codes(find(data, "snow_valence")).items
    plain = pl.read_csv(find(data, "snow_valence")).drop("coder").group_by("item").mean()
    for name, table in (("corrected", items), ("plain", plain)):
        fit = np.corrcoef(table["label"], table["gold"].cast(float))[0, 1]
        print(f"snow_valence, {name} means: correlation with gold {fit:.3f}")


def aggregators(data):
    from crowdkit import aggregation

    for name in WITH_GOLD:
        table = pl.read_csv(find(data, name)).unique(["item", "coder"], keep="first")
        frame = table.rename({"item": "task", "coder": "worker"}).to_pandas()
        gold = frame.groupby("task")["gold"].first()
        for peer in ("MajorityVote", "DawidSkene", "OneCoinDawidSkene", "GLAD"):
            labels = getattr(aggregation, peer)().fit_predict(frame.drop(columns="gold"))
            print(f"{name:<15}{peer:<20}{(labels.reindex(gold.index) == gold).mean():.4f}")


if __name__ == "__main__":
    usual = [reference, accuracy]
    parts = {part.__name__: part for part in (*usual, aggregators)}
    options = parser(__doc__)
    options.add_argument("--only", choices=parts)
    arguments = options.parse_args()
    logging.getLogger("lect").setLevel(logging.ERROR)
    for part in [parts[arguments.only]] if arguments.only else usual:
        part(arguments.data)
