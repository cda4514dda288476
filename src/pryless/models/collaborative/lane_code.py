"""The LLVM code of `lanes`."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from pryless.models.collaborative.lanes import LANES

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _builtin(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that emits LLVM code callable from kernels. It gets its arguments as one tuple."""

    def wrap(emit: Callable[..., Any]) -> Any:
        def typed(_: Any, *arguments: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                value = emit(context, builder, arguments, cgutils.unpack_tuple(builder, values[0]))
                return context.get_dummy_value() if result is types.none else value

            return result(types.StarArgTuple.from_types(arguments)), generate

        return intrinsic(typed)

    return wrap


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array, indices = context.make_array(kinds[0])(context, builder, values[0]), range(1, 1 + kinds[0].ndim)
    place = [context.cast(builder, values[index], kinds[index], types.intp) for index in indices]
    return builder.bitcast(cgutils.get_item_pointer(context, builder, kinds[0], array, place), _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(order)), order))


@_builtin(_LANES)
def load(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """load(array, row, column)"""
    return builder.load(_address(context, builder, kinds, values), align=4)


@_builtin(types.none)
def store(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    """store(array, row, column, lanes)"""
    builder.store(values[3], _address(context, builder, kinds, values), align=4)


@_builtin(types.none)
def prefetch(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    """prefetch(array, *indices) starts an item on its way into the cache."""
    address = builder.bitcast(_address(context, builder, kinds, values), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, into every level, as data


@_builtin(_LANES)
def repeated(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """repeated(number)"""
    number = context.cast(builder, values[0], kinds[0], types.float32)
    return _shuffle(builder, builder.insert_element(_VECTOR(None), number, _INT(0)), [0] * LANES)


@_builtin(types.float32)
def total(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """total(lanes)"""
    vector, width = values[0], LANES
    while width := width // 2:
        halves = (_shuffle(builder, vector, list(range(start, start + width))) for start in (0, width))
        vector = builder.fadd(*halves)
    return builder.extract_element(vector, _INT(0))


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    apply = _builtin(_LANES)(lambda context, builder, kinds, values: getattr(builder, instruction)(*values))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
