"""Label shares on the immigration sentences: error and coverage over many draws, and speed."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import parser, print_ratio, run_python, timed

import lect
from lect.messages import muted

LABELLED = 1500


def sentences(data):
    """Each sentence with the strict majority of its coders' first codes."""
    codes = lect.read_table(data / "coders/immigration.csv.gz", ["item", "text"]).frame
    codes = codes.filter(pl.col("manifesto") != "screener")
    codes = codes.unique(["item", "coder"], keep="first", maintain_order=True)
    about = (pl.col("label") != "other").mean() > 0.5
    return codes.group_by("item", maintain_order=True).agg(
        pl.col("text", "manifesto").first(), about=about
    )


def draw(corpus, seed):
    drawn = pl.Series(np.random.default_rng(seed).permutation(len(corpus)) < LABELLED)
    return corpus.with_columns(label=pl.when(drawn).then(pl.col("about").cast(str)))


def coverage(corpus, draws):
    truth, overall, groups = corpus["about"].mean(), [], []
    for seed in range(draws):
        with muted():
            result = lect.estimate_shares(draw(corpus, seed), by="manifesto")
        overall.append(result.overall.filter(label="true"))
        groups.append(result.groups.filter(label="true"))
    by_group = corpus.group_by(group="manifesto").agg(truth=pl.col("about").mean())
    print(f"{draws} draws of {LABELLED} from {len(corpus)}; the truth is {truth:.2%}")
    for title, found in (
        ("whole corpus", pl.concat(overall).with_columns(truth=truth)),
        ("by manifesto", pl.concat(groups).join(by_group, "group")),
    ):
        print(f"{title}: {found['low'].null_count()} without an interval")
        for name, low, high in (
            ("estimate", "low", "high"),
            ("labelled_only", "labelled_low", "labelled_high"),
            ("naive", "naive", "naive"),
        ):
            errors = 100 * (found[name] - found["truth"])
            covered = found["truth"].is_between(found[low], found[high]).fill_null(False).mean()
            print(
                f"  {name:<14} RMSE {(errors**2).mean() ** 0.5:.3f} points, bias "
                f"{errors.mean():+.3f}, coverage {covered:.1%}, "
                f"width {100 * (found[high] - found[low]).mean():.2f}"
            )


def by_hand(data):
    """Cross-prediction as it is usually written, with a word and character logistic regression."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold
    from sklearn.pipeline import make_pipeline, make_union

    known, rest = data.drop_nulls("label"), data.filter(pl.col("label").is_null())["text"].to_list()
    texts, labels, estimate = known["text"].to_numpy(), known["about"].to_numpy(), 0
    for train, test in KFold(5, shuffle=True, random_state=0).split(texts):
        features = make_union(
            TfidfVectorizer(ngram_range=(1, 2), min_df=2),
            TfidfVectorizer(analyzer="char", ngram_range=(2, 5), min_df=2),
        )
        model = make_pipeline(features, LogisticRegression(C=30)).fit(texts[train], labels[train])
        errors = labels[test] - model.predict_proba(texts[test])[:, 1]
        estimate += (model.predict_proba(rest)[:, 1].mean() + errors.mean()) / 5
    return estimate


def speed(corpus):
    data = draw(corpus, 0)
    ours = timed(lambda: lect.estimate_shares(data), 2)[0]
    print_ratio(
        "shares of 7,322 texts", ours, "scikit-learn by hand", timed(lambda: by_hand(data))[0]
    )
    with tempfile.TemporaryDirectory() as folder:
        path, sample = Path(folder, "corpus.csv"), Path(folder, "sample.csv")
        for times in (1, 10):
            draw(pl.concat([corpus] * times), 0).write_csv(path)
            for command in (["shares", path], ["sample", path, "-n", LABELLED, "-o", sample]):
                seconds, megabytes, _ = run_python("-m", "lect", "classify", *command)
                print(f"lect classify {command[0]}, {times}x: {seconds:.2f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=["speed", "coverage"], default="speed")
    options.add_argument("--draws", type=int, default=200)
    arguments = options.parse_args()
    if arguments.only == "speed":
        speed(sentences(arguments.data))
    else:
        coverage(sentences(arguments.data), arguments.draws)
