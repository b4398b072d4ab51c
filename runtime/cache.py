"""Machine code, kept on disk by a hash of all that shapes it.

An entry is one file: a checksum, the entry point's name and an object file. It appears by an atomic rename, and one
that fails its checksum is rebuilt. Loading needs LLVM's linker but not Numba, which makes a warm start quick.
"""

import ctypes
import functools
import hashlib
import os
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import platformdirs

from ..base.errors import SojournWarning
from .toolchain import toolchain_digest

_ENTRY_FILES = "[0-9a-f]" * 32
_loaded: dict[tuple[str | None, str], "MachineCode"] = {}
_loading = threading.RLock()
_unused = ctypes.c_void_p()


class MachineCode:
    """An entry point, linked into this process."""

    def __init__(self, symbol: str, object_file: bytes) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(symbol)

    def callable(self, arguments: int) -> Callable[..., int]:
        """The entry point as a function of addresses and integers. It runs without the GIL."""
        function = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * (arguments + 2))(self.address)
        # Numba's convention puts places for a result and an exception first.
        return functools.partial(function, ctypes.addressof(_unused), ctypes.addressof(_unused))


def cache_folder() -> Path:
    return Path(os.environ.get("SOJOURN_CACHE_DIR") or platformdirs.user_cache_dir("sojourn"))


def entries() -> list[Path]:
    return list(cache_folder().glob(f"{_ENTRY_FILES}.kernel"))


def clear() -> None:
    """Remove the cache's own files, and nothing else that shares the folder."""
    for suffix in ("kernel", "partial", "lock"):
        for path in cache_folder().glob(f"{_ENTRY_FILES}.{suffix}"):
            path.unlink(missing_ok=True)


def machine_code(description: str, build: Callable[[], Any]) -> MachineCode:
    """The code that `description` identifies. On a miss, `build` must return Numba's compile result."""
    place = (os.environ.get("SOJOURN_CACHE_DIR"), description)
    with _loading:
        if place not in _loaded:
            key = hashlib.sha256(toolchain_digest() + description.encode()).hexdigest()[:32]
            path = cache_folder() / f"{key}.kernel"
            symbol, _, object_file = (_read(path) or _build_once(path, build)).partition(b"\n")
            _loaded[place] = MachineCode(symbol.decode(), object_file)
        return _loaded[place]


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    return stored[32:] if stored[:32] == _checksum(path, stored[32:]) else None


def _in_a_large_frame(build: Callable[[], Any]) -> Any:
    """CPython maps and unmaps memory each time that calls cross the end of a 16 kB chunk of its stack of frames.

    Numba's recursion can do that 100,000 times. A frame of just over half a megabyte gets a chunk of a whole one.
    """
    return build()


_in_a_large_frame.__code__ = _in_a_large_frame.__code__.replace(co_stacksize=70_000)


def _build_once(path: Path, build: Callable[[], Any]) -> bytes:
    import filelock

    @functools.cache
    def compiled() -> bytes:
        result = _in_a_large_frame(build)
        _, _, (object_file, _) = result.library.serialize_using_object_code()
        return result.fndesc.llvm_func_name.encode() + b"\n" + object_file

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_suffix(".lock")):  # the system frees it if this process dies
            if content := _read(path):
                return content
            partial = path.with_suffix(".partial")
            partial.write_bytes(_checksum(path, compiled()) + compiled())
            partial.replace(path)
    except OSError as error:
        message = (
            f"Cannot keep kernels in {path.parent} ({error.strerror}). Set SOJOURN_CACHE_DIR to a writable folder."
        )
        warnings.warn(message, SojournWarning, stacklevel=1)
    return compiled()
