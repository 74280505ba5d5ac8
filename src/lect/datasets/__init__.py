"""Demo and downloadable data. The module `x` offers `load_x`, which is imported on first use."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("load_") and name in __dir__():
        return getattr(import_module(f"{__name__}.{name.removeprefix('load_')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [f"load_{module.name}" for module in iter_modules(__path__)]
