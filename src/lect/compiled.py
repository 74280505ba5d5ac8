"""The one way to declare a Numba kernel."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from lect.messages import logger

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    Threads come from `lect.parallel`, because Numba's own abort under servers and forks.
    The cache notices edits to the kernel's own file only.
    """
    compile_cached = numba.njit(cache=True, nogil=True, error_model="numpy")
    try:
        return cast(Function, compile_cached(function))
    except RuntimeError:
        # No cache folder is writable. A shared one would let other users plant code.
        numba.config.CACHE_DIR = tempfile.mkdtemp(prefix="lect-")
        atexit.register(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True)
        return cast(Function, compile_cached(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    shown = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and module.startswith("lect."):
            self.shown = True
            logger.info("Compiling fast routines for this machine. This happens once.")

    def on_end(self, ended: Any) -> None:
        """Numba requires the method; there is nothing to say at the end."""


event.register("numba:compile", _CompileNotice())
