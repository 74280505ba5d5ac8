"""Several labels per text, on GoEmotions, beside scikit-learn's one-against-rest."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from classify import lect_command
from timing import parser, run_python


def peer(train: str, test: str) -> None:
    """Word and character n-grams, with each label's threshold cross-validated."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.model_selection import cross_val_predict
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_union
    from sklearn.preprocessing import MultiLabelBinarizer

    rows, new = (pl.read_csv(path, infer_schema=False) for path in (train, test))
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
    )
    x, labels = features.fit_transform(rows["text"]), MultiLabelBinarizer()
    x.sum_duplicates()  # or each worker would try to, in read-only memory
    y = labels.fit_transform(rows["label"].str.split("|").to_list())
    model = OneVsRestClassifier(LogisticRegression(C=2, solver="liblinear", dual=True))
    scores = cross_val_predict(model, x, y, cv=5, method="decision_function", n_jobs=-1)
    grid = np.linspace(-4, 0.5, 19)
    best = grid[np.argmax([f1_score(y, scores > cut, average=None) for cut in grid], axis=0)]
    model.set_params(n_jobs=-1).fit(x, y)
    predicted = model.decision_function(features.transform(new["text"])) > best
    truth = labels.transform(new["label"].str.split("|").to_list())
    print(f"{100 * f1_score(truth, predicted, average='macro'):.1f}")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--methods", nargs="+", default=["n-grams", "pretrained", "scikit-learn"])
    arguments = options.parse_args()
    rows = pl.read_csv(arguments.data / "text" / "goemotions.csv.gz", infer_schema=False)
    with tempfile.TemporaryDirectory() as scratch:
        train, test, model = (Path(scratch, name) for name in ("train.csv", "test.csv", "m.lect"))
        for path in (train, test):
            rows.filter(split=path.stem).select("text", "label").write_csv(path)
        for method in arguments.methods:
            if method == "scikit-learn":
                seconds, memory, score = run_python(__file__, "--peer", train, test)
            else:
                flags = ["--multilabel", "-o", model, *["--pretrained"] * (method == "pretrained")]
                seconds, memory, _ = run_python("-m", "lect", "classify", "train", train, *flags)
                found = lect_command("test", model, test)
                score = f"{100 * found['macro_f1']:.1f}, micro-F1 {100 * found['micro_f1']:.1f}"
            print(f"{method}: {seconds:.1f} s, {memory:.0f} MB, macro-F1 {score}", flush=True)


if __name__ == "__main__":
    peer(*sys.argv[2:]) if sys.argv[1:2] == ["--peer"] else main()
