"""Tables: pooled imputations, regressions, the scores of models, and prediction intervals."""

from functools import cache, partial

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

import lect
from lect.tabular import pool_estimates, regress_table

from . import CI95, NOISE, SIGNAL, Aim, design, holds, region

DRAWS = Aim(0.95, 0.9, 0.99)
"""Draws don't know the analysis, and Rubin's rules may then be conservative."""
NHANES_FORMULA = "steps ~ age + male + bmi + mobility + smokes + sitting"


def hidden(columns, chances, random):
    """A frame in which each column of `chances` is missing with that chance."""
    gone = {name: random.random(len(chance)) < chance for name, chance in chances.items()}
    frame = pl.DataFrame(columns)
    return frame.with_columns(frame[name].set(pl.Series(g), None) for name, g in gone.items())


# Each study gives its table, its formula and the true coefficients.


def binary_regressor(random, rows=2000):
    x1, x2, noise = random.normal(size=(3, rows))
    b = random.integers(2, size=rows)
    y = 0.3 * (x1 + x2 + b) + noise
    chances = dict.fromkeys(("x1", "x2", "b"), expit(0.8 * y - 1))
    frame = hidden({"y": y, "x1": x1, "x2": x2, "b": b}, chances, random)
    return frame, "y ~ x1 + x2 + b", {"x1": 0.3, "b": 0.3}


def curved(term, missing, random, rows=500):
    x1, x2, noise = random.normal(size=(3, rows))
    y = x1 + x2 + x1 * (x2 if term == "x1:x2" else x1) + noise
    chance = expit(x1 + 0.7 * x2 - 0.8) if missing == "y" else expit(0.5 * y - 1)
    frame = hidden({"y": y, "x1": x1, "x2": x2}, {missing: chance}, random)
    return frame, f"y ~ x1 + x2 + {term}", {"x1": 1, term: 1}


def small_sample(random):
    x, z, noise = random.normal(size=(3, 40))
    y = 0.5 * x + 0.5 * z + noise
    chances = {"x": expit(z - 1), "y": np.full(40, 0.1)}
    return hidden({"y": y, "x": x, "z": z}, chances, random), "y ~ x + z", {"x": 0.5, "z": 0.5}


@cache
def nhanes_population(data):
    table = pl.read_csv(data / "tables" / "nhanes_steps.csv.gz", infer_schema_length=None)
    people = table.select(
        steps="steps_per_day",
        age="age",
        male=pl.col("sex") == "Male",
        bmi="bmi",
        mobility=pl.col("mobility_problem") == "yes",
        smokes=pl.col("smoking") == "Current smoker",
        sitting="sedentary_min",
    )
    people = people.drop_nulls().cast(pl.Float64)
    return people, least_squares(people, NHANES_FORMULA)[0]


def nhanes(random, data):
    people, truth = nhanes_population(data)
    sample = people[random.integers(len(people), size=700)]
    steps = ((sample["steps"] - people["steps"].mean()) / people["steps"].std()).to_numpy()
    names = ("bmi", "mobility", "smokes", "sitting")
    frame = hidden(sample, dict.fromkeys(names, expit(-0.8 * steps - 1)), random)
    return frame, NHANES_FORMULA, {name: truth[name] for name in ("bmi", "mobility")}


STUDIES = {
    "2,000 rows, three regressors missing, one binary": (binary_regressor, ("x1", "b")),
    "500 rows, an interaction, y missing": (partial(curved, "x1:x2", "y"), ("x1", "x1:x2")),
    "500 rows, a square, y missing": (partial(curved, "I(x1 ** 2)", "y"), ("x1", "I(x1 ** 2)")),
    "500 rows, an interaction, x1 missing": (partial(curved, "x1:x2", "x1"), ("x1", "x1:x2")),
    "500 rows, a square, x1 missing": (partial(curved, "I(x1 ** 2)", "x1"), ("x1", "I(x1 ** 2)")),
    "40 rows": (small_sample, ("x", "z")),
    "700 NHANES rows, four regressors missing": (nhanes, ("bmi", "mobility")),
}


