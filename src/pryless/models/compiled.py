"""Kernels that run on numba's runtime, and so may allocate. Those that must start quickly are `standalone`."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba
from numba.core import event

from pryless.models.object_code import announce_compiling

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compile a function without the GIL, and keep the machine code for later runs."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the install nor the home folder is writable
        compiled.enable_caching()
    return cast(F, compiled)


def inlined(function: F) -> F:
    """A helper that is compiled into each kernel that calls it. Keep it in their file: the cache watches only that."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("pryless"):
            announce_compiling()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
