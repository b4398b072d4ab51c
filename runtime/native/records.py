"""`Packed` records, as compiled code reads them. It passes on only the address, which keeps compiling quick."""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model

_WORD = ir.IntType(64)


class RecordAddress(types.Type):
    def __init__(self, record: type) -> None:
        super().__init__(name=f"{record.__name__}Address")
        self.fields: dict[str, tuple[int, types.Type]] = {}  # each one's first word, and its type
        self.words = 0
        for name, annotation in record.__annotations__.items():
            kind = _numba_type(annotation)
            self.fields[name] = self.words, kind
            self.words += kind.words if isinstance(kind, RecordAddress) else 1


@functools.cache
def _numba_type(annotation: Any) -> types.Type:
    if annotation in (int, float):
        return types.int64 if annotation is int else types.float64
    if isinstance(annotation, type):
        return RecordAddress(annotation)
    return types.CPointer(getattr(types, annotation.__metadata__[0]))


@register_model(RecordAddress)
class _AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: RecordAddress) -> None:
        super().__init__(manager, kind, _WORD)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = RecordAddress

    def generic_resolve(self, record: RecordAddress, name: str) -> types.Type:
        return record.fields[name][1]


@lower_getattr_generic(RecordAddress)
def _read_field(context: Any, builder: ir.IRBuilder, record: RecordAddress, address: ir.Value, name: str) -> ir.Value:
    word, kind = record.fields[name]
    place = builder.add(address, _WORD(8 * word))
    if isinstance(kind, RecordAddress):
        return place
    value = builder.load(builder.inttoptr(place, context.get_value_type(kind).as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))  # so LLVM may keep it in a register
    return value


def reader(record: type) -> Any:
    """A function from the address of a record to something that has its fields."""

    @intrinsic
    def read(context: Any, address: types.Integer) -> Any:
        return _numba_type(record)(types.int64), lambda context, builder, call, values: values[0]

    return read
