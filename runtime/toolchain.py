"""All that shapes machine code, apart from a kernel's own structure. It is part of every key of the cache."""

import functools
import hashlib
import importlib.metadata
import os
import sys
from pathlib import Path

import llvmlite.binding as llvm

_PACKAGE = Path(__file__).parents[1]
# Named one by one, so that a file which moves is an error. A test finds any that is left out.
_MODULES = {
    "compiler/codegen": "derivation rendering unrolled",
    "compiler/equations": "kinds",
    "runtime": "compiling layout operations parts tapes",
    "runtime/native": "access crossings dense driver dual explicit floors giving_up implicit interpreter jump_driver "
    "jump_plan lanes linear plan pointers randoms records review rounding scoring sparse_jumps step_size stepping "
    "switching tableaus uniformization vector workspace",
}
SOURCES = (
    *(f"{folder}/{name}.py" for folder, names in _MODULES.items() for name in names.split()),
    "templates/__init__.py",
    "templates/gillespie.py.jinja",
    "templates/rhs.py.jinja",
)


@functools.cache
def toolchain_digest() -> bytes:
    """Of the code generators, the compiled runtime, the tools and the CPU."""
    digest = hashlib.sha256()
    for source in SOURCES:
        digest.update((_PACKAGE / source).read_bytes())
    tools = [importlib.metadata.version(name) for name in ("numba", "llvmlite", "sympy")]
    cpu = [llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()]
    overrides = [os.environ.get(f"NUMBA_{name}") for name in ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT")]
    digest.update(repr((tools, cpu, overrides, sys.version_info[:2])).encode())
    return digest.digest()
