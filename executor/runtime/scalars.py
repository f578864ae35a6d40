"""Integer operations on scalars. An integer is a Python int that holds the signed value.

Numba compiles these same functions, with its own `wrap` and `unsigned`.
"""

import numpy as np


def wrap(number: int, width: int = 64) -> int:
    half = 1 << width - 1
    return number if -half <= number < half else (number + half) % (2 * half) - half


def unsigned(number: int, width: int = 64) -> int:
    return number & (1 << width) - 1


def exact(holds: bool, width: int) -> bool:
    """Marks a comparison that native code must make with `width` bits."""
    return holds


def positive(step: int) -> int:
    if step <= 0:
        raise ValueError("the step is not positive")
    return step


def nonzero(divisor: int) -> int:
    if divisor == 0:
        raise ZeroDivisionError("division by zero")
    return divisor


# A shift by the width or more gives poison in MLIR, and 0 or the sign here.
def shl(left: int, right: int, width: int) -> int:
    return wrap(left << right, width) if 0 <= right < width else 0


def shrs(left: int, right: int, width: int) -> int:
    return left >> (right if 0 <= right < width else width - 1)


def shru(left: int, right: int, width: int) -> int:
    return wrap(unsigned(left, width) >> unsigned(right, width), width) if 0 <= right < width else 0


def floordivs(left: int, right: int, width: int) -> int:
    return wrap(left // nonzero(right), width)


def ceildivs(left: int, right: int, width: int) -> int:
    return floordivs(left, right, width) + (1 if rems(left, right, width) != 0 else 0)


def ceil_divide(left: int, right: int) -> int:
    """The `ceildiv` of an affine map. It works on arrays too."""
    return left // right + (left % right != 0)


def divs(left: int, right: int, width: int) -> int:
    rounds_up = (left < 0) != (right < 0)
    return ceildivs(left, right, width) if rounds_up else floordivs(left, right, width)


def rems(left: int, right: int, width: int) -> int:
    remainder = 0 if right == -1 else left % nonzero(right)
    return remainder - right if remainder != 0 and (left < 0) != (right < 0) else remainder


def divu(left: int, right: int, width: int) -> int:
    return wrap(unsigned(left, width) // unsigned(nonzero(right), width), width)


def remu(left: int, right: int, width: int) -> int:
    return wrap(unsigned(left, width) % unsigned(nonzero(right), width), width)


def maximumf(left: float, right: float) -> float:
    """NaN wins, and -0 < +0."""
    keeps_left = left != left or left > right or (left == right and np.signbit(right))
    return left if keeps_left else right


def minimumf(left: float, right: float) -> float:
    keeps_left = left != left or left < right or (left == right and np.signbit(left))
    return left if keeps_left else right


def maxnumf(left: float, right: float) -> float:
    """NaN loses. MLIR allows either of two zeros, and every tier takes the same."""
    return left if right != right else right if left != left else maximumf(left, right)


def minnumf(left: float, right: float) -> float:
    return left if right != right else right if left != left else minimumf(left, right)


def fptoi(number: float, width: int) -> int:
    """Toward zero. What does not fit gives poison in MLIR, and 0 here."""
    half = 2.0 ** (width - 1)
    number = np.trunc(number)
    if not -half <= number < 2 * half:
        return 0
    return wrap(int(number - 2 * half if number >= half else number), width)


NATIVE_HELPERS = (
    *(positive, nonzero, shl, shrs, shru, floordivs, rems, ceildivs, divs),
    *(divu, remu, ceil_divide, maximumf, minimumf, maxnumf, minnumf, fptoi),
)
