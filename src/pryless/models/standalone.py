"""Kernels that numba compiles once, and that later runs call without it.

Importing numba and opening its cache take as long as scoring a million accesses, so these kernels are kept as object
code. Without numba's runtime they can't allocate: they take arrays, numbers and named tuples of those, and return a
whole number or nothing.
"""

import ctypes
import struct
import threading
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., object])

# Read now, or a server that outlives an upgrade would keep its old code under the new one's name.
_SOURCES = b"".join(source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py")))
_helpers: list[Callable[..., object]] = []
_loading = threading.Lock()


def helper(function: F) -> F:
    """A function that is compiled into each standalone kernel that calls it."""
    _helpers.append(function)
    return function


def standalone(function: F) -> F:
    """A function that Python calls as machine code, without the GIL. Only changes in this folder recompile it."""
    loaded: dict[object, Any] = {}

    @wraps(helper(function))
    def call(*arguments: object) -> int:
        words: list[int] = []
        types = _pack(arguments, words)
        with _loading:
            if types not in loaded:
                from pryless.models import object_code

                loaded[types] = object_code.load(function, _helpers, arguments, _SOURCES + repr(types).encode())
        result = ctypes.c_int64()
        if loaded[types](result, ctypes.c_int64(), struct.pack(f"{len(words)}q", *words)) > 0:
            raise RuntimeError(f"The kernel {function.__name__} failed.")
        return result.value

    return cast(F, call)


def _pack(value: Any, words: list[int]) -> object:
    """Append the value as numba lays it out (for arrays, see its `_arraystruct.h`), and return what sets its type."""
    if isinstance(value, np.ndarray):
        words += 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.fnc
    if isinstance(value, tuple):
        return tuple([_pack(each, words) for each in value])
    words += struct.unpack("q", struct.pack({int: "q", float: "d"}[type(value)], value))
    return type(value)
