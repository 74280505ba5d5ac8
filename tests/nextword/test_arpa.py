import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lect import LectError, NextWordModel, tokenize
from lect.core.messages import collect_notes
from lect.nextword.evaluation import situations

ARPA = """Made by hand.

\\data\\
ngram 1=6
ngram 2=4
ngram 3=1

\\1-grams:
-2 <unk>
-99\t<s>\t-0.3
-1 </s>
-0.5 see -0.2
-0.6 you 0.1
-0.9 London

\\2-grams:
-0.1 <s> see -0.25
-0.2 see you
-0.4 you </s>
-0.3 you London

\\3-grams:
-0.05 <s> see London

\\end\\
"""


def load(tmp_path, text):
    (tmp_path / "m.arpa").write_bytes(text.encode())
    return NextWordModel.from_arpa(tmp_path / "m.arpa", encoding="utf-8")


def logs(model, line):
    predictor = model.predictor_
    return [math.log10(predictor.probability(*pair)) for pair in situations(predictor, [line])]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_imported_model_scores_by_the_backoff_rule(tmp_path, line_end):
    model = load(tmp_path, ARPA.replace("\n", line_end))
    assert logs(model, "see you see") == pytest.approx([-0.1, -0.45, -0.4, -1.2], abs=0.001)
    assert logs(model, "you what") == pytest.approx([-0.9, -1.9, -1], abs=0.001)
    assert model.suggest("See ") == ["London", "you", "see"]
    assert "ARPA" in str(model.describe())


@pytest.fixture(scope="module")
def ngrams(lines):
    return NextWordModel(mix=False, min_count=2).fit(lines[:400])


@pytest.mark.parametrize("name", ["m.arpa", "m.arpa.gz"])
def test_export_and_import_keep_every_score(ngrams, unseen, tmp_path, name):
    ngrams.to_arpa(tmp_path / name)
    NextWordModel.from_arpa(tmp_path / name).save(tmp_path / "m.lect")
    imported = NextWordModel.load(tmp_path / "m.lect")
    assert np.array_equal(imported.predictor_.index.values, ngrams.predictor_.index.values)
    for line in unseen[:10]:
        assert logs(imported, line) == logs(ngrams, line)


def test_kenlm_reads_the_export_and_agrees(ngrams, unseen, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    ngrams.to_arpa(tmp_path / "m.arpa")
    theirs = kenlm.Model(str(tmp_path / "m.arpa"))
    for line in unseen[:30]:
        expected = [score for score, _, _ in theirs.full_scores(" ".join(tokenize(line)))]
        assert logs(ngrams, line) == pytest.approx(expected, abs=1e-4)


def test_empty_orders_and_a_single_order_are_read(tmp_path):
    NextWordModel(order=6).fit(["hi"]).to_arpa(tmp_path / "m.arpa")
    assert NextWordModel.from_arpa(tmp_path / "m.arpa").suggest("h") == ["hi"]
    model = load(tmp_path, "\\data\\\nngram 1=2\n\\1-grams:\n-0.1 YES\n-1 NO\n\\end\\")
    assert model.suggest("well ") == ["yes", "no"]


def test_words_that_differ_in_case_are_merged(tmp_path):
    text = ARPA.replace("1=6", "1=7").replace("-1 </s>", "-1 </s>\n-1.5 You -0.7")
    text = text.replace("2=4", "2=5").replace("-0.2 see you", "-3 see You\n-0.2 see you")
    with collect_notes() as notes:
        model = load(tmp_path, text)
    assert "only in case" in notes[0]
    assert logs(model, "see you see") == pytest.approx([-0.1, -0.45, -0.4, -1.2], abs=0.001)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "not an ARPA file"),
        ("\\end\\", "", "cut short"),
        ("2=4", "2=3", "Line 20 .* should be"),
        ("2=4", "2=5", "Line 22 .* comes before all the 2-grams"),
        ("3=1", "3=999999999999", "Line 25 .* comes before"),
        ("ngram 2=4\n", "", "should count the 2-grams"),
        ("-0.2 see you", "x see you", "Line 18 .* probability"),
        ("-0.2 see you", "0.2 see you", "Line 18 .* probability"),
        ("-0.2 see you", "nan see you", "Line 18 .* probability"),
        ("-0.2 see you", "-0.2 see", "Line 18 .* not a 2-gram"),
        ("-0.2 see you", "-0.2 see you too", "Line 18 .* backoff"),
        ("-0.2 see you", "-0.2 see me", "Line 18 .* 1-grams lack"),
        ("-0.9 London", "-0.9 see", "twice"),
        ("<s> see London", "London see you", "not its context"),
        ("3=1", "3=1" + "".join(f"\nngram {n}=0" for n in range(4, 8)), "order 7"),
    ],
)
def test_a_malformed_file_is_refused_with_the_cause(tmp_path, old, new, message):
    with pytest.raises(LectError, match=message):
        load(tmp_path, ARPA.replace(old, new))


PIECES = [
    "",
    "\n",
    " ",
    "\t",
    "-inf",
    "inf",
    "1e99",
    "-",
    "\\",
    "0",
    "9",
    "<S>",
    "</s>",
    "\x00",
    "\xad",
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(15, len(ARPA)), st.integers(0, 6), st.sampled_from(PIECES)),
        max_size=3,
    )
)
def test_a_mangled_file_is_refused_or_works(tmp_path_factory, edits):
    text, folder = ARPA, tmp_path_factory.getbasetemp()
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    model = None
    with suppress(LectError):
        model = load(folder, text)
    if model is not None:
        model.save(folder / "m.lect")
        assert NextWordModel.load(folder / "m.lect").suggest("see ") == model.suggest("see ")
