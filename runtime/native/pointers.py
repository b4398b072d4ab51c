"""Raw pointers and calls by address. Compiled code uses no arrays, so it needs nothing from Python or Numba to run."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import bits, dual, real

_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}

Rows = types.CPointer(real)
DualRows = types.CPointer(dual)
Floats = types.CPointer(types.float64)
Ints = types.CPointer(types.int32)
Word = types.int64
Row = real

inlined: Callable[[Any], Any] = numba.njit(forceinline=True, **_OPTIONS)  # compiled once, then inlined by LLVM
# Never compiled on its own, which saves time where helpers with one caller nest deeply.
spliced: Callable[[Any], Any] = numba.njit(inline="always", **_OPTIONS)


def entry_point(function: Callable[..., None], *arguments: types.Type) -> Any:
    """Compile a function that returns nothing, to be called by address."""
    # Numba names a temporary by a variable and a bytecode offset, so those of x1 and x14 can clash.
    function.__code__ = function.__code__.replace(co_varnames=tuple(f"{v}_" for v in function.__code__.co_varnames))
    return numba.njit(types.void(*arguments), **_OPTIONS)(function).overloads[arguments]


def _pointer(builder: ir.IRBuilder, value: ir.Value, wanted: ir.Type) -> ir.Value:
    return builder.inttoptr(value, wanted) if isinstance(value.type, ir.IntType) else builder.bitcast(value, wanted)


def view_as(wanted: types.CPointer) -> Any:
    @intrinsic
    def view(context: Any, pointer: types.Type) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
            return _pointer(builder, values[0], context.get_value_type(wanted))

        return wanted(pointer), lower

    return view


as_floats = view_as(Floats)
as_bit_rows = view_as(types.CPointer(bits))
as_words = view_as(types.CPointer(Word))


@intrinsic
def at(context: Any, pointer: types.CPointer, offset: types.Integer) -> Any:
    """The pointer to a later element."""
    return pointer(pointer, types.int64), lambda context, builder, call, values: builder.gep(values[0], [values[1]])


@intrinsic
def call(context: Any, function: types.Integer, arguments: types.BaseTuple) -> Any:
    """Call the entry point at an address."""

    def lower(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
        # Numba's convention puts places for a result and an exception first. Neither is read.
        unused = cgutils.alloca_once(builder, cgutils.voidptr_t)
        given = [unused, unused, *cgutils.unpack_tuple(builder, values[1], len(arguments))]
        kind = ir.FunctionType(ir.IntType(32), [value.type for value in given])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), given)
        return context.get_dummy_value()

    return types.none(types.int64, arguments), lower