def least_squares(frame, formula):
    """The estimates and their usual variances, by term, as a user would analyse a draw."""
    outcome, terms = formula.split(" ~ ")
    terms = terms.split(" + ")
    factors = [["x1", "x1"] if term.startswith("I(") else term.split(":") for term in terms]
    products = [np.prod([frame[name].to_numpy() for name in names], axis=0) for names in factors]
    matrix = np.column_stack([*products, np.ones(len(frame))])
    slopes, squares = np.linalg.lstsq(matrix, frame[outcome].to_numpy())[:2]
    variances = np.linalg.inv(matrix.T @ matrix).diagonal() * squares / (len(frame) - len(slopes))
    return dict(zip(terms, slopes, strict=False)), dict(zip(terms, variances, strict=False))


def pooled(draws, formula, terms):
    fits = [least_squares(draw, formula) for draw in draws]
    freedom = len(draws[0]) - len(fits[0][0]) - 1
    return {
        term: pool_estimates(*zip(*((e[term], v[term]) for e, v in fits), strict=True), df=freedom)
        for term in terms
    }


def default_draws(frame, seed, groups=None):
    # The draws don't depend on how single fills are tuned, so that is left out.
    return lect.NeighborsImputer(plain=True, seed=seed).impute(frame, groups).draws(10)


def seed_from(random):
    return int(random.integers(2**31))


def pooled_draws(study, random, *data):
    frame, formula, truth = study(random, *data)
    found = pooled(default_draws(frame, seed_from(random)), formula, truth)
    return {term: holds(found[term], value) for term, value in truth.items()}


def regression(study, random, *data, **settings):
    frame, formula, truth = study(random, *data)
    found = regress_table(frame, formula, seed=seed_from(random), **settings).coefficients
    return {term: holds(found[term], value) for term, value in truth.items()}


for title, (study, terms) in STUDIES.items():
    for command, analyse, aim in (
        ("table impute --draws", pooled_draws, DRAWS),
        ("table regress", regression, CI95),
    ):
        runs = 12 if title.endswith(("interaction, y missing", "40 rows")) else 0
        aims = dict.fromkeys(terms, aim)
        design(command, title, aims, runs, study is nhanes)(partial(analyse, study))


def logistic(random, rows=600):
    x, z = random.normal(size=(2, rows))
    b = 1 * (random.random(rows) < 0.4)
    y = random.random(rows) < expit(0.6 * x + 0.5 * b + 0.6 * x * b + 0.3 * z - 1)
    chances = dict.fromkeys("xb", expit(y + 0.5 * z - 1.5))
    frame = hidden({"y": y, "x": x, "b": b, "z": z}, chances, random)
    return frame, "y ~ x * b + z", {"x": 0.6, "b": 0.5, "x:b": 0.6}


def schools(count, random):
    """Schools of unequal size. `funding` is a school's own; `x` varies within and between."""
    school = np.repeat(np.arange(count), random.integers(5, 40, count))
    funding, intake, quality = random.normal(size=(3, count))[:, school]
    x, noise = random.normal(size=(2, len(school))) + [[0.7], [0.6]] * np.array([intake, quality])
    y = 0.5 * x + 0.4 * funding + noise
    columns = {"school": school, "y": y, "x": x, "funding": funding}
    frame = hidden(columns, {"x": expit(0.5 * y - 1.2), "y": np.full(len(y), 0.15)}, random)
    return frame, "y ~ x + funding", {"x": 0.5, "funding": 0.4}


def people(random, count=250, waves=3):
    """A panel. A person's `income` is constant, and is missing for whole people."""
    person = np.repeat(np.arange(count), waves)
    age, wealth, outlook = random.normal(size=(3, count))[:, person]
    income = 0.5 * age + wealth
    trust = 0.4 * income + 0.2 * age + outlook + 0.7 * random.normal(size=len(person))
    whole = pl.DataFrame({"person": person, "age": age, "income": income, "trust": trust})
    refused = (random.random(count) < expit(0.5 * trust[::waves] - 1))[person]
    absent = (random.random(len(person)) < 0.3) & (np.arange(len(person)) % waves > 0)
    gone = {"income": refused, "trust": absent}
    return whole, whole.with_columns(whole[n].set(pl.Series(g), None) for n, g in gone.items())


def panel(random):
    return people(random)[1], "trust ~ income + age", {"income": 0.4, "age": 0.2}


