import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax

import lect
from lect.linear.path import cross_validate_path, fit_path
from lect.report.figures import render
from lect.report.text_models.paths import error_figure, path_figure

ROWS = 240
FOLDS = np.arange(ROWS) % 4


def problem(kind, features=60):
    random = np.random.default_rng(1)
    counts = random.poisson(2 / np.arange(1, features + 1) ** 0.7, (ROWS, features))
    signal = (counts[:, :6] - counts[:, :6].mean(axis=0)) @ random.normal(size=(6, 3))
    noisy = signal + random.gumbel(size=signal.shape)
    targets = {
        "binary": noisy[:, :2].argmax(1),
        "multi": noisy.argmax(1),
        "number": noisy[:, 0] + 9,
    }
    family = "least-squares" if kind == "number" else "logistic"
    return sparse.csr_matrix(counts.astype(float)), targets[kind], family


def residuals(kind, targets, scores):
    if kind == "multi":
        return np.eye(3)[targets] - softmax(scores, axis=1)
    return targets[:, None] - (expit(scores) if kind == "binary" else scores)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("kind", ["binary", "multi", "number"])
def test_the_optimality_conditions_hold(kind, l1_ratio):
    matrix, targets, family = problem(kind)
    weights = np.random.default_rng(0).integers(0, 4, ROWS)
    penalties = np.geomspace(0.5, 0.004, 12)
    path = fit_path(
        matrix, targets, family, l1_ratio, weights=weights, penalties=penalties, tolerance=1e-13
    )
    for at, penalty in enumerate(penalties):
        b = path.coefficients(at).T
        pull = residuals(kind, targets, matrix @ b + path.intercepts[at]) * weights[:, None]
        slopes = matrix.T @ pull / weights.sum() - penalty * (1 - l1_ratio) * b
        assert np.abs(pull.sum(axis=0) / weights.sum()).max() < 1e-5
        assert np.abs(slopes - penalty * l1_ratio * np.sign(b))[b != 0].max(initial=0) < 1e-5
        assert np.abs(slopes[b == 0]).max(initial=0) <= penalty * l1_ratio + 1e-5
        assert path.kept[at] == b.any(axis=1).sum()


def test_the_default_tolerance_reaches_scikit_learns_objective():
    from sklearn.linear_model import LogisticRegression, lasso_path

    matrix, targets, _ = problem("binary", 400)
    path = fit_path(matrix, targets)
    assert path.kept[0] == 0 < path.kept[1]
    penalty = path.penalties[30]
    peer = LogisticRegression(C=1 / (ROWS * penalty), l1_ratio=1, solver="liblinear", tol=1e-7)
    peer.set_params(**({"penalty": "l1"} if peer.get_params().get("penalty") == "l2" else {}))
    peer.set_params(intercept_scaling=100, max_iter=10_000, random_state=0).fit(matrix, targets)

    def objective(b, intercept):
        scores = matrix @ b + intercept
        return (np.logaddexp(0, scores) - targets * scores).mean() + penalty * np.abs(b).sum()

    ours = objective(path.coefficients(30)[0], path.intercepts[30])
    assert ours == pytest.approx(objective(peer.coef_[0], peer.intercept_), rel=5e-5)

    matrix, targets, family = problem("number")
    path, dense = fit_path(matrix, targets, family), matrix.toarray()
    theirs = lasso_path(dense - dense.mean(axis=0), targets, alphas=path.penalties, tol=1e-9)[1]
    assert path.coefficients(25)[0] == pytest.approx(theirs[:, 25], abs=2e-3)


def test_one_small_penalty_on_separable_rows_converges():
    matrix, targets = np.array([[0, 1], [0, 2], [300.0, 1], [900, 2]]), np.array([0, 0, 1, 1])
    path = fit_path(matrix, targets, penalties=[1e-4], tolerance=1e-12)
    pull = residuals("binary", targets, matrix @ path.coefficients(0).T + path.intercepts[0])
    assert matrix[:, 0] @ pull / 4 == pytest.approx(1e-4, rel=0.01)


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("kind", ["binary", "number"])
def test_cross_validation_equals_separate_fits(kind, forward):
    matrix, targets, family = problem(kind)
    found = cross_validate_path(
        matrix, targets, FOLDS, family, rule="one-se", forward=forward, tolerance=1e-12
    )
    errors = []
    for fold in range(forward, 4):
        train, test = fold > FOLDS if forward else fold != FOLDS, fold == FOLDS
        path = fit_path(
            matrix[train], targets[train], family, penalties=found.penalties, tolerance=1e-12
        )
        scores = np.hstack(
            [matrix[test] @ path.coefficients(at).T + b for at, b in enumerate(path.intercepts)]
        )
        truth = targets[test, None]
        deviance = 2 * np.minimum(np.logaddexp(0, scores) - truth * scores, np.log(1e5))
        errors.append((deviance if kind == "binary" else (truth - scores) ** 2).mean(axis=0))
        assert found.scores[test, 0] == pytest.approx(scores[:, found.chosen], abs=1e-3)
    mean, error = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / len(errors) ** 0.5
    assert found.errors == pytest.approx(mean, abs=2e-3)
    assert found.standard_errors == pytest.approx(error, abs=2e-3)
    assert found.minimum == mean.argmin() < len(mean) - 1 < 80
    assert found.chosen == np.flatnonzero(mean <= (mean + error)[mean.argmin()])[0]
    assert np.isnan(found.nested_scores).any(axis=1).tolist() == (forward & (FOLDS == 0)).tolist()


