"""A numba type for eight floats that are computed together, in SIMD registers.

LLVM vectorises a loop by itself, but will not keep a block of running totals in registers across one. That
is what a small matrix product needs to come near the processor's peak.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 8

# Its own annotations count the typing context as an argument.
intrinsic: Any = extending.intrinsic


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _repeated(builder: Any, value: Any) -> Any:
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, LANES), None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, zeros)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = [context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (1, 2)]
    index += [context.get_constant(types.intp, 0)] * (kind.ndim - 2)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, context.get_value_type(Lanes(kind.dtype)).as_pointer()) if index[2:] else pointer


@intrinsic
def load(_: Any, array: Any, i: Any, j: Any) -> Any:
    """``array[i, j]``: its eight adjacent lanes if the array has a third axis, or else that number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, signature, arguments), align=4)
        return value if array.ndim == 3 else _repeated(builder, value)

    return Lanes(array.dtype)(array, i, j), generate


@intrinsic
def store(_: Any, array: Any, i: Any, j: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(array, i, j, value), generate


@intrinsic
def full(_: Any, value: Any) -> Any:
    return Lanes(value)(value), lambda _context, builder, _signature, arguments: _repeated(builder, arguments[0])


@intrinsic
def absolute(_: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        name = f"llvm.fabs.v{LANES}f{value.dtype.bitwidth}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name), arguments
        )

    return value(value), generate


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return left(left, right), generate

    @overload(operation)
    def _(left, right):  # type: ignore[no-untyped-def]  # numba compares this signature with the lambda's
        return (lambda left, right: apply(left, right)) if isinstance(left, Lanes) and left == right else None


for _operation, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul")):
    _define(getattr(operator, _operation), _instruction)
