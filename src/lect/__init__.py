"""Learn from examples of how people use language.

Public names load on first use, so that importing the package is instant. `__init__.pyi` lists them,
for that and for type checkers.
"""

import lazy_loader

__version__ = "0.2.0.dev0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
