"""The one way to declare a Numba kernel."""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.errors import NumbaError

from lect.core.cleanup import clean_up_at_exit
from lect.core.messages import logger

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    Threads come from `lect.runtime.parallel`, because Numba's own abort under servers and forks.
    The cache notices edits to the kernel's own file only.
    """
    declare = numba.njit(nogil=True, error_model="numpy", cache=True)
    try:
        dispatcher = declare(function)
    except RuntimeError:
        # No cache folder is writable. A shared one would let other users plant code.
        numba.config.CACHE_DIR = tempfile.mkdtemp(prefix="lect-")
        clean_up_at_exit(partial(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True))
        dispatcher = declare(function)
    dispatcher.compile = partial(_compile, dispatcher, dispatcher.compile)
    return cast(Function, dispatcher)


def _compile(dispatcher: Any, load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
    try:
        return load_or_compile(signature)
    except NumbaError:
        raise
    except Exception:  # a damaged cache file can raise anything
        dispatcher.recompile()  # which empties the cache
        return load_or_compile(signature)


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
