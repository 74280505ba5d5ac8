from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import pearsonr

import lect
from lect.core.messages import collect_notes
from lect.report.scale import build
from lect.scale import wordfish


def simulated(texts, words, seed=0):
    random = np.random.default_rng(seed)
    truth = random.normal(size=texts)
    truth = (truth - truth.mean()) / truth.std(ddof=1)
    logs = random.normal(0, 0.4, (texts, 1)) + random.normal(1, 0.7, words)
    return random.poisson(np.exp(logs + np.outer(truth, random.normal(0, 0.4, words)))), truth


def as_texts(counts):
    words = np.array([f"w{word}" for word in range(counts.shape[1])])
    texts = [" ".join(words.repeat(row)) for row in counts]
    return pl.DataFrame({"id": [f"t{row}" for row in range(len(counts))], "text": texts})


@pytest.fixture
def textbook():
    """The worked example of Laver, Benoit and Garry (2003)."""
    hump = [2, 3, 10, 22, 45, 78, 115, 146, 158, 146, 115, 78, 45, 22, 10, 3, 2]
    counts = np.array([np.pad(hump, (start, 20 - start)) for start in (0, 5, 10, 15, 20, 7)])
    return as_texts(counts).with_columns(score=pl.Series([-1.5, -0.75, 0, 0.75, 1.5, None]))


def test_wordscores_gives_the_published_figures(textbook):
    result = lect.scale_texts(textbook, score="score")
    assert result.positions[-1] == pytest.approx(-0.448, abs=5e-4)
    assert result.errors[-1] == pytest.approx(0.0119, abs=5e-5)


def test_rescalings(textbook):
    raw = lect.scale_texts(textbook, score="score")
    spread = lect.scale_texts(textbook, score="score", rescale="mv")
    assert spread.positions[[0, 4]] == pytest.approx([-1.5, 1.5])
    assert spread.errors / raw.errors == pytest.approx(1.5 / raw.positions[4])
    with pytest.raises(lect.LectError, match="at least 2"):
        lect.scale_texts(textbook, score="score", rescale="lbg")
    fewer = textbook.with_columns(score=pl.Series([-1.5, None, 0, None, 1.5, None]))
    others = lect.scale_texts(fewer, score="score", rescale="lbg").positions[1::2]
    assert others.std(ddof=1) == pytest.approx(1.5)


