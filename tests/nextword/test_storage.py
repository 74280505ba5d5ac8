import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import lect
from lect import LectError, Profile
from lect.io.storage.modelfile import read_model, write_model

STORED = Path(__file__).parent / "stored"


def test_saving_and_loading_change_nothing(model, unseen, tmp_path):
    model.save(tmp_path / "m.lect")
    loaded = lect.load(tmp_path / "m.lect")
    assert loaded.describe().to_dict() == model.describe().to_dict()
    for end in range(0, 200, 7):
        text = unseen[2][:end]
        assert loaded.explain(text).to_frame().equals(model.explain(text).to_frame())


def test_files_of_format_1_open(tmp_path):
    model = lect.load(STORED / "model-1.lect")
    assert model.suggest("the United ", 1) == ["States"]
    assert "word classes" in model.explain("We ").to_frame().columns
    with Profile(shutil.copy(STORED / "profile-1.db", tmp_path)) as profile:
        assert model.suggest("Melan", profile=profile) == ["Melania"]
        assert profile.words().to_dict()["blocked"] == ["war"]


def test_files_of_format_2_open(tmp_path):
    model = lect.load(STORED / "model-2.lect")  # of simulated text
    assert model.predict(["We saw the ", "It was a "]) == ["Big", "big"]
    with Profile(shutil.copy(STORED / "profile-2.db", tmp_path)) as profile:
        assert model.suggest("addr", 1, profile) == ["12 Mill Lane"]
        assert model.suggest("Zorb", 1, profile) == ["Zorblat"]
        assert profile.words().to_dict()["blocked"] == ["top"]


def test_a_case_table_of_the_wrong_size_is_refused(tmp_path):
    stored = read_model(STORED / "model-2.lect", ["next-word"])
    arrays = {**stored.arrays, "case.table": stored.arrays["case.table"][:0]}
    write_model(tmp_path / "bad.lect", stored.kind, stored.metadata, arrays)
    with pytest.raises(LectError, match="damaged"):
        lect.load(tmp_path / "bad.lect")


def rewritten(tmp_path, name, change):
    stored = read_model(STORED / "model-1.lect", ["next-word"])
    arrays = {**stored.arrays, name: change(stored.arrays[name].copy())}
    write_model(tmp_path / "bad.lect", stored.kind, stored.metadata, arrays)
    return tmp_path / "bad.lect"


def setting(at, value):
    def change(array):
        array.reshape(-1)[at] = value
        return array

    return change


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("ngrams.words", setting(-1, 10**6)),
        ("ngrams.words", setting(3, 4)),
        ("ngrams.children", setting(5, 10**6)),
        ("ngrams.children", setting(0, 0)),
        ("ngrams.children", setting(-1, 10**6)),
        ("ngrams.bounds", setting(1, 9)),
        ("ngrams.small_counts", setting(-1, 255)),
        ("network.classes", setting(5, 3000)),
        ("network.ranks", setting(5, 30_000)),
        ("network.ranks", setting(5, -1)),
        ("network.inputs", lambda inputs: inputs[:50]),
        ("network.inputs", setting(7, np.nan)),
        ("words.utf8", setting(1, 10)),
        ("gate", setting(0, np.inf)),
    ],
)
def test_a_bad_index_is_refused_even_under_a_right_checksum(tmp_path, name, change):
    with pytest.raises(LectError, match="damaged"):
        lect.load(rewritten(tmp_path, name, change))


def test_no_array_can_be_short_or_garbled_unnoticed(tmp_path):
    random = np.random.default_rng(0)
    for name in read_model(STORED / "model-1.lect", ["next-word"]).arrays:
        if name not in ("words.utf8", "network.inputs"):
            with pytest.raises(LectError, match="damaged"):
                lect.load(rewritten(tmp_path, name, lambda array: array[:-1]))
        with suppress(LectError):
            model = lect.load(rewritten(tmp_path, name, random.permutation))
            for text in ("", "of the ", "Amer", "Amreic"):
                assert len(model.explain(text).to_frame()) <= 3


def test_predicting_imports_no_heavy_library():
    script = (
        "import sys, lect; lect.load(sys.argv[1]).suggest('of the ')\n"
        "print([m for m in ('sklearn', 'matplotlib', 'scipy.optimize') if m in sys.modules])"
    )
    command = [sys.executable, "-c", script, STORED / "model-1.lect"]
    assert subprocess.check_output(command, text=True).strip() == "[]"
