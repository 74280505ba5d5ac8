"""Files saved by released versions, from passages of the demo's State of the Union addresses."""

from pathlib import Path

import pytest

import lect

STORED = Path(__file__).parent / "stored"
TEXT = "We will protect health care for every child."


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("linear-v1", "p_Democratic", 0.465464),
        ("votes-v1", "p_Democratic", 0.600719),
        ("trees-v1", "p_Democratic", 0.824929),
        ("regressor-v1", "predicted", 2007.483559),
    ],
)
def test_stored_models_predict_as_they_did(name, column, expected):
    model = lect.load(STORED / f"{name}.lect")
    assert model.predict_frame([TEXT])[column].item() == pytest.approx(expected, rel=1e-4)
    assert model.explain(TEXT).to_frame().height


def test_models_of_format_2_predict_as_they_did():
    several, embedded = (
        lect.load(STORED / f"{name}-2.lect") for name in ("multilabel", "embeddings")
    )
    assert several.predict_proba(["clinic and tax"])[0] == pytest.approx(
        [0.1595, 0.9989, 0.9989], abs=1e-4
    )
    embedded = embedded.with_encoder(lect.Embeddings(["new"], [[0.3, 1, 0]]))
    assert embedded.predict_proba(["new"])[0] == pytest.approx([0.1792, 0.8208], abs=1e-4)