def clustered_votes(random, count=30):
    """The population's slope is that of a plain logit, since towns differ through a copula."""
    town = np.repeat(np.arange(count), 25)
    x = 0.5 * random.normal(size=count)[town] + random.normal(size=len(town))
    luck = ndtr(0.5 * random.normal(size=count)[town] + 0.75**0.5 * random.normal(size=len(town)))
    columns = {"town": town, "x": x, "y": luck < expit(0.7 * x - 0.5)}
    return (
        hidden(columns, {"y": expit(0.6 * x - 1)}, random),
        "y ~ x",
        {"Intercept": -0.5, "x": 0.7},
    )


def oversampled(random, rows=800):
    """A fifth of the population, with a steeper slope, is half of the sample."""
    rare = random.random(rows) < 0.5
    x, noise = random.normal(size=(2, rows))
    y = np.where(rare, 1.5, 0.25) * x + rare + noise
    columns = {"y": y, "x": x, "w": np.where(rare, 0.4, 1.6)}
    frame = hidden(columns, {"x": expit(0.5 * y - 1.3), "y": np.full(rows, 0.15)}, random)
    return frame, "y ~ x", {"Intercept": 0.2, "x": 0.5}


def fixed_effects(missing, random, count=48, years=7):
    """States differ far more than their years do, and those with a high tax have a high rate."""
    state = np.repeat(np.arange(count), years)
    level, own = random.normal(size=(2, count))[:, state]
    change, noise = random.normal(size=(2, len(state)))
    tax = level + 0.15 * change
    columns = {"state": state, "year": np.tile(np.arange(years), count), "tax": tax}
    columns["rate"] = 1.5 * level + own - tax + 0.3 * noise
    frame = hidden(columns, {missing: np.full(len(state), 0.2)}, random)
    return frame, "rate ~ tax + C(state)", {"tax": -1}


def polynomial(missing, random, rows=600):
    """Raw powers of age, which are nearly collinear. Errors are skewed, and grow with the wage."""
    age = random.uniform(16, 66, rows)
    mean = age - 0.01 * age**2 - 8
    wage = mean * random.gamma(6, 1 / 6, rows)
    frame = hidden({"wage": wage, "age": age}, {missing: np.full(rows, 0.3)}, random)
    return frame, "wage ~ age + I(age ** 2)", {"age": 1, "I(age ** 2)": -0.01}


REGRESSIONS = {
    "48 states' fixed effects, x missing": (partial(fixed_effects, "tax"), ("tax",), {}),
    "48 states' fixed effects, y missing": (partial(fixed_effects, "rate"), ("tax",), {}),
    "a raw polynomial, x missing": (partial(polynomial, "age"), ("age", "I(age ** 2)"), {}),
    "a raw polynomial, y missing": (partial(polynomial, "wage"), ("age", "I(age ** 2)"), {}),
    "600 rows, logistic, an interaction": (logistic, ("x", "b", "x:b"), {}),
    "8 schools": (partial(schools, 8), ("x", "funding"), {"group": "school"}),
    "40 schools": (partial(schools, 40), ("x", "funding"), {"group": "school"}),
    "a panel of 250, a constant missing": (panel, ("income", "age"), {}),
    "30 towns, logistic": (clustered_votes, ("Intercept", "x"), {"group": "town"}),
    "800 rows, survey weights": (oversampled, ("Intercept", "x"), {"survey_weight": "w"}),
}
for title, (study, terms, settings) in REGRESSIONS.items():
    register = design(
        "table regress", title, dict.fromkeys(terms, CI95), 10 * (title == "8 schools")
    )
    register(partial(regression, study, **settings))


def population(random, rows, signal, groups=0):
    """Four predictors, of which two count. In groups, all have a part that is the group's own."""
    draws = random.normal(size=(5, rows))
    columns = {}
    if groups:
        columns["who"] = np.arange(rows) // (rows // groups)
        draws = (draws + random.normal(size=(5, rows))[:, columns["who"]]) / 2**0.5
    y = signal * (draws[0] + draws[1]) / 2**0.5 + draws[4]
    return pl.DataFrame(columns | dict(zip("abcd", draws, strict=False)) | {"y": y})


