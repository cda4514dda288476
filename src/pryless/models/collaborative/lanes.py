"""Sixteen floats as one value in kernels, with `+` and `*`, and prefetching.

numba leaves loops as short as a latent vector scalar. LLVM lowers this type to whatever vector instructions the
machine has, and the order of every sum is fixed, so no fast-math is needed.
"""

from importlib import import_module
from typing import Any

LANES = 16
AHEAD = 12  # rows; enough for a prefetch to arrive


def __getattr__(name: str) -> Any:
    """Kernels write `lanes.load(...)`, so that only compiling them imports numba."""
    if name not in ("load", "store", "prefetch", "repeated", "total"):
        raise AttributeError(name)
    return getattr(import_module("pryless.models.collaborative.lane_code"), name)
