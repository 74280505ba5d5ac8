"""Multiple imputation beside R's mice: bias and coverage on the same tables, and speed.

Run it as `python -m benchmarks.imputation DATA`. It needs Rscript with the mice package.
"""

import logging
import re
import subprocess
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import lect
from lect.core.results import Estimate
from lect.tabular import regress_table

from .timing import parser, print_ratio, run_python, timed
from .validity import holds, tables

SCRIPT = Path(__file__).parent / "peers" / "mice.R"
WHOLE_FORMULA = "steps_per_day ~ age + sex + bmi + mobility_problem + smoking + sedentary_min"


def mice(formula, paths):
    """By file, each term's estimate, and the seconds to impute and to impute and pool."""
    command = ["Rscript", SCRIPT, formula.replace(" ** ", "^"), *paths]
    found, seconds = defaultdict(dict), {}
    for line in subprocess.check_output(command, text=True).splitlines():
        path, term, *figures = line.split("\t")
        term = re.sub(r"^(b|mobility)1$", r"\1", term.replace("^", " ** "))
        found[path][term] = Estimate(*map(float, figures[:3]))
        seconds[path] = tuple(map(float, figures[3:]))
    return list(found.values()), list(seconds.values())


def studies(arguments, folder, runs):
    for title, (study, _) in tables.STUDIES.items():
        if re.search(arguments.designs, title):
            data = [arguments.data] if study is tables.nhanes else []
            made = [study(np.random.default_rng([1, run]), *data) for run in range(runs)]
            paths = [folder / f"{run}.csv" for run in range(runs)]
            for (frame, _, _), path in zip(made, paths, strict=True):
                frame.write_csv(path)
            yield title, [frame for frame, _, _ in made], paths, *made[0][1:]


def accuracy(arguments, folder):
    """Bias is measured against the population, and so includes the samples' own noise."""
    for title, frames, paths, formula, truth in studies(arguments, folder, arguments.runs):
        print(f"\n{title}: bias ± its standard error, and coverage")
        for method in arguments.methods:
            if method == "mice":
                fits = mice(formula, paths)[0]
            elif method == "draws":
                draws = (tables.default_draws(frame, seed) for seed, frame in enumerate(frames))
                fits = [tables.pooled(drawn, formula, truth) for drawn in draws]
            else:
                fit = partial(regress_table, formula=formula, draw_count=10)
                fits = [fit(frame, seed=seed).coefficients for seed, frame in enumerate(frames)]
            print(f"  {method:<8}", end="")
            for term, value in truth.items():
                errors = np.array([fit[term].value / value - 1 for fit in fits])
                covered = np.mean([holds(fit[term], value) for fit in fits])
                noise = errors.std() / len(errors) ** 0.5
                print(f"{term:>12} {errors.mean():+6.1%} ± {noise:.1%} {covered:6.1%}", end="")
            print(flush=True)


def speed(arguments, folder):
    """In a warm process, the best of three; then as commands, on a whole survey."""
    for title, frames, paths, formula, _ in studies(arguments, folder, 1):
        imputing, pooling = np.min(mice(formula, [*paths, *copies(paths[0], 2)])[1], axis=0)
        result = lect.NeighborsImputer().impute(frames[0])
        print(title)
        print_ratio("  ten draws", timed(partial(result.draws, 10), 3)[0], "mice", imputing)
        fit = partial(regress_table, frames[0], formula, draw_count=10)
        print_ratio("  ten draws, fitted and pooled", timed(fit, 3)[0], "mice", pooling)
    survey = pl.read_csv(arguments.data / "tables/nhanes_steps.csv.gz", infer_schema_length=None)
    survey.drop("id").head(arguments.rows).write_csv(path := folder / "survey.csv")
    theirs = timed(partial(mice, WHOLE_FORMULA, [path]))[0]
    print(f"{arguments.rows:,} NHANES rows by 16 columns, from start to exit")
    for words in (
        ("regress", path, "--formula", WHOLE_FORMULA, "--draw-count", 10),
        ("impute", path, "-o", folder / "filled.csv", "--draws", folder / "draws.csv"),
    ):
        ours = min(run_python("-m", "lect", "table", *words)[0] for _ in range(2))
        print_ratio(f"  lect table {words[0]}", ours, "mice", theirs)


def copies(path, count):
    for number in range(count):
        (copy := path.with_stem(f"copy{number}")).write_bytes(path.read_bytes())
        yield copy


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=("accuracy", "speed"))
    options.add_argument("--runs", type=int, default=200)
    options.add_argument("--designs", default="", help="a pattern in the titles to run")
    options.add_argument("--methods", nargs="+", default=["draws", "regress", "mice"])
    options.add_argument("--rows", type=int, default=1000, help="of the survey that is timed")
    arguments = options.parse_args()
    logging.getLogger("lect").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        for part in (accuracy, speed):
            if arguments.only in (None, part.__name__):
                part(arguments, Path(name))
