"""Explicit SIMD for kernels: a value that holds one number for each lane of a vector register.

Lanes take `+ - * /` with each other and with scalars, which are converted to the lanes' type.
Loads and stores address a C-contiguous float array by flat position and check no bounds, so
callers pad their rows to whole lanes (see `padding`).
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from proximap._runtime.kernels import inline
from proximap._runtime.types import Array

AHEAD = 512  # cells between a prefetch and its use
_REGISTER_BITS = 512 if binding.get_host_cpu_features().get("avx512f") else 256
DOUBLES = _REGISTER_BITS // 64  # the lanes of a float64 value
_INDEX = ir.IntType(32)
_FLAGS = ("contract",)

Emit = Callable[..., Any]
intrinsic: Callable[[Emit], Emit] = extending.intrinsic


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = _REGISTER_BITS // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _repeated(builder: Any, scalar: Any, count: int) -> Any:
    empty = ir.VectorType(scalar.type, count)(ir.Undefined)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, count)(None))


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    return _repeated(builder, context.cast(builder, value, given, lanes.dtype), lanes.count)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, position = signature.args[:2]
    data = context.make_array(array)(context, builder, arguments[0]).data
    element = builder.gep(data, [context.cast(builder, arguments[1], position, types.intp)])
    return builder.bitcast(element, context.get_value_type(Lanes(array.dtype)).as_pointer())


def _llvm(name: str) -> Emit:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        suffix = f"v{vector.count}{vector.element.intrinsic_name}"
        shape = ir.FunctionType(vector, [vector] * len(values))
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}")
        return builder.call(function, values)

    return emit


def _lanes_among(*given: Any) -> Lanes | None:
    found = {each for each in given if not isinstance(each, types.Number)}
    lanes = found.pop() if len(found) == 1 else None
    return lanes if isinstance(lanes, Lanes) else None


def _lowering(emit: Emit) -> Emit:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, typed = signature.return_type, zip(arguments, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *each, lanes) for each in typed))

    return lower


def _define_operator(function: Any, instruction: str) -> None:
    type_callable(function)(lambda context: lambda left, right: _lanes_among(left, right))
    lower = _lowering(lambda builder, *pair: getattr(builder, instruction)(*pair, flags=_FLAGS))
    for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *operands)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _elementwise(emit: Emit, *given: Any) -> Any:
    lanes = _lanes_among(*given)
    return None if lanes is None else (lanes(*given), _lowering(emit))


def _choose(builder: Any, left: Any, right: Any, then: Any, otherwise: Any, test: str = "<") -> Any:
    return builder.select(builder.fcmp_ordered(test, left, right), then, otherwise)


def _is_contiguous(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


@intrinsic
def width(typing: Any, array: Any) -> Any:
    """How many of this array's numbers one value holds."""
    count = Lanes(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def splat(typing: Any, array: Any, scalar: Any) -> Any:
    """Lanes of this array's type, all equal to `scalar`."""
    lanes = Lanes(array.dtype)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[1], signature.args[1], lanes)

    return lanes(array, scalar), lower


@intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    """From an array that is `None`, the result is `None`."""
    if array == types.none:
        return types.none(array, position), lambda context, *_: context.get_dummy_value()

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return (Lanes(array.dtype)(array, position), lower) if _is_contiguous(array) else None


@intrinsic
def load_between(typing: Any, array: Any, position: Any, low: Any, high: Any) -> Any:
    """Float64 lanes from any float array. Lanes outside `low` up to `high` are NaN, unread."""
    lanes = Lanes(types.float64)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_value_type(array.dtype), lanes.count)
        address = builder.bitcast(
            _address(context, builder, signature, arguments), stored.as_pointer()
        )
        low, high, result = arguments[2], arguments[3], cgutils.alloca_once(builder, stored)
        whole = builder.and_(
            builder.icmp_signed("<=", low, low.type(0)),
            builder.icmp_signed(">=", high, high.type(lanes.count)),
        )
        with builder.if_else(whole, likely=True) as (inside, at_an_edge):
            with inside:
                builder.store(builder.load(address, align=1), result)
            with at_an_edge:
                numbers = ir.VectorType(low.type, lanes.count)(list(range(lanes.count)))
                low, high = (_repeated(builder, each, lanes.count) for each in (low, high))
                mask = builder.and_(
                    builder.icmp_signed(">=", numbers, low), builder.icmp_signed("<", numbers, high)
                )
                given = address, _INDEX(1), mask, stored([float("nan")] * lanes.count)
                shape = ir.FunctionType(stored, [each.type for each in given])
                name = f"llvm.masked.load.v{lanes.count}{stored.element.intrinsic_name}.p0"
                builder.store(
                    builder.call(
                        cgutils.get_or_insert_function(builder.module, shape, name), given
                    ),
                    result,
                )
        value = builder.load(result)
        return (
            value
            if array.dtype == lanes.dtype
            else builder.fpext(value, context.get_value_type(lanes))
        )

    return lanes(array, types.intp, types.intp, types.intp), lower


