"""Numba's compile results as object code, and the helper process that compiles kernels once there are many.

LLVM keeps about half a megabyte of each function that it compiles, until the process ends. So a process compiles only
its first kernels itself. The rest go to a helper, which is replaced now and then.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from ..base.errors import SojournError

KERNELS_IN_THIS_PROCESS = 24
KERNELS_FOR_A_HELPER = 100


def _in_a_large_frame(build: Callable[[], Any]) -> Any:
    """CPython maps and unmaps memory each time that calls cross the end of a 16 kB chunk of its stack of frames.

    Numba's recursion can do that 100,000 times. A frame of just over half a megabyte gets a chunk of a whole one.
    """
    return build()


_in_a_large_frame.__code__ = _in_a_large_frame.__code__.replace(co_stacksize=70_000)


def object_code(build: Callable[[], Any]) -> bytes:
    """The entry point's name, a new line, and an object file. `build` must return Numba's compile result."""
    import numba

    if numba.config.DISABLE_JIT:
        raise SojournError("NUMBA_DISABLE_JIT is set, and Sojourn cannot run without compiling. Unset it.")
    result = _in_a_large_frame(build)
    _, _, (object_file, _) = result.library.serialize_using_object_code()
    return result.fndesc.llvm_func_name.encode() + b"\n" + object_file


def row_type(dual: bool) -> Any:
    from .native.pointers import DualRows, Rows

    return DualRows if dual else Rows


def _compile_here(source: str, dual: bool) -> bytes:
    namespace: dict[str, Any] = {"__name__": __name__}

    def build() -> Any:
        exec(compile(source, "<sojourn kernel>", "exec"), namespace)
        return namespace["build"](row_type(dual))

    return object_code(build)


class _KernelCompiler:
    """The cache's lock keeps threads apart."""

    def __init__(self) -> None:
        self._compiled = 0
        self._helper: subprocess.Popen[bytes] | None = None
        self._owner = os.getpid()
        atexit.register(self._dismiss)

    def __call__(self, source: str, dual: bool) -> bytes:
        self._compiled += 1
        if self._compiled <= KERNELS_IN_THIS_PROCESS:
            return _compile_here(source, dual)
        if self._owner != os.getpid() or (self._compiled - KERNELS_IN_THIS_PROCESS) % KERNELS_FOR_A_HELPER == 0:
            self._dismiss()
        try:
            return self._ask(source, dual)
        except OSError, EOFError, pickle.UnpicklingError:  # a fault in the source shows here too
            self._dismiss()
            return _compile_here(source, dual)
        except BaseException:  # its answer would be taken for the next one
            self._dismiss()
            raise

    def _ask(self, source: str, dual: bool) -> bytes:
        if self._helper is None:
            self._owner = os.getpid()
            self._helper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
        assert self._helper.stdin and self._helper.stdout
        pickle.dump((source, dual), self._helper.stdin)
        self._helper.stdin.flush()
        return pickle.load(self._helper.stdout)

    def _dismiss(self) -> None:
        if self._helper and self._owner == os.getpid():  # after a fork, it is the parent's
            with contextlib.suppress(OSError), self._helper:
                self._helper.kill()
        self._helper = None


compile_kernel = _KernelCompiler()

if __name__ == "__main__":  # the helper; it ends with its input, and so with the process that started it
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(_compile_here(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