def test_a_left_out_reference_is_scored_as_if_it_had_no_score():
    counts, truth = simulated(12, 60)
    data = as_texts(counts // 3).with_columns(score=truth + 2000)
    result = lect.scale_texts(data, score="score")
    blanked = data.with_columns(data["score"].clone().scatter(3, None))
    assert result.left_out[3] == pytest.approx(
        lect.scale_texts(blanked, score="score").positions[3]
    )
    expected = pearsonr(result.left_out, truth)
    assert astuple(result.validity()) == pytest.approx(
        (expected[0], *expected.confidence_interval())
    )


def test_wordfish_solves_its_equations():
    counts, _ = simulated(12, 80)
    fit = wordfish.fit_wordfish(sparse.csr_matrix(counts, dtype=float))
    odds = np.exp(fit.frequencies + np.outer(fit.positions, fit.weights))
    expected = odds / odds.sum(axis=1, keepdims=True) * counts.sum(axis=1, keepdims=True)
    assert expected.sum(axis=0) == pytest.approx(counts.sum(axis=0), rel=1e-3)
    assert fit.positions @ (counts - expected) == pytest.approx(fit.weights / 9, abs=0.01)
    design = np.stack([np.ones(80), fit.weights])
    for text in range(12):
        information = (design * expected[text]) @ design.T + np.diag([0, 1])
        assert fit.errors[text] == pytest.approx(np.linalg.inv(information)[1, 1] ** 0.5)
        pull = fit.weights @ (counts - expected)[text] - fit.positions[text]
        assert abs(pull) * fit.errors[text] ** 2 < 0.03


def test_wordfish_recovers_simulated_positions_and_the_grid_is_exact_enough(monkeypatch):
    counts, truth = simulated(300, 400)
    matrix = sparse.csr_matrix(counts, dtype=float)
    fit = wordfish.fit_wordfish(matrix)
    misses = np.abs(fit.positions * np.sign(fit.positions @ truth) - truth)
    assert 0.91 < (misses < 1.96 * fit.errors).mean() < 0.99
    monkeypatch.setattr(wordfish, "_FEW_CELLS", np.inf)
    exact = wordfish.fit_wordfish(matrix)
    assert fit.positions == pytest.approx(exact.positions, abs=1e-4)
    assert fit.errors == pytest.approx(exact.errors, rel=1e-3)


def test_texts_and_both_tables_of_counts_agree_in_any_order():
    counts, _ = simulated(8, 50)
    texts = as_texts(counts)
    expected = lect.scale_texts(texts).positions
    assert (lect.scale_texts(texts.reverse()).positions[::-1] == expected).all()
    wide = texts.select("id").hstack(pl.DataFrame(counts, orient="row"))
    assert lect.scale_texts(wide, wide=True).positions == pytest.approx(expected, abs=1e-3)
    long = wide.unpivot(index="id").with_columns(party=pl.col("id") < "t4").reverse()
    result = lect.scale_texts(long, word="variable", count="value", by="party")
    assert result.positions[::-1] == pytest.approx(expected, abs=1e-3)
    assert result.to_frame().columns == [
        "id",
        "party",
        "low",
        "high",
        "robust_se",
        "position",
        "se",
    ]
    assert result.by_group()["texts"].to_list() == [4, 4]


def test_the_direction_follows_names_or_scores():
    counts, truth = simulated(10, 50)
    data = as_texts(counts).with_columns(up=truth, down=-truth)
    up, down = (lect.scale_texts(data, method="wordfish", score=score) for score in ("up", "down"))
    assert up.validity().value > 0.9 and (up.positions == -down.positions).all()
    assert up.words["word"][0] == down.words["word"][-1]
    top = f"T{truth.argmax()}"
    assert (lect.scale_texts(data, low=top).positions == down.positions).all()
    assert (lect.scale_texts(data, high=top).positions == up.positions).all()


def test_a_text_with_no_usable_word_gets_no_position(textbook):
    extra = pl.DataFrame({"id": ["empty", "foreign"], "text": ["", "bonjour"]})
    with collect_notes() as notes:
        result = lect.scale_texts(pl.concat([textbook, extra], how="diagonal"), score="score")
    assert result.to_frame()["position"].is_null().to_list() == [False] * 6 + [True] * 2
    assert "2 of the texts" in notes[0]
    positions = lect.scale_texts(result.table).positions
    assert positions[:6] == pytest.approx(lect.scale_texts(textbook).positions)
    assert np.isnan(positions[6:]).all()
    assert "Reference text" in build(result).html()


def test_many_texts_are_plotted_by_rank():
    data = as_texts(simulated(70, 30)[0]).with_columns(group=pl.int_range(70) % 10)
    assert "Rank of the text" in build(lect.scale_texts(data, by="group")).html()


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        ({"text": ["a b", "b c"]}, {}, "at least 3 texts"),
        ({"text": ["a b"] * 3}, {}, "same rates"),
        ({"text": ["a", "a b", "b"], "s": [1, 1, None]}, {"score": "s"}, "at least 2 texts"),
        ({"text": ["a", "a b", "b"]}, {"method": "wordscores"}, "`score`"),
        ({"text": ["a", "a b", "b"]}, {"low": "Smith"}, "no text 'Smith'"),
        ({"doc": ["x"], "word": ["a"], "count": [1]}, {}, "`word` and `count`"),
        ({"doc": ["x", "y"], "a": [1, 0.5]}, {"wide": True}, "Row 2 .* whole counts"),
        ({"doc": ["x", "y"], "a": ["1", "2"], "b": ["1", "z"]}, {"wide": True}, "'b'.*row 2"),
    ],
)
def test_mistakes(data, settings, message):
    with pytest.raises(lect.LectError, match=message):
        lect.scale_texts(data, **settings)


def test_wordscores_asks_for_its_scores():
    with pytest.raises(lect.LectError, match="needs `score`"):
        lect.scale_texts(as_texts(simulated(4, 10)[0]), method="wordscores")


def test_robust_errors_follow_a_dense_sandwich():
    random = np.random.default_rng(0)
    rates = np.exp(np.outer(random.normal(size=12), random.normal(0, 0.4, 80)))
    counts = random.poisson(20 * rates * random.gamma(3, 1 / 3, rates.shape)).astype(float)
    fit = wordfish.fit_wordfish(sparse.csr_matrix(counts))
    shares = np.exp(fit.frequencies + np.outer(fit.positions, fit.weights))
    shares /= shares.sum(axis=1, keepdims=True)
    gaps = fit.weights - (shares @ fit.weights)[:, None]
    middle = np.square(gaps * (counts - shares * counts.sum(axis=1, keepdims=True))).sum(axis=1)
    ratios = fit.robust_errors / (np.sqrt(middle) * fit.errors**2)
    # Texts whose own residuals exceed the pooled dispersion share one factor, the least.
    assert np.isclose(ratios, ratios.min(), rtol=1e-3).sum() >= 3 and 1.2 < ratios.min() < 3
