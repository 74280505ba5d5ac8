"""Classifying texts with scikit-learn and pandas. Libraries load only where a script needs them."""

import pickle
from importlib import import_module
from pathlib import Path

BOOSTING = {"n_estimators": 200, "max_depth": 6, "max_features": "sqrt"}
LEARNERS = {
    "svm": ("svm", "LinearSVC", {}),
    "ridge": ("linear_model", "LogisticRegression", {"C": 10}),
    "bayes": ("naive_bayes", "MultinomialNB", {"alpha": 0.1}),
    "knn": (
        "neighbors",
        "KNeighborsClassifier",
        {"n_neighbors": 15, "metric": "cosine", "n_jobs": -1},
    ),
    "lasso": (
        "linear_model",
        "LogisticRegression",
        {"C": 10, "l1_ratio": 1, "solver": "liblinear"},
    ),
    "forest": ("ensemble", "RandomForestClassifier", {"n_jobs": -1}),
    "boosting": ("ensemble", "GradientBoostingClassifier", BOOSTING),
    "numbers": ("linear_model", "Ridge", {}),
}


def read(path):
    import pandas as pd

    return pd.read_csv(path, dtype=str, keep_default_na=False)


def vectorizer(chars=True, **options):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **options)
    if not chars:
        return words
    return make_union(
        words, TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, **options)
    )


def learner(method):
    """The nearest counterpart of each of lect's methods."""
    if method == "several":
        from sklearn.multiclass import OneVsRestClassifier

        return OneVsRestClassifier(learner("svm"))
    module, name, options = LEARNERS[method]
    model = getattr(import_module(f"sklearn.{module}"), name)(**options)
    if module != "ensemble":
        return model
    from sklearn.feature_selection import SelectKBest, chi2
    from sklearn.pipeline import make_pipeline

    return make_pipeline(SelectKBest(chi2, k=3000), model)


def _has_chars(texts, method):
    """As in lect: not for long texts, the lasso or trees."""
    short = sum(map(len, texts)) <= 1000 * len(texts)
    return short and method not in ("lasso", "forest", "boosting")


def pipeline(texts, method="svm"):
    from sklearn.pipeline import make_pipeline

    return make_pipeline(vectorizer(_has_chars(texts, method)), learner(method))


def fit(texts, labels, method="svm"):
    """Five folds on all cores, then a refit. Unlike lect, it tunes and calibrates nothing."""
    from sklearn.model_selection import cross_val_predict

    model = pipeline(texts, method)
    predicted = cross_val_predict(model, texts, labels, cv=5, n_jobs=-1)
    return model.fit(texts, labels), predicted


def train(path, output, method="svm"):
    from sklearn.metrics import classification_report

    data = read(path)
    labels = data["label"].astype(float) if method == "numbers" else data["label"]
    labels = labels.str.get_dummies("|") if method == "several" else labels
    model, predicted = fit(data["text"].tolist(), labels.to_numpy(), method)
    Path(output).write_bytes(pickle.dumps(model))
    if method != "numbers":
        print(classification_report(labels, predicted, zero_division=0))


def _score_fold(texts, labels, train, test):
    features, scores = {}, {}
    for method in ("svm", "ridge", "bayes", "knn", "lasso", "forest", "boosting"):
        if (chars := _has_chars(texts, method)) not in features:
            fitted = vectorizer(chars)
            features[chars] = fitted.fit_transform(texts[train]), fitted.transform(texts[test])
        known, unseen = features[chars]
        scores[method] = learner(method).fit(known, labels[train]).score(unseen, labels[test])
    return scores


def compare(path):
    """Seven untuned methods on five folds, vectorising once a fold."""
    from joblib import Parallel, delayed
    from sklearn.model_selection import StratifiedKFold

    data = read(path)
    texts, labels = data["text"].to_numpy(object), data["label"].to_numpy(object)
    folds = StratifiedKFold(5).split(texts, labels)
    print(Parallel(-1)(delayed(_score_fold)(texts, labels, *fold) for fold in folds))