def test_threads_and_row_order_change_nothing():
    matrix, targets, _ = problem("multi")
    order = np.random.default_rng(0).permutation(ROWS)
    with lect.using(jobs=1):
        alone = cross_validate_path(matrix, targets, FOLDS)
    with lect.using(jobs=3):
        assert (cross_validate_path(matrix, targets, FOLDS).scores == alone.scores).all()
    shuffled = cross_validate_path(matrix[order], targets[order], FOLDS[order])
    assert shuffled.coefficients == pytest.approx(alone.coefficients, abs=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_class_in_one_fold_and_useless_columns(l1_ratio):
    matrix, targets, _ = problem("binary", 8)
    matrix = sparse.hstack([matrix, np.ones((ROWS, 1)), np.zeros((ROWS, 1))])
    targets[0] = 2
    found = cross_validate_path(matrix, targets, FOLDS, l1_ratio=l1_ratio)
    assert np.isfinite(found.scores).all()
    assert np.abs(found.coefficients[:, -2:]).max() < 1e-6
    assert (found.scores.argmax(axis=1) == targets).mean() > 0.7


def test_the_plots_name_the_largest_coefficients():
    matrix, targets, _ = problem("binary")
    found = cross_validate_path(matrix, targets, FOLDS)
    _, features, traces = found.path.traces(found.chosen)
    assert features[0] == np.abs(found.coefficients).argmax()
    names = [f"word{feature}" for feature in features]
    figure = path_figure(found.penalties, found.path.kept, traces, names, found.chosen)
    assert names[0].encode() in render(figure, "svg")
    curve = (found.errors, found.standard_errors, found.minimum, found.one_se)
    assert b"Least error" in render(error_figure(found.penalties, found.path.kept, *curve), "svg")
    assert render(path_figure(found.penalties, found.path.kept, traces[:, :0], [], 0), "svg")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"targets": np.zeros(ROWS)}, "2 different labels"),
        ({"targets": np.zeros(3)}, "one label"),
        ({"folds": np.zeros(ROWS, int)}, "at least 2 folds"),
        ({"penalties": [0.1, 0.2]}, "fall"),
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"matrix": np.full((ROWS, 1), np.nan)}, "missing"),
    ],
)
def test_mistakes(changes, message):
    matrix, targets, _ = problem("binary")
    with pytest.raises(lect.LectError, match=message):
        cross_validate_path(**{"matrix": matrix, "targets": targets, "folds": FOLDS, **changes})


@pytest.mark.parametrize("classes", [2, 3])
def test_a_confidently_wrong_row_does_not_send_its_own_word_away(classes):
    targets = np.r_[np.zeros(5000), np.ones(30), np.full(30 * (classes - 2), 2), 1]
    matrix = np.zeros((len(targets), 2))
    matrix[:5000, 0], matrix[-1] = 1, (2, 0.05)
    path = fit_path(matrix, targets, penalties=np.geomspace(1e-3, 1e-6, 7), tolerance=1e-10)
    assert 0 < np.abs(path.coefficients(6)[:, 1]).max() < 1000


@pytest.mark.parametrize("features", [2, 60, 2000])
def test_least_squares_ridge_equals_scikit_learns_in_every_fold(features):
    from sklearn.linear_model import Ridge

    matrix, targets, family = problem("number", max(features, 6))
    matrix, folds = matrix[:, :features], np.arange(ROWS) % 10
    weights, penalties = 1 + np.arange(ROWS) % 3, np.geomspace(1, 1e-5, 6)
    found = cross_validate_path(
        matrix, targets, folds, family, 0, weights=weights, penalties=penalties, tolerance=1e-12
    )

    def peer(rows, penalty):
        model = Ridge(penalty * weights[rows].sum())
        return model.fit(matrix[rows].toarray(), targets[rows], weights[rows])

    for fold in (0, 9):
        model = peer(folds != fold, penalties[found.chosen])
        theirs = model.predict(matrix[folds == fold].toarray())
        assert found.scores[folds == fold, 0] == pytest.approx(theirs, abs=1e-4)
    model = peer(folds >= 0, penalties[-1])
    assert found.path.coefficients(5)[0] == pytest.approx(model.coef_, abs=1e-3)
    assert found.path.intercepts[5, 0] == pytest.approx(model.intercept_, abs=1e-3)
