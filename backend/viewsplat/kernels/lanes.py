"""A Numba type for 16 floats that behaves like one, so that scalar maths compiles to SIMD on the CPU.

Arithmetic, comparisons, `min`, `max`, `abs`, `where`, and `math`'s `sqrt`, `floor`, `exp`, `exp2` and `log` work on it.
LLVM maps it to whatever the processor has: one AVX-512 register, two of AVX2, four of NEON.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, overload, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

LANES = 16
FLOATS, INTEGERS, BITS = (ir.VectorType(t, LANES) for t in (ir.FloatType(), ir.IntType(32), ir.IntType(1)))
FUSED = ("contract",)  # Allows fused multiply-adds, but keeps the rules for NaN that guard the kernels.

Real: TypeAlias = Any  # A float32 on the GPU, 16 of them on the CPU.
Truth: TypeAlias = Any  # The result of comparing two Reals.


class LanesType(types.Type):
    pass


class MaskType(types.Type):
    pass


lanes_type, mask_type = LanesType("lanes"), MaskType("mask")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))
register_model(MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, BITS))


def constant(value: float, kind: ir.VectorType = FLOATS) -> ir.Constant:
    return ir.Constant(kind, [value] * LANES)


def call_llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value, **options: Any) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, **options)


def broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, ir.IntType(32)(0)), empty, INTEGERS(None))


def widen(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type) -> ir.Value:
    """Lanes as they are, or a number repeated in each lane."""
    if isinstance(kind, LanesType | MaskType):
        return value
    return broadcast(builder, context.cast(builder, value, kind, types.float32))


def _define(
    function: Callable[..., Any],
    arity: int,
    emit: Callable[..., ir.Value],
    result: Any = lanes_type,
    on: Any = LanesType,
) -> None:
    """Teach Numba `function` for operands of which at least one is a vector and the rest are numbers."""

    def result_type(*kinds: types.Type) -> Any:
        fits = any(isinstance(k, on) for k in kinds) and all(isinstance(k, on | types.Number) for k in kinds)
        return result if fits else None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return emit(builder, *(widen(context, builder, *pair) for pair in zip(values, signature.args, strict=True)))

    type_callable(function)(lambda _: (lambda a: result_type(a)) if arity == 1 else (lambda a, b: result_type(a, b)))
    for operands in [(on,)] if arity == 1 else [(on, on), (on, types.Number), (types.Number, on)]:
        lower_builtin(function, *operands)(lower)


def _instruction(name: str) -> Callable[..., ir.Value]:
    return lambda builder, *operands: getattr(builder, name)(*operands, flags=FUSED)


def _comparison(symbol: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _minimum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)  # b if a is NaN


def _maximum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)  # b if a is NaN


def _polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: list[float]) -> ir.Value:
    value = constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = builder.fadd(builder.fmul(value, x, flags=FUSED), constant(coefficient), flags=FUSED)
    return value


def _exp2(builder: ir.IRBuilder, x: ir.Value, degree: int = 4) -> ir.Value:
    """2^n times a polynomial in the remainder, good to 4e-6 at degree 4. `x` must be within ±120."""
    rounder = constant(1.5 * 2**23)  # Adding this leaves the nearest integer in the low bits.
    rounded = builder.fadd(x, rounder)
    fit = Chebyshev.interpolate(np.exp2, degree, (-0.5, 0.5)).convert(kind=Polynomial)
    series = _polynomial(builder, builder.fsub(x, builder.fsub(rounded, rounder)), fit.coef.astype(float).tolist())
    exponent = builder.shl(builder.bitcast(rounded, INTEGERS), constant(23, INTEGERS))
    return builder.bitcast(builder.add(builder.bitcast(series, INTEGERS), exponent), FLOATS)


def _exp(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The result stays a normal number, as denormals are slow."""
    twos = builder.fmul(x, constant(1 / math.log(2)))
    return _exp2(builder, _minimum(builder, _maximum(builder, twos, constant(-120.0)), constant(120.0)), 5)


def _log(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """n log 2 + 2 atanh((m - 1) / (m + 1)), where x = m 2^n is positive and m is within √2 of 1."""
    bits, shift, root_half = builder.bitcast(x, INTEGERS), constant(23, INTEGERS), constant(0x3F3504F3, INTEGERS)
    exponent = builder.ashr(builder.sub(bits, root_half), shift)
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), FLOATS)
    ratio = builder.fdiv(builder.fsub(mantissa, constant(1.0)), builder.fadd(mantissa, constant(1.0)))
    series = builder.fmul(ratio, _polynomial(builder, builder.fmul(ratio, ratio), [2 / k for k in (1, 3, 5, 7)]))
    return builder.fadd(builder.fmul(builder.sitofp(exponent, FLOATS), constant(math.log(2))), series)


for _name, _llvm_name in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), 2, _instruction(_llvm_name))
    _define(getattr(operator, f"i{_name}"), 2, _instruction(_llvm_name))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), 2, _comparison(_symbol), mask_type)
_define(operator.and_, 2, ir.IRBuilder.and_, mask_type, on=MaskType)
_define(operator.or_, 2, ir.IRBuilder.or_, mask_type, on=MaskType)
_define(operator.neg, 1, _instruction("fneg"))
_define(min, 2, _minimum)
_define(max, 2, _maximum)
_define(abs, 1, lambda builder, x: call_llvm(builder, "llvm.fabs.v16f32", FLOATS, x))
_define(math.sqrt, 1, lambda builder, x: call_llvm(builder, "llvm.sqrt.v16f32", FLOATS, x))
_define(math.floor, 1, lambda builder, x: call_llvm(builder, "llvm.floor.v16f32", FLOATS, x))
_define(math.exp, 1, _exp)
_define(math.exp2, 1, _exp2)
_define(math.log, 1, _log)


@intrinsic
def _select(_: Any, mask: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return builder.select(*(widen(context, builder, *pair) for pair in zip(values, signature.args, strict=True)))

    return lanes_type(mask, a, b), emit


def where(condition: Truth, a: Real, b: Real) -> Real:
    """Choose without a branch."""
    return a if condition else b


@overload(where, target="generic", strict=False, jit_options={"forceinline": True})
def _where(condition: Any, a: Any, b: Any) -> Any:
    return (lambda condition, a, b: _select(condition, a, b)) if condition == mask_type else where


@intrinsic
def lane_bits(_: Any, mask: Any) -> Any:
    """An integer whose bit i is set where lane i is true."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask_type), emit


def anywhere(condition: Truth) -> bool:
    """Whether the condition holds in any lane."""
    return condition


@overload(anywhere, target="generic", strict=False, jit_options={"forceinline": True})
def _anywhere(condition: Any) -> Any:
    return (lambda condition: lane_bits(condition) != 0) if condition == mask_type else anywhere


@intrinsic
def lanes(_: Any, number: Any) -> Any:
    """`number` in every lane."""
    return lanes_type(number), lambda context, builder, _, values: widen(context, builder, values[0], number)


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ... 15."""
    return lanes_type(), lambda *_: ir.Constant(FLOATS, [float(lane) for lane in range(LANES)])


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        zero = ir.FloatType()(-0.0)
        return call_llvm(builder, "llvm.vector.reduce.fadd.v16f32", zero.type, zero, values[0], fastmath=("reassoc",))

    return types.float32(lanes_type), emit
