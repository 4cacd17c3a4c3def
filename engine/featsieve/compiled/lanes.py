"""Eight floats as one value inside a kernel. LLVM maps it to whatever vector registers the processor has.

A number given where lanes are expected stands in every lane. Writing the lanes out, rather than allowing `fastmath`,
fixes the order of every sum, so that workers on different processors compute the same score.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
Lanes = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_INDEX = ir.IntType(32)
_FRACTION_BITS = 52
_EXPONENT_BIAS = 1023
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
"""The square root of a half, as the bits of a double."""


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def padded(count: int) -> int:
    """The least whole number of lanes' worth that holds `count`."""
    return -(-count // WIDTH) * WIDTH


def _splat(builder: Any, value: Any) -> Any:
    """One value in every lane."""
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, value, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INDEX, WIDTH), [0] * WIDTH))


def _operation(arity: int, emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """A function for kernels, of so many lanes or numbers, whose instructions `emit` writes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            value if kind == _LANES else _splat(builder, context.cast(builder, value, kind, types.float64))
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *operands)

    # Numba reads the number of arguments from the typing function's own signature.
    typing_by_arity = {
        1: lambda _, a: (result(a), generate),
        2: lambda _, a, b: (result(a, b), generate),
        3: lambda _, a, b, c: (result(a, b, c), generate),
        4: lambda _, a, b, c, d: (result(a, b, c, d), generate),
    }
    return intrinsic(typing_by_arity[arity])


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(operands))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v8f64"), operands)

    return emit


def _choose(builder: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), if_less, otherwise)


def _less_mask(builder: Any, a: Any, b: Any) -> Any:
    less = builder.fcmp_ordered("<", a, b)
    bits = builder.bitcast(less, ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """All the lanes combined into one number, in three rounds of pairs."""

    def emit(builder: Any, a: Any) -> Any:
        for shift in (4, 2, 1):
            turned = ir.Constant(ir.VectorType(_INDEX, WIDTH), [lane ^ shift for lane in range(WIDTH)])
            a = combine(builder, a, builder.shuffle_vector(a, a, turned))
        return builder.extract_element(a, _INDEX(0))

    return _operation(1, emit, types.float64)


def _exponent(builder: Any, a: Any) -> Any:
    above_root_half = builder.sub(builder.bitcast(a, _BITS), _BITS([_ROOT_HALF_BITS] * WIDTH))
    whole = builder.trunc(builder.ashr(above_root_half, _BITS([_FRACTION_BITS] * WIDTH)), ir.VectorType(_INDEX, WIDTH))
    return builder.sitofp(whole, _DOUBLES)


def _power_of_two(builder: Any, whole: Any) -> Any:
    # Adding 2**52 leaves the biased exponent in the low bits, from where it is shifted into its place.
    biased = builder.fadd(whole, _DOUBLES([2.0**_FRACTION_BITS + _EXPONENT_BIAS] * WIDTH))
    shifted = builder.shl(builder.bitcast(biased, _BITS), _BITS([_FRACTION_BITS] * WIDTH))
    return builder.bitcast(shifted, _DOUBLES)


spread = _operation(1, lambda builder, a: a)
"""spread(a) has the number a in every lane."""
absolute = _operation(1, _llvm("fabs"))
root = _operation(1, _llvm("sqrt"))
nearest_whole = _operation(1, _llvm("rint"))
nearest_exponent = _operation(1, _exponent)
"""nearest_exponent(a) is the whole number nearest to log2(a)."""
power_of_two = _operation(1, _power_of_two)
fma = _operation(3, _llvm("fma"))
"""fma(a, b, c) is a * b + c, rounded once."""
minimum = _operation(2, lambda builder, a, b: _choose(builder, a, b, a, b))
maximum = _operation(2, lambda builder, a, b: _choose(builder, b, a, a, b))
where_less = _operation(4, _choose)
"""where_less(a, b, x, y) is x in the lanes where a < b, and y in the others."""
less_mask = _operation(2, _less_mask, types.int64)
"""less_mask(a, b) has bit i set where a < b in lane i."""
total = _reduction(lambda builder, a, b: builder.fadd(a, b))
greatest = _reduction(lambda builder, a, b: _choose(builder, b, a, a, b))


def _define(operators: tuple[Any, ...], instruction: str) -> None:
    """Let Python's operators stand for this LLVM instruction wherever either side is lanes."""
    apply = _operation(2, lambda builder, a, b: getattr(builder, instruction)(a, b))

    def implementation_for(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        if _LANES not in (a, b):
            return None
        return lambda a, b: apply(a, b)

    for each in operators:
        overload(each, jit_options={"forceinline": True})(implementation_for)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul,), "fmul")
_define((operator.truediv,), "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to the eight floats of a call's array from its start on, and their type."""
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, values[0])
    start = values[1]
    if context.enable_boundscheck:
        last = builder.add(start, start.type(WIDTH - 1))
        cgutils.do_boundscheck(context, builder, start, array.nitems)
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    element = builder.gep(array.data, [start])
    kind = ir.VectorType(context.get_data_type(array_type.dtype), WIDTH)
    return builder.bitcast(element, kind.as_pointer()), kind


def _load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, kind = _address(context, builder, signature, values)
        loaded = builder.load(address, align=4, typ=kind)
        return loaded if kind == _DOUBLES else builder.fpext(loaded, _DOUBLES)

    return (_LANES(array, types.int64), generate) if array.layout == "C" else None


def _store(_: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, kind = _address(context, builder, signature, values)
        stored = values[2] if kind == _DOUBLES else builder.fptrunc(values[2], kind)
        builder.store(stored, address, align=4)
        return context.get_dummy_value()

    return (types.none(array, types.int64, _LANES), generate) if array.layout == "C" else None


def _with_low_bits(_: Any, value: Any, mask: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, mask, bits = values
        cleared = builder.and_(builder.bitcast(value, _BITS), _splat(builder, builder.not_(mask)))
        return builder.bitcast(builder.or_(cleared, _splat(builder, bits)), _DOUBLES)

    return _LANES(_LANES, types.int64, types.int64), generate


load = intrinsic(_load)
"""load(array, start) reads eight floats of a contiguous array, counted flat. Only NUMBA_BOUNDSCHECK=1 checks
the bounds."""
store = intrinsic(_store)
"""store(array, start, lanes) writes them likewise."""
with_low_bits = intrinsic(_with_low_bits)
"""with_low_bits(value, mask, bits) replaces the masked bits of each lane's representation."""
