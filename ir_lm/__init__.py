"""Search by exact query likelihood, and the language models behind it.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that a command
which needs no kernel never loads Numba.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
