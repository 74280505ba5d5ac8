"""Threads, notes, interruption, and installs where nothing can be written."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import lect
from lect.errors import import_extra
from lect.messages import collect_notes, note
from lect.parallel import imap_threads, map_threads


def test_threads_keep_order_and_pass_on_notes():
    def work(number):
        note(f"Saw {number % 2}.")
        return number, map_threads(lambda _: threading.get_ident(), range(3))

    with lect.using(jobs=3), collect_notes() as notes:
        numbers, inner_threads = zip(*map_threads(work, range(50)), strict=True)
    assert (numbers, set(notes)) == (tuple(range(50)), {"Saw 0.", "Saw 1."})
    assert all(len(set(threads)) == 1 for threads in inner_threads)


def test_a_lazy_map_reads_only_a_little_ahead():
    items = iter(range(1000))
    with lect.using(jobs=2):
        assert next(imap_threads(abs, items)) == 0
    assert next(items) <= 5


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


def test_ctrl_c_leaves_no_partial_output(tmp_path):
    (tmp_path / "many.txt").write_text("We will protect health care for every child.\n" * 1_000_000)
    model = Path(__file__).parent / "classify" / "stored" / "linear-v1.lect"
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
