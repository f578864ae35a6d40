"""`stablehlo.rng_bit_generator`, with the streams that XLA gives on a CPU.

Both generators encrypt a counter, so each element is computed on its own. The state holds the key,
and then the counter.
"""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Attribute, Operation

from ...semantics import CannotExpand
from ...verifiers import Requirements
from ..toolkit.attributes import choice
from ..toolkit.movement import reshaped
from ..toolkit.scalars import Index, Scalar, as_scalar, bits, is_integer, select, unsigned
from ..toolkit.shapes import element_of, like_first, result_has, shape_of, static_result
from ..toolkit.tensors import (
    Tensor,
    element_count,
    from_elements,
    generate,
    position,
    positions,
    static_sizes,
)
from .common import operation
from .scalars import from_bits

_U32, _U64 = unsigned(32), unsigned(64)
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = 0x1BD11BDA
_PHILOX_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_PHILOX_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def _halves(word: Scalar) -> list[Scalar]:
    return [word.to(_U32), (word >> 32).to(_U32)]


def _joined(low: Scalar, high: Scalar) -> Scalar:
    return low.to(_U64) | (high.to(_U64) << 32)


def _three_fry(key: Scalar, counter: Scalar) -> list[Scalar]:
    """Threefry-2x32, with 20 rounds."""
    keys = _halves(key)
    keys.append(keys[0] ^ keys[1] ^ _KEY_PARITY)
    left, right = _halves(counter)
    left, right = left + keys[0], right + keys[1]
    for block in range(1, 6):
        for rotation in _ROTATIONS[(block - 1) % 2]:
            left += right
            right = ((right << rotation) | (right >> 32 - rotation)) ^ left
        left, right = left + keys[block % 3], right + keys[(block + 1) % 3] + block
    return [left, right]


def _philox(key: Scalar, low: Scalar, high: Scalar) -> list[Scalar]:
    """Philox-4x32, with 10 rounds."""
    keys, words = _halves(key), [*_halves(low), *_halves(high)]
    for _ in range(10):
        first = _halves(words[0].to(_U64) * _PHILOX_MULTIPLIERS[0])
        second = _halves(words[2].to(_U64) * _PHILOX_MULTIPLIERS[1])
        words = [second[1] ^ words[1] ^ keys[0], second[0], first[1] ^ words[3] ^ keys[1], first[0]]
        keys = [each + step for each, step in zip(keys, _PHILOX_KEY_STEPS, strict=True)]
    return words


def _pick(words: list[Scalar], number: Scalar) -> Scalar:
    picked = words[0]
    for at, word in enumerate(words[1:], 1):
        picked = select(number.equals(at), word, picked)
    return picked


def _from_three_fry(
    state: list[Scalar], type: Attribute, shape: Sequence[Index]
) -> tuple[list[Scalar], Tensor]:
    """One counter gives a 64-bit element, or two narrower ones that are neighbours."""
    sizes = static_sizes(shape) or [1]
    if DYNAMIC_INDEX in sizes:
        raise CannotExpand("THREE_FRY needs static sizes")
    is_wide, (key, start, *rest) = bits(type) == 64, state
    even = [axis for axis, size in enumerate(sizes) if size % 2 == 0]
    paired = even[0] if even else sizes.index(max(sizes))
    counts = list(sizes)
    if not is_wide:
        counts[paired] = (sizes[paired] + 1) // 2

    def element() -> Scalar:
        place = positions(len(sizes))
        number = place[0].like(0)
        for axis, (index, count) in enumerate(zip(place, counts, strict=True)):
            number = number * count + (index // 2 if axis == paired and not is_wide else index)
        words = _three_fry(key, start + number.to(_U64))
        return from_bits(_joined(*words) if is_wide else _pick(words, place[paired] % 2), type)

    return [key, start + prod(counts), *rest], generate(sizes, element)


def _from_philox(
    state: list[Scalar], type: Attribute, shape: Sequence[Index]
) -> tuple[list[Scalar], Tensor]:
    """The counter has 128 bits. In a state of two words, the key serves as its upper half."""
    count = element_count(shape)
    key, low, high = [*state, state[0]][:3]
    per_counter = 2 if bits(type) == 64 else 4

    def advanced(steps: Scalar) -> list[Scalar]:
        total = low + steps
        return [total, high + (total < low).to(_U64)]

    def element() -> Scalar:
        words = _philox(key, *advanced((position(0) // per_counter).to(_U64)))
        if bits(type) == 64:
            words = [_joined(*words[:2]), _joined(*words[2:])]
        return from_bits(_pick(words, position(0) % per_counter), type)

    used = as_scalar((count + per_counter - 1) // per_counter).to(_U64)
    return [key, *advanced(used)][: len(state)], generate([count], element)


def _algorithm(op: Operation) -> str:
    return choice(op, "rng_algorithm", ("DEFAULT", "THREE_FRY", "PHILOX"))


def _rule(op: Operation, require: Requirements) -> None:
    _algorithm(op)
    static_result(op)
    result_has(op, require, 0, like_first(op, require))


@operation("rng_bit_generator", "T -> T _", _rule, "rng_algorithm")
def rng_bit_generator(op: Operation, state: Tensor) -> list[Tensor]:
    return random_bits(op, state, shape_of(op.results[1]))


def random_bits(op: Operation, state: Tensor, sizes: Sequence[Index]) -> list[Tensor]:
    """The next state, and elements of these sizes."""
    is_words = is_integer(state.element) and bits(state.element) == 64
    if not is_words or list(state.sizes) not in ([2], [3]):
        raise CannotExpand("its state must be two or three 64-bit integers")
    words = [state.at(at).read_as(_U64) for at in range(shape_of(op.operands[0])[0])]
    generator = _from_three_fry if _algorithm(op) == "THREE_FRY" else _from_philox
    words, elements = generator(words, element_of(op.results[1]), sizes)
    return [from_elements(words, [len(words)]), reshaped(elements, sizes)]