@intrinsic
def picked(typing: Any, values: Any, order: Any, position: Any) -> Any:
    """Lanes of `values[order[position:]]` by plain loads: gather instructions are microcoded."""
    result = Lanes(values.dtype)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(values)(context, builder, arguments[0]).data
        indices = context.make_array(order)(context, builder, arguments[1]).data
        vector, word = context.get_constant_undef(result), arguments[2].type
        for lane in map(word, range(result.count)):
            index = builder.load(builder.gep(indices, [builder.add(arguments[2], lane)]))
            value = builder.load(builder.gep(data, [builder.zext(index, word)]))
            vector = builder.insert_element(vector, value, lane)
        return vector

    return result(values, order, position), lower


@intrinsic
def store(typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    """Float64 lanes may go into a float32 array."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        stored = ir.VectorType(context.get_value_type(array.dtype), lanes.count)
        value = (
            arguments[2] if lanes.dtype == array.dtype else builder.fptrunc(arguments[2], stored)
        )
        address = _address(context, builder, signature, arguments)
        builder.store(value, builder.bitcast(address, stored.as_pointer()), align=1)

    return (types.void(array, position, lanes), lower) if _is_contiguous(array) else None


@inline
def add_to(array: Array, position: int, lanes: Any) -> None:
    store(array, position, load(array, position) + lanes)


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum over the lanes, added as a tree."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, count = arguments[0], lanes.count
        while count > 1:
            count //= 2
            picks = (list(range(start, start + count)) for start in (0, count))
            masks = (ir.VectorType(_INDEX, count)(pick) for pick in picks)
            value = builder.fadd(*(builder.shuffle_vector(value, value, mask) for mask in masks))
        return builder.extract_element(value, _INDEX(0))

    return lanes.dtype(lanes), lower


@intrinsic
def sqrt(typing: Any, lanes: Any) -> Any:
    return _elementwise(_llvm("sqrt"), lanes)


@intrinsic
def absolute(typing: Any, lanes: Any) -> Any:
    return _elementwise(_llvm("fabs"), lanes)


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    """The smaller of each pair; `right` where either is NaN."""
    return _elementwise(lambda builder, a, b: _choose(builder, a, b, a, b), left, right)


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    """The larger of each pair; `right` where either is NaN."""
    return _elementwise(lambda builder, a, b: _choose(builder, b, a, a, b), left, right)


@intrinsic
def if_less(typing: Any, left: Any, right: Any, below: Any, otherwise: Any) -> Any:
    """`below` where `left < right`, else `otherwise`."""
    return _elementwise(_choose, left, right, below, otherwise)


@intrinsic
def if_equal(typing: Any, left: Any, right: Any, equal: Any, otherwise: Any) -> Any:
    return _elementwise(partial(_choose, test="=="), left, right, equal, otherwise)


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Ask for the cache line at a position, which may lie beyond the array."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(array, types.intp), lower


@intrinsic
def registers(typing: Any, array: Any, counter: Any) -> Any:
    """Room for one value of lanes for each item of the tuple `counter`, indexed like an array.

    A tuple's length is known when compiling, so loops over it unroll and the room is registers.
    """
    lanes = Lanes(array.dtype)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(lanes), size=len(counter))

    return types.CPointer(lanes)(array, counter), lower


@intrinsic
def interleave(typing: Any, one: Any, other: Any) -> Any:
    """Lanes taken from each in turn: those of the first halves, and those of the second."""
    picks = [lane + offset for lane in range(one.count) for offset in (0, one.count)]

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        masks = (ir.VectorType(_INDEX, one.count)(picks[at:][: one.count]) for at in (0, one.count))
        halves = [builder.shuffle_vector(*arguments, mask) for mask in masks]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(one, 2)(one, other), lower