def baselines(train, test):
    """Macro-F1 on the test rows of the usual strong baselines, each with C tuned on three folds."""
    import numpy as np
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import LinearSVC

    train, test, scores = read(train), read(test), {}

    def score(model, costs, known, unseen):
        search = GridSearchCV(model, {"C": costs}, scoring="f1_macro", cv=3)
        predicted = search.fit(known, train["label"]).predict(unseen)
        return 100 * f1_score(test["label"], predicted, average="macro")

    is_binary = train["label"].nunique() == 2
    for chars in {False, _has_chars(train["text"], "svm")}:
        features, name = vectorizer(chars, min_df=2), "word and character" if chars else "word"
        rows = features.fit_transform(train["text"]), features.transform(test["text"])
        scores[f"{name} SVM"] = score(LinearSVC(class_weight="balanced"), [0.1, 0.3, 1, 3], *rows)
        if is_binary:
            model = LogisticRegression(solver="liblinear", class_weight="balanced")
            scores[f"{name} logistic"] = score(model, [1, 3, 10, 30], *rows)
    if is_binary:  # Wang and Manning 2012
        features = CountVectorizer(ngram_range=(1, 2), binary=True)
        rows = features.fit_transform(train["text"]), features.transform(test["text"])
        first = (train["label"] == train["label"][0]).to_numpy()
        inside, outside = (1 + np.asarray(rows[0][part].sum(0)) for part in (first, ~first))
        ratio = np.log(inside / inside.sum() / (outside / outside.sum()))
        scaled = (part.multiply(ratio).tocsr() for part in rows)
        scores["NBSVM"] = score(LinearSVC(class_weight="balanced"), [0.01, 0.1], *scaled)
    return scores


def load(path):
    return pickle.loads(Path(path).read_bytes())


def scores(model, data):
    from sklearn.metrics import classification_report

    return classification_report(data["label"], model.predict(data["text"]), zero_division=0)


def test(model, path):
    print(scores(load(model), read(path)))


def labelled(model, data):
    margins = model.decision_function(data["text"]).reshape(len(data), -1)
    return data.assign(**{f"score_{at}": column for at, column in enumerate(margins.T)})


def predict(model, path, output):
    labelled(load(model), read(path)).to_csv(output, index=False)


def explainer(model):
    """A function from a text to its label and its ten weightiest features."""
    names = model[0].get_feature_names_out()

    def explain(text):
        row = model[0].transform([text])
        pulls = row.data * model[1].coef_[0, row.indices]
        return model[1].predict(row)[0], names[row.indices[abs(pulls).argsort()[-10:]]].tolist()

    return explain


def explain(model, text):
    print(explainer(load(model))(text))


def _fold_share(texts, labels, rest, train, test):
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(vectorizer(min_df=2), LogisticRegression(C=30))
    model.fit(texts[train], labels[train])
    errors = labels[test] - model.predict_proba(texts[test])[:, 1]
    return model.predict_proba(rest)[:, 1].mean() + errors.mean()


def share(data):
    """Cross-prediction as it is usually written, with a word and character logistic regression."""
    from joblib import Parallel, delayed
    from sklearn.model_selection import KFold

    known, rest = data[data["label"] != ""], data[data["label"] == ""]["text"]
    texts, labels = (
        known["text"].to_numpy(object),
        (known["label"] == known["label"].min()).to_numpy(),
    )
    folds = KFold(5, shuffle=True, random_state=0).split(texts)
    return sum(Parallel(-1)(delayed(_fold_share)(texts, labels, rest, *f) for f in folds)) / 5


def shares(path):
    print(share(read(path)))


def regress(path):
    """Design-based supervised learning as it is usually written: OLS on a corrected outcome."""
    import pandas as pd
    import statsmodels.formula.api as smf

    data = pd.read_csv(path)
    errors = (data["label"] - data["guess"]).fillna(0) / data["label"].notna().mean()
    print(
        smf.ols("y ~ length", data.assign(y=data["guess"] + errors)).fit(cov_type="HC1").summary()
    )


def serve(path):
    """The same three routes over a pickled pipeline."""
    from io import BytesIO

    from peers.server import run

    model = load(path)
    explain = explainer(model)
    run(
        {
            "/api/explain": lambda body: explain(body["text"]),
            "/api/predict": lambda body: model.decision_function(body["texts"]).tolist(),
        },
        {"/api/table": lambda content: labelled(model, read(BytesIO(content))).to_csv(index=False)},
    )