def trained(rows, signal, cut, groups, random):
    """The scores of a model, by cross-validation and on a test set, against its true ones."""
    each = rows // groups if groups else 0
    frames = [population(random, n, signal, each and n // each) for n in (rows, rows, 6000)]
    if cut is not None:
        frames = [frame.with_columns(pl.col("y") > cut) for frame in frames]
    train, test, fresh = frames
    model = lect.train_table_model(train, "y", group="who" if groups else None)
    truth, found = model.test(fresh), model.evaluation_
    figures = {"called noise": found.is_noise, "90% interval": truth.facts.get("coverage_90")}
    for suffix, scored in (("", found), (", test set", model.test(test))):
        for metric, name in (("rmse", "RMSE"), ("mae", "MAE"), ("correlation", "correlation"),
                             ("accuracy", "accuracy"), ("macro_f1", "macro-F1")):  # fmt: skip
            if metric in truth.scores.overall:
                true = truth.scores.overall[metric].value
                figures[name + suffix] = holds(scored.scores.overall[metric], true)
    return figures


NUMBERS = dict.fromkeys(("RMSE", "MAE", "correlation", "RMSE, test set"), CI95)
NUMBERS["90% interval"] = region(0.9)
CLASSES = dict.fromkeys(("accuracy", "macro-F1", "accuracy, test set"), CI95)
for title, aims, runs, arguments in (
    ("a number, 60 rows", NUMBERS, 0, (60, 1, None, 0)),
    ("a number, 300 rows, R² of 0.2", NUMBERS | {"called noise": SIGNAL}, 0, (300, 0.5, None, 0)),
    ("a number, 30 groups of 10", NUMBERS, 0, (300, 1, None, 30)),
    ("two classes, 300 rows", CLASSES | {"called noise": SIGNAL}, 0, (300, 0.75, 0, 0)),
    ("a class of 10%, 300 rows", CLASSES, 0, (300, 1.5, 2.3, 0)),
    ("two classes, 30 groups of 10", CLASSES, 0, (300, 1, 0, 30)),
    ("noise, a number, 100 rows", {"called noise": NOISE}, 0, (100, 0, None, 0)),
    ("noise, two classes, 100 rows", {"called noise": NOISE, "accuracy": CI95}, 8, (100, 0, 0, 0)),
):
    design("table train", title, aims, runs)(partial(trained, *arguments))


def filled(whole, gappy, columns):
    """Whether each column's printed error, and its fills' intervals, hold for the hidden cells."""
    result = lect.NeighborsImputer().impute(gappy)
    bounds, figures = result.intervals(0.9), {"called noise": result.is_noise}
    for name in columns:
        inside = whole[name].is_between(bounds[f"{name}_low"], bounds[f"{name}_high"])
        figures[f"90% interval, {name}"] = inside.mean()
    return figures


def fills(rows, signal, slope, random):
    whole = population(random, rows, signal)
    gappy = hidden(whole, {"y": expit(slope * whole["a"].to_numpy() - 1)}, random)
    figures = filled(whole, gappy, ["y"])
    imputer = lect.NeighborsImputer().fit(gappy)
    true = imputer.test(population(random, 3000, signal)).scores.overall["y.rmse"].value
    return figures | {"RMSE": holds(imputer.evaluation_.scores.overall["y.rmse"], true)}


for title, aims, arguments in (
    ("400 rows, R² of 0.2", {"RMSE": CI95, "called noise": SIGNAL}, (400, 0.5, 0)),
    ("200 rows, missing where a predictor is high", {}, (200, 1, 1)),
    ("noise, 60 rows", {"called noise": NOISE}, (60, 0, 0)),
):
    design("table impute", title, {"90% interval, y": region(0.9)} | aims)(
        partial(fills, *arguments)
    )


@design(
    "table impute",
    "a panel of 250",
    {f"90% interval, {name}": region(0.9) for name in ("income", "trust")},
)
def panel_fills(random):
    return filled(*people(random), ["income", "trust"])


def regression_on(signal, random):
    gappy = hidden(population(random, 200, signal), dict.fromkeys("ab", np.full(200, 0.2)), random)
    return {"called noise": regress_table(gappy, "y ~ a + b + c + d", draw_count=10).is_noise}


design("table regress", "noise, 200 rows", {"called noise": NOISE})(partial(regression_on, 0))
design("table regress", "200 rows, R² of 0.14", {"called noise": SIGNAL})(
    partial(regression_on, 0.4)
)
