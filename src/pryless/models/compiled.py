"""Kernels: functions that numba compiles once, and that later runs call without it.

Importing numba and opening its cache take as long as scoring a million accesses, so kernels are kept as object code.
Without numba's runtime they can't allocate, so their callers bring the room. They take arrays, `int`, `float`, `None`
and tuples of those, and return a whole number or nothing.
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
_SOURCES = b"".join(source.read_bytes() for source in sorted(Path(__file__).parent.rglob("*.py")))
_FORMATS = {int: "q", np.int64: "q", float: "d", np.float64: "d", type(None): "P"}
_word_at = ctypes.c_int64.from_address
_inlined: list[Callable[..., object]] = []
_loading = threading.Lock()


def inlined(function: F) -> F:
    """A function that is compiled into each kernel that calls it."""
    _inlined.append(function)
    return function


def kernel(function: F) -> F:
    """A function that Python calls as machine code, without the GIL. Only changes under this folder recompile it."""
    loaded: dict[object, Any] = {}

    @wraps(inlined(function))
    def call(*arguments: object) -> int:
        words: list[int] = []
        types = _pack(arguments, words)
        if (entry := loaded.get(types)) is None:
            from pryless.models.object_code import load

            with _loading:
                version = _SOURCES + repr(types).encode()
                entry = loaded[types] = loaded.get(types) or load(function, _inlined, arguments, version)
        result = ctypes.c_int64()
        if entry(result, ctypes.c_int64(), struct.pack(f"{len(words)}q", *words)) > 0:
            raise RuntimeError(f"The kernel {function.__name__} failed.")
        return result.value

    return cast(F, call)


def _pack(value: Any, words: list[int]) -> object:
    """Append the value as numba lays it out (for arrays, see its `_arraystruct.h`), and return what sets its type."""
    if isinstance(value, np.ndarray):
        # Where NumPy's C API keeps the address. Reading `value.ctypes.data` would double the cost of a call.
        data = _word_at(id(value) + object.__basicsize__).value
        words += 0, 0, value.size, value.itemsize, data, *value.shape, *value.strides
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.fnc, flags.writeable
    if isinstance(value, tuple):
        return tuple([_pack(each, words) for each in value])
    kind = _FORMATS[type(value)]
    words += struct.unpack("q", struct.pack(kind, 0 if value is None else value))
    return kind
