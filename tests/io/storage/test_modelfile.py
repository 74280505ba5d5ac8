import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

from lect.core.errors import LectError
from lect.io.storage import modelfile
from lect.io.storage.modelfile import pack_strings, read_model, write_model

GRID = np.arange(12.0).reshape(3, 4)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "m.lect"
    arrays = {
        "strided": GRID.T[::2],
        "rows": np.array([0, 5]),
        **pack_strings("s", ["é", "", "你"]),
    }
    write_model(path, "toy", {"answer": 42}, arrays)
    return path


def test_round_trip_is_plain_safetensors(saved):
    stored = read_model(saved, ["toy"])
    assert (stored.metadata, stored.strings("s")) == ({"answer": 42}, ["é", "", "你"])
    assert (stored.array("strided", np.float64, (2, None)) == GRID.T[::2]).all()
    assert (load_file(saved)["strided"] == GRID.T[::2]).all()


def test_accessors_refuse_what_a_kernel_would_misread(saved):
    stored = read_model(saved, ["toy"])
    for read in (
        lambda: stored.array("rows", np.int64, below=5),
        lambda: stored.array("rows", np.int32),
        lambda: stored.array("rows", np.int64, (3,)),
        lambda: stored.offsets("rows", 4),
    ):
        with pytest.raises(LectError, match="damaged"):
            read()


def test_other_kinds_and_newer_versions(saved, tmp_path, monkeypatch):
    with pytest.raises(LectError, match="holds a toy model"):
        read_model(saved, ["dialect"])
    with monkeypatch.context() as patch:
        patch.setattr(modelfile, "FORMAT_VERSION", 99)
        write_model(tmp_path / "new.lect", "toy", {}, {})
    with pytest.raises(LectError, match="newer lect"):
        read_model(tmp_path / "new.lect", ["toy"])


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_a_cut_or_changed_file_is_refused_or_reads_the_same(saved, data):
    whole = saved.read_bytes()
    at = data.draw(st.integers(0, len(whole) - 1))
    tail = data.draw(st.sampled_from([b"", whole[at + 1 :]]))
    broken = saved.with_name("broken.lect")
    broken.unlink(missing_ok=True)
    broken.write_bytes(whole[:at] + data.draw(st.binary(max_size=1)) + tail)
    try:
        stored = read_model(broken, ["toy"])
    except LectError:
        return
    assert stored.metadata == {"answer": 42}
    assert (stored.arrays["strided"] == GRID.T[::2]).all()
