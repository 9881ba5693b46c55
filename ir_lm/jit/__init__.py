"""How a kernel is compiled and cached, and the few machine operations that Numba lacks."""

from ir_lm.jit.bundle import Array, ArrayBundle, frozen
from ir_lm.jit.decorators import allocating, inline, kernel, step

__all__ = ["Array", "ArrayBundle", "allocating", "frozen", "inline", "kernel", "step"]
