"""Memory as CPU kernels see it: `rows[i]` is 16 consecutive floats, and `rows[i, lane]` is one of them.

Numba has no float16, so a uint16 array stands for one. Its rows can only be read, whole, as float32.
Nothing here checks bounds.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .lanes import BITS, FLOATS, INTEGERS, LANES, call_llvm, constant, lanes_type, widen

Rows: TypeAlias = Any  # Indexed by row, it gives a Real: the type below on the CPU, a 1-D array on the GPU.


class RowsType(types.Type):
    pass


rows_type, half_rows_type = RowsType("rows"), RowsType("half_rows")
_FLOAT_POINTER, _INDEX = ir.FloatType().as_pointer(), ir.IntType(64)
register_model(RowsType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOAT_POINTER))


@intrinsic
def rows(_: Any, array: Any, offset: Any) -> Any:
    """A contiguous array, from its item number `offset` on."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.bitcast(builder.gep(data, [values[1]]), _FLOAT_POINTER)

    kind = {32: rows_type, 16: half_rows_type}[array.dtype.bitwidth]
    return (kind(array, types.int64), emit) if array.layout == "C" else None


@intrinsic(prefer_literal=True)
def stack_rows(_: Any, count: Any) -> Any:
    """Uninitialised rows on the calling function's stack. `count` must be a constant."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return builder.bitcast(cgutils.alloca_once(builder, FLOATS, count.literal_value), _FLOAT_POINTER)

    return (rows_type(count), emit) if isinstance(count, types.IntegerLiteral) else None


def _address(context: Any, builder: ir.IRBuilder, start: ir.Value, index: ir.Value, kind: Any) -> ir.Value:
    """Where a row, or one lane of a row, lies."""
    if isinstance(kind, types.Integer):
        row = context.cast(builder, index, kind, types.int64)
        return builder.bitcast(builder.gep(start, [builder.mul(row, _INDEX(LANES))]), FLOATS.as_pointer())
    row, lane = (context.cast(builder, builder.extract_value(index, i), kind[i], types.int64) for i in range(2))
    return builder.gep(start, [builder.add(builder.mul(row, _INDEX(LANES)), lane)])


@intrinsic
def _load(_: Any, start: Any, index: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return builder.load(_address(context, builder, values[0], values[1], index), align=4)

    return (lanes_type if isinstance(index, types.Integer) else types.float32)(start, index), emit


def _converts_halves(context: Any) -> bool:
    """Without F16C, which needs AVX, LLVM would call a function that Numba cannot link, and abort."""
    triple, _, features = context.codegen().magic_tuple()
    return not triple.startswith("x86") or {"+f16c", "+avx"} <= set(features.split(","))


def _halves_to_floats(builder: ir.IRBuilder, halves: ir.Value) -> ir.Value:
    """From their bits, exactly, and with no denormal on the way."""

    def number(value: int) -> ir.Constant:
        return constant(value, INTEGERS)

    bits = builder.zext(halves, INTEGERS)
    magnitude = builder.and_(bits, number(0x7FFF))
    sign = builder.shl(builder.xor(bits, magnitude), number(16))
    is_finite = builder.icmp_signed("<", magnitude, number(0x7C00))
    exponent_bias = builder.select(is_finite, number((127 - 15) << 23), number((255 - 31) << 23))
    normal = builder.add(builder.shl(magnitude, number(13)), exponent_bias)
    subnormal = builder.bitcast(builder.fmul(builder.sitofp(magnitude, FLOATS), constant(2.0**-24)), INTEGERS)
    is_subnormal = builder.icmp_signed("<", magnitude, number(0x0400))
    return builder.bitcast(builder.or_(builder.select(is_subnormal, subnormal, normal), sign), FLOATS)


@intrinsic
def _load_halves(_: Any, start: Any, row: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        native = _converts_halves(context)
        kind = ir.VectorType(ir.HalfType() if native else ir.IntType(16), LANES)
        halves = builder.load(builder.gep(builder.bitcast(values[0], kind.as_pointer()), [values[1]]), align=2)
        return builder.fpext(halves, FLOATS) if native else _halves_to_floats(builder, halves)

    return lanes_type(start, types.int64), emit


@intrinsic
def _store(_: Any, start: Any, index: Any, value: Any) -> Any:
    whole_row = isinstance(index, types.Integer)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        stored = widen(context, builder, values[2], value) if whole_row else values[2]
        builder.store(stored, _address(context, builder, values[0], values[1], index), align=4)
        return context.get_dummy_value()

    return types.none(start, index, value if whole_row else types.float32), emit


@overload(operator.getitem, strict=False, jit_options={"forceinline": True})
def _getitem(start: Any, index: Any) -> Any:
    if start == half_rows_type:
        return lambda start, index: _load_halves(start, index)
    return (lambda start, index: _load(start, index)) if start == rows_type else None


@overload(operator.setitem, strict=False, jit_options={"forceinline": True})
def _setitem(start: Any, index: Any, value: Any) -> Any:
    return (lambda start, index, value: _store(start, index, value)) if start == rows_type else None


@intrinsic
def prefetch(_: Any, start: Any, row: Any) -> Any:
    """Start loading a row into the cache."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        for_reading, keep_close, as_data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        address = _address(context, builder, values[0], values[1], row)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, as_data)
        return context.get_dummy_value()

    return types.none(start, row), emit


@intrinsic
def transpose(_: Any, start: Any) -> Any:
    """Swap the rows and lanes of 16 rows."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        addresses = [_address(context, builder, values[0], _INDEX(row), types.int64) for row in range(LANES)]
        square, half = [builder.load(address, align=4) for address in addresses], LANES // 2
        zips = [INTEGERS([first + lane // 2 + lane % 2 * LANES for lane in range(LANES)]) for first in (0, half)]
        for _ in range(4):  # Each round moves one bit of the row's number into the lane's.
            square = [builder.shuffle_vector(square[i], square[i + half], mask) for i in range(half) for mask in zips]
        for row, address in zip(square, addresses, strict=True):
            builder.store(row, address, align=4)
        return context.get_dummy_value()

    return types.none(rows_type), emit


def _gather(builder: ir.IRBuilder, start: ir.Value, offsets: ir.Value) -> ir.Value:
    addresses = builder.gep(start, [builder.fptosi(offsets, INTEGERS)], source_etype=ir.FloatType())
    addresses.type = ir.VectorType(_FLOAT_POINTER, LANES)  # llvmlite does not work out the type of a vector GEP.
    arguments = addresses, ir.IntType(32)(4), constant(1, BITS), FLOATS(None)
    return call_llvm(builder, "llvm.masked.gather.v16f32.v16p0", FLOATS, *arguments)


@intrinsic
def gather_floats(_: Any, start: Any, offsets: Any) -> Any:
    """The float at each lane's offset, which must be below 2^24 to be exact."""
    return lanes_type(rows_type, lanes_type), lambda context, builder, _, values: _gather(builder, *values)


@intrinsic
def gather_quads(_: Any, start: Any, offsets: Any) -> Any:
    """The four bytes of the item at each lane's offset, lowest first, as numbers from 0 to 255."""
    result = types.UniTuple(lanes_type, 4)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        items = builder.bitcast(_gather(builder, *values), INTEGERS)
        shifted = [builder.lshr(items, constant(8 * byte, INTEGERS)) for byte in range(4)]
        numbers = [builder.sitofp(builder.and_(value, constant(255, INTEGERS)), FLOATS) for value in shifted]
        return context.make_tuple(builder, result, numbers)

    return result(rows_type, lanes_type), emit
