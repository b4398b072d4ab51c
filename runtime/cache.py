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

import llvmlite.binding as llvm
import platformdirs

from ..base.errors import SojournWarning
from .toolchain import toolchain_digest

MOST_LOADED = 64
_ENTRY_FILES = "[0-9a-f]" * 32
_loaded: dict[tuple[str | None, str], "MachineCode"] = {}  # the one used last comes last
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
        vars(function)["code"] = self  # which it keeps alive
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


def machine_code(description: str, build: Callable[[], bytes]) -> MachineCode:
    """The code that `description` identifies. Whoever passes on its address must keep it alive.

    On a miss, `build` must give the entry point's name, a new line, and an object file.
    """
    place = (os.environ.get("SOJOURN_CACHE_DIR"), description)
    with _loading:
        code = _loaded.pop(place, None)
        if code is None:
            key = hashlib.sha256(toolchain_digest() + description.encode()).hexdigest()[:32]
            path = cache_folder() / f"{key}.kernel"
            symbol, _, object_file = (_read(path) or _build_once(path, build)).partition(b"\n")
            code = MachineCode(symbol.decode(), object_file)
        _loaded[place] = code
        if len(_loaded) > MOST_LOADED:
            del _loaded[next(iter(_loaded))]
        return code


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    return stored[32:] if stored[:32] == _checksum(path, stored[32:]) else None


def _build_once(path: Path, build: Callable[[], bytes]) -> bytes:
    import filelock

    compiled = functools.cache(build)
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
