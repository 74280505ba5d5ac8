import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest

from lect import LectError, listening
from lect.pretrained import hub
from tests.pretrained import tiny_llama


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LECT_CACHE", str(tmp_path / "cache"))
    tiny_llama.write(tmp_path / "tiny")
    return tmp_path / "tiny"


def test_a_folder_gives_its_configuration_tokenizer_and_weights(folder):
    files, tensors = hub.resolve(str(folder)), tiny_llama.write(folder)
    assert files.config == tiny_llama.CONFIG
    assert files.json("modules.json") is None
    assert len(files.tokenizer().encode(" the train").ids) == 2
    assert set(files.tensors()) == set(tensors)
    assert all(np.array_equal(files.tensors()[name], tensors[name]) for name in tensors)


def test_bfloat16_is_read(folder):
    header = json.dumps({"x": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    content = len(header).to_bytes(8, "little") + header + bytes.fromhex("803f49c0")
    (folder / "model.safetensors").write_bytes(content)
    assert hub.resolve(folder).tensors()["x"].tolist() == [1, -3.140625]


def test_a_different_model_is_refused_and_a_moved_one_is_not(folder, tmp_path):
    saved = json.loads(json.dumps(hub.resolve(folder).identity.store()))
    identity = hub.ModelIdentity.restore(saved)
    assert identity.open().folder == folder
    assert identity.open(shutil.copytree(folder, tmp_path / "moved")).folder.name == "moved"
    for change in ({"seed": 1}, {"rope_theta": 5}):
        tiny_llama.write(folder, **change)
        with pytest.raises(LectError, match="not the pretrained model"):
            identity.open()
    shutil.rmtree(folder)
    with pytest.raises(LectError, match="put the folder back"):
        identity.open()


def test_pickled_and_damaged_weights_are_refused(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(LectError, match="Could not read the weights"):
        hub.resolve(folder).tensors()
    weights.rename(folder / "pytorch_model.bin")
    with pytest.raises(LectError, match=r"no model\.safetensors.*never loads pickled"):
        hub.resolve(folder)


def test_a_conversion_happens_once_in_a_private_folder_and_a_failure_leaves_nothing(folder):
    files, calls = hub.resolve(folder), []
    with pytest.raises(LectError, match="no such tensor"):
        files.converted("trial", lambda target: {}["no such tensor"])
    assert not list(hub.cache_folder("converted").iterdir())
    for _ in range(2):
        target = files.converted("trial", lambda target: calls.append((target / "a").touch()))
    assert len(calls) == 1 and (target / "a").exists()
    assert os.name == "nt" or not target.stat().st_mode & 0o077


def test_the_first_download_says_its_size_and_shows_progress(folder, monkeypatch):
    heard, fetched = [], []

    def snapshot(name, local_files_only=False, dry_run=False, tqdm_class=None, **_):
        if local_files_only and not fetched:
            raise FileNotFoundError
        if dry_run:
            names = (path.name for path in folder.iterdir())
            return [SimpleNamespace(filename=n, file_size=10**7, will_download=True) for n in names]
        for _ in range(0 if local_files_only else 2):
            fetched.append(tqdm_class(unit="B", total=0).update(3e7))
        return str(folder)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    with listening(SimpleNamespace(note=heard.append, progress=lambda *step: heard.append(step))):
        assert hub.resolve("some/model").identity == hub.resolve("some/model").identity
    assert "some/model (30.0 MB)" in heard[0]
    assert heard[1:] == [("Downloading some/model", done, 3e7) for done in (0, 3e7)]


def test_offline_a_missing_model_gets_a_clear_error(tmp_path):
    script = "from lect.pretrained.hub import resolve; resolve('some/model')"
    settings = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", script], env=settings, capture_output=True, text=True
    )
    assert "LectError: some/model is not in this machine's cache" in run.stderr
