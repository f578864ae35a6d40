"""`cholesky`, `triangular_solve` and `fft`. The leading axes of an operand are a batch."""

from math import isqrt, pi, prod

from xdsl.dialects.builtin import ComplexType, f64
from xdsl.ir import Operation

from ...dialects.check import term
from ...verifiers import Requirements
from ..toolkit.attributes import choice, flag, integers
from ..toolkit.contractions import contracted
from ..toolkit.control import repeat
from ..toolkit.definitions import result_sizes
from ..toolkit.movement import reshaped, sliced, transposed
from ..toolkit.scalars import Scalar, at_least_f32, complex_of, constant, is_complex, select
from ..toolkit.shapes import Sizes, element_of, expect_fields, expect_rank, like_first, same_sizes
from ..toolkit.tensors import Tensor, converted, elementwise, empty, generate, loops, positions
from .common import operation

_LONGEST_PLAIN_TRANSFORM = 64
_COMPLEX = ComplexType(f64)


def _swapped(tensor: Tensor, axis: int) -> Tensor:
    """With this axis and the next one exchanged."""
    order = list(range(tensor.rank))
    order[axis : axis + 2] = [axis + 1, axis]
    return transposed(tensor, order)


def _conjugate(value: Scalar) -> Scalar:
    return value.apply("complex.conj") if is_complex(value.type) else value


def _square_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = like_first(op, require)
    expect_rank(op, "operand 0", len(sizes), max(len(sizes), 2))
    require.same_size(sizes[-1], sizes[-2], "the matrix is not square", len(sizes) - 1)
    return sizes


@operation("cholesky", "C -> C", _square_shape, "lower?")
def cholesky(op: Operation, matrix: Tensor) -> Tensor:
    """Each step finishes a column, and takes its share out of the rest. The other half is zero."""
    rank, is_lower = matrix.rank, flag(op, "lower")
    work = converted(matrix, at_least_f32(matrix.element))

    def eliminate(step: Scalar, known: Tensor) -> list[Tensor]:
        def element(old: Scalar) -> Scalar:
            *batch, row, column = positions(rank)
            pivot = known.at(*batch, step, step).real().function("sqrt").to(old.type)
            left, above = (known.at(*batch, each, step) / pivot for each in (row, column))
            new = select(column.equals(step), left, old - left * _conjugate(above))
            return select(row < column, 0, select(column < step, old, new))

        return [elementwise(element, known)]

    [factor] = repeat(matrix.sizes[-1], [work if is_lower else _swapped(work, rank - 2)], eliminate)
    return converted(factor if is_lower else _swapped(factor, rank - 2), matrix.element)


def _transposition(op: Operation) -> str:
    return choice(op, "transpose_a", ("NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"))


def _solve_shape(op: Operation, require: Requirements) -> Sizes:
    _transposition(op)
    *batch, size, _ = _square_shape(op, require)
    sizes = require.shape(op.operands[1])
    expect_rank(op, "operand 1", len(sizes), len(batch) + 2)
    matrix = [size, sizes[-1]] if flag(op, "left_side") else [sizes[-2], size]
    same_sizes(op, require, "operand 1", sizes, [*batch, *matrix])
    return sizes


@operation(
    "triangular_solve", "C C -> C", _solve_shape, "left_side lower unit_diagonal transpose_a"
)
def triangular_solve(op: Operation, matrix: Tensor, sides: Tensor) -> Tensor:
    """By substitution. `x a = b` is solved as its transpose."""
    rank, is_left, type = matrix.rank, flag(op, "left_side"), sides.element
    matrix, sides = (converted(each, at_least_f32(type)) for each in (matrix, sides))
    is_transposed = (_transposition(op) != "NO_TRANSPOSE") == is_left
    is_lower, size = flag(op, "lower") != is_transposed, matrix.sizes[-1]
    if is_transposed:
        matrix = _swapped(matrix, rank - 2)
    if _transposition(op) == "ADJOINT":
        matrix = elementwise(_conjugate, matrix)

    def substitute(step: Scalar, known: Tensor) -> list[Tensor]:
        solved = step if is_lower else size - 1 - step

        def element(old: Scalar) -> Scalar:
            *batch, row, column = positions(rank)
            value = known.at(*batch, solved, column)
            if not flag(op, "unit_diagonal"):
                value /= matrix.at(*batch, solved, solved)
            is_open = row > solved if is_lower else row < solved
            reduced = select(is_open, old - matrix.at(*batch, row, solved) * value, old)
            return select(row.equals(solved), value, reduced)

        return [elementwise(element, known)]

    [result] = repeat(size, [sides if is_left else _swapped(sides, rank - 2)], substitute)
    return converted(result if is_left else _swapped(result, rank - 2), type)


