"""Search by exact query likelihood, and the language models behind it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ir_lm.errors import IrLmError as IrLmError

# Imported on first use, so that commands which need no kernel never load Numba.
_EXPORTS = {
    "errors": ["IrLmError"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ir_lm' has no attribute {name!r}")
    return getattr(import_module(f"ir_lm.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
