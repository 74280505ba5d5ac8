"""The one way to declare a Numba kernel."""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from lect.cleanup import clean_up_at_exit
from lect.messages import logger

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    Threads come from `lect.parallel`, because Numba's own abort under servers and forks.
    The cache notices edits to the kernel's own file only.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        dispatcher._cache = _QuickCache(function)
    except RuntimeError:
        # No cache folder is writable. A shared one would let other users plant code.
        numba.config.CACHE_DIR = tempfile.mkdtemp(prefix="lect-")
        clean_up_at_exit(partial(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True))
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, less the 0.3 s it spends readying a compiler that a hit doesn't need."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            self.flush()
            return None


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
