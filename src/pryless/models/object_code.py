"""The object code of kernels: numba compiles it, a folder keeps it, and llvmlite links it."""

import ctypes
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm  # type: ignore[import-untyped]

log = logging.getLogger(__name__)

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_WORD = ctypes.POINTER(ctypes.c_int64)
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int32, _WORD, _WORD, ctypes.c_char_p)
"""numba's calling convention: a status, from places for the result and an exception, and then the arguments."""

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
_PROCESSOR = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
_linker = llvm.create_lljit_compiler(suppress_errors=True)


def load(kernel: Any, inlined: list[Callable[..., object]], arguments: tuple[object, ...], version: bytes) -> Any:
    """The kernel as a C function of arguments like these, packed. `version` must change whenever its code could."""
    folder = _cache_folder()
    name = f"{kernel.__name__}-{blake2b(version + repr(_PROCESSOR).encode(), digest_size=12).hexdigest()}.o"
    if folder:
        with suppress(OSError, RuntimeError):  # missing or damaged
            return _linked((folder / name).read_bytes())
    _announce_compiling()
    code = _compiled(kernel, inlined, arguments)
    if folder:
        with suppress(OSError):  # a full disk costs only another compilation
            (draft := folder / f"{name}.{os.getpid()}").write_bytes(code)
            draft.replace(folder / name)
    return _linked(code)


@cache
def _announce_compiling() -> None:
    always = "so is every run, until NUMBA_CACHE_DIR names a writable folder"
    later = "later ones reuse the result" if _cache_folder() else always
    log.info(f"Compiling for this machine. This run is slower; {later}.")


def _cache_folder() -> Path | None:
    """The first that is writable."""
    for folder in _cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def _cache_folders() -> Iterator[Path]:
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(named)
    yield Path(__file__).parent / "__pycache__"
    with suppress(RuntimeError):  # a service's account may have no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pryless")


def _compiled(kernel: Any, inlined: list[Callable[..., object]], arguments: tuple[object, ...]) -> bytes:
    import numba
    from numba.extending import register_jitable

    while inlined:
        register_jitable(forceinline=True, **_OPTIONS)(inlined.pop())
    signature = (numba.types.CPointer(numba.typeof(arguments)),)
    entry = numba.njit(signature, **_OPTIONS)(lambda packed: kernel(*packed[0]))
    module = llvm.parse_assembly(entry.inspect_llvm(signature))
    module.get_function(entry.overloads[signature].fndesc.llvm_func_name).name = "entry"
    machine = llvm.Target.from_default_triple().create_target_machine(*_PROCESSOR, opt=3, jit=True)
    return bytes(machine.emit_object(module))


def _linked(code: bytes) -> Any:
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol("entry")
    library = builder.link(_linker, os.urandom(8).hex())
    entry: Any = _ENTRY(library["entry"])
    entry.library = library  # the code lives only as long as this
    return entry
