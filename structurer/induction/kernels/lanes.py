"""Eight float32 values as one numba type, so that a kernel treats eight tags in one instruction.

LLVM does not vectorise loops as short as "for each tag", hence the explicit vectors. Arrays that kernels
read this way are two-dimensional, C-ordered and `padded` to a whole number of lanes.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from structurer.arrays import Floats

LANES = 8
_CACHE_LINE = 64
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
unsigned = cast(Callable[[int], int], np.uint64)
"""An index of this type spares numba its check for negative ones."""


def padded_width(columns: int) -> int:
    return -(-columns // LANES) * LANES


def padded(matrix: Floats, fill: float = 0.0) -> Floats:
    """The matrix as float32, with `fill` in the extra columns. A vector becomes one row."""
    matrix = np.atleast_2d(matrix)
    result = np.full((len(matrix), padded_width(matrix.shape[1])), fill, dtype=np.float32)
    result[:, : matrix.shape[1]] = matrix
    return result


def aligned_zeros(rows: int, columns: int) -> Floats:
    """A float32 matrix that starts on a cache line."""
    space = np.zeros(rows * columns + _CACHE_LINE // 4, dtype=np.float32)
    start = -space.ctypes.data % _CACHE_LINE // 4
    return space[start : start + rows * columns].reshape(rows, columns)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _FLOATS)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2))
    offset = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
    return builder.bitcast(builder.gep(matrix.data, [offset]), _FLOATS.as_pointer())


def _is_float32_matrix(matrix: Any) -> bool:
    return bool(matrix.dtype == types.float32 and matrix.ndim == 2 and matrix.layout == "C")


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(matrix, row, column), generate) if _is_float32_matrix(matrix) else None


def _writer(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def write(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            address = _address(context, builder, signature, arguments)
            builder.store(combine(builder, builder.load(address, align=4), arguments[3]), address, align=4)

        return (types.void(matrix, row, column, _lanes), generate) if _is_float32_matrix(matrix) else None

    return write


store = _writer(lambda builder, old, new: new)
"""`matrix[row, column : column + LANES] = value`"""
add_to = _writer(ir.IRBuilder.fadd)
"""`matrix[row, column : column + LANES] += value`"""


def _as_lanes(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    if value_type == _lanes:
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _lanes(number), lambda context, builder, _, values: _as_lanes(context, builder, values[0], number)


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

        return _lanes(left, right), generate

    return operation


def _define_operator(operators: list[Any], operation: Any) -> None:
    def implementation(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda left, right: operation(left, right)) if _lanes in (left, right) else None

    for python_operator in operators:
        overload(python_operator, inline="always")(implementation)


_define_operator([operator.add, operator.iadd], _binary(ir.IRBuilder.fadd))
_define_operator([operator.sub], _binary(ir.IRBuilder.fsub))
_define_operator([operator.mul], _binary(ir.IRBuilder.fmul))
_define_operator([operator.truediv], _binary(ir.IRBuilder.fdiv))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for step in (4, 2, 1):
            swapped = builder.shuffle_vector(sums, sums, _INTEGERS([lane ^ step for lane in range(LANES)]))
            sums = builder.fadd(sums, swapped)
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_lanes), generate


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Horner's rule, with the highest power first."""
    result = _FLOATS(coefficients[0])
    for coefficient in coefficients[1:]:
        result = builder.fadd(builder.fmul(result, x), _FLOATS(coefficient))
    return result


def _interpolate(function: Callable[[Any], Any], low: float, high: float, degree: int) -> list[float]:
    nodes = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    # Rounded, so that every machine compiles the same constants.
    return [round(float(coefficient), 7) for coefficient in np.polyfit(nodes, function(nodes), degree)]


_MANTISSA_BITS = 23
_BITS_OF_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))


@intrinsic
def log(_: Any, value: Any) -> Any:
    """The natural logarithm of positive lanes, to within 1e-4."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # value = 2^exponent × (1 + rest), with 1 + rest between √½ and √2.
        bits = builder.bitcast(arguments[0], _INTEGERS)
        exponent = builder.ashr(builder.sub(bits, _INTEGERS(_BITS_OF_ROOT_HALF)), _INTEGERS(_MANTISSA_BITS))
        mantissa = builder.sub(bits, builder.shl(exponent, _INTEGERS(_MANTISSA_BITS)))
        rest = builder.fsub(builder.bitcast(mantissa, _FLOATS), _FLOATS(1.0))
        series = _interpolate(lambda x: np.log1p(x) / x, 0.5**0.5 - 1, 2**0.5 - 1, 4)
        whole = builder.fmul(builder.sitofp(exponent, _FLOATS), _FLOATS(float(np.log(2))))
        return builder.fadd(whole, builder.fmul(rest, _polynomial(builder, rest, series)))

    return _lanes(_lanes), generate


@intrinsic
def exp(_: Any, value: Any) -> Any:
    """The exponential of lanes between -80 and 80, to within a relative 1e-4."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        power = builder.fmul(arguments[0], _FLOATS(float(1 / np.log(2))))
        floor_type = ir.FunctionType(_FLOATS, [_FLOATS])
        floor = cgutils.get_or_insert_function(builder.module, floor_type, f"llvm.floor.v{LANES}f32")
        whole = builder.call(floor, [power])
        fraction = _polynomial(builder, builder.fsub(power, whole), _interpolate(np.exp2, 0, 1, 4))
        shift = builder.shl(builder.fptosi(whole, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
        return builder.bitcast(builder.add(builder.bitcast(fraction, _INTEGERS), shift), _FLOATS)

    return _lanes(_lanes), generate
