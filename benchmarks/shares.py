"""Label shares on the immigration sentences: error and coverage over many draws."""

import numpy as np
import polars as pl
from timing import parser

import lect
from lect.core.messages import muted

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


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--draws", type=int, default=200)
    arguments = options.parse_args()
    coverage(sentences(arguments.data), arguments.draws)
