"""Agreement and merging beside published values, krippendorff and crowd-kit.

Parts: reference, accuracy, coverage and speed run by default; aggregators and large on request.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import parser, print_ratio, run_python, timed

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

# Each runs in a fresh interpreter on the same long table, and prints the seconds after loading.
FRAME = """
import sys, time
{imports}
table = {library}.read_parquet(sys.argv[1])
start = time.perf_counter()
{work}
print(time.perf_counter() - start)
"""
OURS = "import polars; from lect import coder_agreement, merge_codes", "polars"
PROGRAMS = {
    "alpha": (*OURS, "coder_agreement(table).alpha"),
    "dawid-skene": (*OURS, "merge_codes(table, method='dawid-skene')"),
    "blend": (*OURS, "merge_codes(table)"),
    "krippendorff": (
        "import pandas, krippendorff",
        "pandas",
        "grid = table.pivot(index='coder', columns='item', values='label').to_numpy()\n"
        "krippendorff.alpha(grid, level_of_measurement='nominal')",
    ),
    "crowd-kit": (
        "import pandas; from crowdkit.aggregation import DawidSkene",
        "pandas",
        "DawidSkene().fit_predict(table.rename(columns={'item': 'task', 'coder': 'worker'}))",
    ),
}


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


def coverage(data):
    """How often alpha's interval holds the value of a population of simulated items."""
    population = simulated(50_000, coders=9, per_item=3, labels=3).sort("item")
    truth, random = lect.coder_agreement(population).alpha.value, np.random.default_rng(0)
    for items in (30, 200):
        covered = []
        for _ in range(300):
            rows = (3 * random.choice(50_000, items, replace=False)[:, None] + np.arange(3)).ravel()
            alpha = lect.coder_agreement(population[rows]).alpha
            covered.append(alpha.low <= truth <= alpha.high)
        print(f"95% intervals on {items} items cover {np.mean(covered):.1%}")


def measure(name, path):
    imports, library, work = PROGRAMS[name]
    program = FRAME.format(imports=imports, library=library, work=work)
    _, megabytes, output = run_python("-c", program, path)
    print(f"  {name}: {float(output):.3f} s, {megabytes:,.0f} MB at peak")
    return float(output)


def at_size(ratings, peers):
    print(f"{ratings:,} ratings by 1,000 coders")
    with tempfile.TemporaryDirectory() as folder:
        parquet, text = Path(folder, "codes.parquet"), Path(folder, "codes.csv")
        # A child's peak memory starts at its parent's, so the table is made elsewhere.
        run_python(__file__, folder, "--write", ratings)
        ours = {name: measure(name, parquet) for name in ("alpha", "dawid-skene", "blend")}
        for name, peer in peers.items():
            print_ratio(name, ours[name], peer, measure(peer, parquet))
        for verb, *more in (["agree"], ["merge", "-o", Path(folder, "out.csv")]):
            seconds, megabytes, _ = run_python("-m", "lect", "coders", verb, text, *more)
            print(f"  lect coders {verb}: {seconds:.2f} s, {megabytes:,.0f} MB at peak")


def speed(data):
    at_size(1_000_000, {"alpha": "krippendorff", "dawid-skene": "crowd-kit"})
    coal = lect.read_table(find(data, "coal"))
    seconds, _ = timed(lambda: lect.coder_agreement(coal).alpha, 3)
    print(f"Alpha with 1,000 bootstrap draws on coal: {seconds:.3f} s")
    random = np.random.default_rng(0)
    scores = random.random(2500) + random.random((2, 2500))
    table = {"a": scores[0], "b": scores[1]}
    for level in ("interval", "ratio"):
        options = {"coders": "a,b", "level": level}
        seconds, _ = timed(lambda o=options: lect.coder_agreement(table, **o).alpha, 3)
        print(f"The {level} alpha of 5,000 distinct values, with its interval: {seconds:.3f} s")


def large(data):
    at_size(10_000_000, {})


if __name__ == "__main__":
    usual = [speed, reference, accuracy, coverage]
    parts = {part.__name__: part for part in (*usual, aggregators, large)}
    options = parser(__doc__)
    options.add_argument("--only", choices=parts)
    options.add_argument("--write", type=int, help="only write this many simulated ratings to DATA")
    arguments = options.parse_args()
    if arguments.write:
        made = simulated(arguments.write // 5)
        made.write_parquet(arguments.data / "codes.parquet")
        made.write_csv(arguments.data / "codes.csv")
        sys.exit()
    logging.getLogger("lect").setLevel(logging.ERROR)
    for part in [parts[arguments.only]] if arguments.only else usual:
        part(arguments.data)
