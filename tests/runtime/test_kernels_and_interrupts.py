"""Interruption, and installs where nothing can be written."""

import io
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lect
from lect.core.errors import import_extra


def test_a_missing_extra_prints_its_install_command():
    with pytest.raises(lect.LectError, match=r'pip install "\.\[bart\]"'):
        import_extra("no_such_module", "bart", "The bart method")


def test_kernels_run_without_a_writable_cache(tmp_path):
    package = tmp_path / "lect"
    shutil.copytree(
        Path(lect.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in a folder's place can't be written to, even by root.
    for blocked in (package / "text" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    environment = {**os.environ, "HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        environment.pop(name, None)
    script = (
        "import numba; from lect.text.characters import code_points;"
        "print(code_points('a')[0], 'lect-' in numba.config.CACHE_DIR)"
    )
    found = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert found == "97 True\n"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_kernel_cache_is_compiled_again(tmp_path, pattern):
    script = "from lect.text.characters import code_points; print(code_points('a')[0])"
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    for content in (b"", b"\x80\x05garbled", None):
        found = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        files = list(tmp_path.rglob(pattern))
        assert found == "97\n" and max(file.stat().st_size for file in files) > 100
        for file in files if content is not None else ():
            file.write_bytes(content)


def test_ctrl_c_leaves_no_partial_output(tmp_path):
    (tmp_path / "many.txt").write_text("We will protect health care for every child.\n" * 1_000_000)
    model = Path(__file__).parents[1] / "classify" / "stored" / "linear-v1.lect"
    command = [
        sys.executable,
        "-m",
        "lect",
        "classify",
        "predict",
        model,
        "many.txt",
        "-o",
        "o.csv",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not any(part.stat().st_size for part in tmp_path.glob(".*partial*")):
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, [path.name for path in tmp_path.iterdir()]) == (130, ["many.txt"])


STUCK = """
import hashlib
from lect.cli.common import COMMON
from lect.io.paths import atomic_path, scratch_folder

with COMMON.run(), atomic_path("out.lect") as partial, scratch_folder(partial.parent) as folder:
    (folder / "spilled").touch()
    print("ready", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # an hour, and as deaf as a kernel
"""


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_command_stops_in_the_middle_of_a_kernel_and_cleans_up(tmp_path, sent):
    (tmp_path / "out.lect").write_text("the earlier model")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", STUCK], cwd=tmp_path, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(0.1)
            process.send_signal(sent)
            assert process.wait(60) == 128 + sent
        finally:
            process.kill()
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"out.lect": "the earlier model"}


def test_a_closed_stderr_loses_no_work(cli, monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    Path("texts.csv").write_text("text\none\ntwo\n")
    monkeypatch.setattr(sys, "stderr", Closed())
    assert cli("classify", "sample", "texts.csv", "-n", 1, "-o", "drawn.csv").status == 0