def _fft_type(op: Operation) -> str:
    return choice(op, "fft_type", ("FFT", "IFFT", "RFFT", "IRFFT"))


def _fft_shape(op: Operation, require: Requirements) -> Sizes:
    """Of a real signal's spectrum, the last axis has only the first half."""
    sizes, lengths = like_first(op, require), integers(op, "fft_length", least=0)
    fits = 1 <= len(lengths) <= min(len(sizes), 3)
    expect_fields(op, "fft_length", fits, "have from 1 to 3 entries, and no more than the rank")
    whole = [*sizes[: -len(lengths)], *map(term, lengths)]
    half = [*whole[:-1], term(lengths[-1] // 2 + 1 if lengths[-1] else 0)]
    same_sizes(op, require, "the operand", sizes, half if _fft_type(op) == "IRFFT" else whole)
    return half if _fft_type(op) == "RFFT" else whole


def _root_of_unity(power: Scalar, order: int, sign: int) -> Scalar:
    angle = (power % order).to(f64) * (sign * 2 * pi / order)
    return complex_of(angle.function("cos"), angle.function("sin"))


def _transformed(signal: Tensor, axis: int, length: int, sign: int) -> Tensor:
    """A short transform is a product with a matrix. A long one splits, after Cooley and Tukey."""
    sizes = [*signal.sizes[:axis], length, *signal.sizes[axis + 1 :]]
    rows = max(each for each in range(1, isqrt(length) + 1) if length % each == 0)
    if length <= _LONGEST_PLAIN_TRANSFORM or rows == 1:

        def root() -> Scalar:
            first, second = positions(2)
            return _root_of_unity(first * second, length, sign)

        *kept, summed = loops(signal.rank + 1)
        left = signal, [*kept[:axis], summed, *kept[axis + 1 :]]
        right = generate([length, length], root), [summed, kept[axis]]
        return contracted(signal.rank + 1, left, right, sizes, constant(0, _COMPLEX))

    def twiddled(value: Scalar) -> Scalar:
        first, second = positions(signal.rank + 1)[axis : axis + 2]
        return value * _root_of_unity(first * second, length, sign)

    grid = reshaped(signal, [*sizes[:axis], rows, length // rows, *sizes[axis + 1 :]])
    grid = elementwise(twiddled, _transformed(grid, axis, rows, sign))
    grid = _transformed(grid, axis + 1, length // rows, sign)
    return reshaped(_swapped(grid, axis), sizes)


def _whole_spectrum(half: Tensor, length: int) -> Tensor:
    """A real signal's second half mirrors the first."""

    def element() -> Scalar:
        *others, index = positions(half.rank)
        is_given = index <= length // 2
        value = half.at(*others, select(is_given, index, length - index))
        return select(is_given, value, _conjugate(value))

    return generate([*half.sizes[:-1], length], element)


@operation("fft", "C -> _", _fft_shape, "fft_type fft_length")
def fft(op: Operation, signal: Tensor) -> Tensor:
    """It computes in `f64`, and rounds once."""
    kind, lengths = _fft_type(op), integers(op, "fft_length")
    type, sizes = element_of(op.results[0]), result_sizes(op)
    if 0 in sizes:
        return empty(type, sizes)
    signal, is_inverse = converted(signal, _COMPLEX), kind.startswith("I")
    for axis, length in enumerate(lengths, signal.rank - len(lengths)):
        if kind == "IRFFT" and axis == signal.rank - 1:
            signal = _whole_spectrum(signal, length)
        signal = _transformed(signal, axis, length, 1 if is_inverse else -1)

    def finished(value: Scalar) -> Scalar:
        return (value * (1 / prod(lengths)) if is_inverse else value).to(type)

    return elementwise(finished, sliced(signal, [0] * signal.rank, sizes))
