"""Draws the inputs of a function: sizes first, then elements.

Input number `n` depends only on the seed, on `n`, and on the inputs that were kept before it. The
first are small and plain. Later ones put sizes around the program's constants, such as tile sizes,
and mix in extreme values. An input on which the original fails is repaired from what the failed
check reports. If many fail, the function's contract says which sizes and indices are valid.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import prod

import numpy as np
from numpy.random import Generator
from xdsl.ir import Attribute

from ...analysis.contracts import Sampler
from ..backends.interface import Stopped
from ..verdict.outcomes import Input
from ..verdict.values import Array
from .elements import FLOAT_STYLES, INTEGER_STYLES, WRAPS, ProgramConstants, floats, integers, pick
from .sizes import Argument, Bounds, InputLayout
from .variants import Variant, Variants

Styles = tuple[str, str]
"""Of floats, and of integers."""

_ENUMERATED_BITS = 9
"""A function whose arguments have no more bits than this gets every input."""
_ABSURD_ELEMENTS = 1 << 26
_LARGEST_SIZE = 1100
"""Of those that are drawn at random."""
_LONGEST_BITS = 16
_TURN_OF_EQUAL_ARGUMENTS = 13
_FIRST_STYLES: Sequence[Styles] = (
    *(("distinct", "distinct"), ("distinct", "signed"), ("small", "few"), ("sparse", "few")),
    *(("positive", "signed"), ("sprinkled", "sprinkled"), ("equal", "special"), ("thin", "odd")),
    *(("whole", "few"), ("negative", "negative"), ("large", "sparse"), ("one-hot", "equal")),
    *(("distinct", "signed"), ("signs", "bits"), ("far below", "signed"), ("far above", "few")),
)
"""So that even a few inputs cover the main styles."""
_NUMBER_STYLES = (
    *("few", "few", "signed", "special", "special", "bits", "constants", "wrapped"),
    *(None, None, None),
)
"""Of the single integers of one input. With None, each has a style of its own."""


def _made_alike(input: Input, random: Generator) -> Input:
    """With each array a copy of the first one like it, but maybe for one element."""
    first: dict[tuple[object, ...], Array] = {}
    arrays: list[Array] = []
    for array in input.arguments:
        copy = first.setdefault((array.shape, array.dtype), array).copy()
        if copy.size > 1 and random.integers(4) == 0:
            at = int(random.integers(copy.size))
            copy.flat[at] = array.flat[at]
        arrays.append(copy)
    return Input(tuple(arrays), input.variant)


class Inputs:
    """The inputs of one function."""

    def __init__(
        self,
        types: Sequence[Attribute],
        constants: ProgramConstants,
        contract: Callable[[], Sampler | None],
        variants: Variants,
    ) -> None:
        self._arguments = [Argument.of(type) for type in types]
        self._constants = constants
        self._derive_contract = cache(contract)
        self._contract: Sampler | None = None
        self._variants = variants
        self.left_out = variants.left_out
        sizes = [n for n in constants.integers if 1 < n <= _LARGEST_SIZE]
        around = (each for n in sizes for each in (n - 1, n, n + 1, 2 * n, 2 * n + 1))
        self._sizes = sorted({6, 7, 8, 9, 16, 17, 33, *(n for n in around if n <= _LARGEST_SIZE)})
        sizes = [n for n in constants.integers if 1 < n <= 1 << _LONGEST_BITS]
        powers = ((1 << bits) + 1 for bits in range(3, _LONGEST_BITS + 1))
        self.boundaries = sorted({*powers, *(n + off for n in sizes for off in (-1, 0, 1))})
        """The sizes that are each worth an input, in rising order."""
        self.total = self._count()
        """The number of all inputs, if they are few enough to try each."""

    def _count(self) -> int | None:
        total = 1
        for each in self._arguments:
            if each.bounds is None or each.shape is None or min(each.shape, default=0) < 0:
                return None
            low, high = each.bounds
            total *= (high - low + 1) ** min(prod(each.shape), _ENUMERATED_BITS + 1)
        return total if total <= 1 << _ENUMERATED_BITS and self._variants == Variants() else None

    def _enumerated(self, number: int) -> Input:
        arrays: list[Array] = []
        for each in self._arguments:
            (low, high), shape, elements = each.bounds or (0, 0), each.shape or (), list[int]()
            values = sorted(range(low, high + 1), key=abs)
            for _ in range(prod(shape)):
                number, digit = divmod(number, len(values))
                elements.append(values[digit])
            arrays.append(np.array(elements, each.dtype).reshape(shape))
        return Input(tuple(arrays))

    def draw(self, number: int, random: Generator, kept: Sequence[Input], most: int) -> Input:
        """Input `number`, with about `most` elements at most. `kept` are valid ones to vary."""
        if self.total is not None:
            return self._enumerated(number)
        is_early = number < len(_FIRST_STYLES)
        if kept and self._arguments and not is_early and random.integers(3) == 0:
            return self._varied(pick(random, kept), random, most)
        layout = self._wish(number, random, is_modest=False)
        for attempt in range(6):
            if layout.sizes and layout.elements > most:
                layout = self._wish(number, random, is_modest=attempt > 1)
        self._meet_contract(layout, random)
        if kept and layout.sizes and layout.elements > most:
            layout = InputLayout.of(pick(random, kept), self._arguments)
            self._meet_contract(layout, random)
        if layout.sizes and layout.elements > max(most, _ABSURD_ELEMENTS):
            # The contract has made room for a huge offset. The first wish has only small numbers.
            layout = self._wish(0, random, is_modest=True)
            self._meet_contract(layout, random)
        if layout.sizes and (number == 6 or (not is_early and random.integers(10) == 0)):
            layout.replace(
                pick(random, list(layout.sizes.values())), 0, None if is_early else random
            )
            layout.pinned = {}
        styles = _FIRST_STYLES[number] if is_early else None
        if styles is None and random.integers(3):
            styles = pick(random, FLOAT_STYLES), pick(random, INTEGER_STYLES)
        input = self._filled(layout, random, styles, self._variants.draw(random, number))
        return _made_alike(input, random) if number % _TURN_OF_EQUAL_ARGUMENTS == 12 else input

    @property
    def numbers(self) -> list[int]:
        """The arguments that are single integers."""
        return [number for number, each in enumerate(self._arguments) if each.is_number]

    def with_number(self, input: Input, number: int, value: int) -> Input | None:
        """With another value for one of those, unless its type cannot hold that."""
        argument = self._arguments[number]
        if argument.held(value) != value:
            return None
        return input.with_argument(number, np.array(value, argument.dtype))

    def sizes_of(self, input: Input) -> list[int]:
        """The values that its dynamic sizes have."""
        return sorted(set(InputLayout.of(input, self._arguments).sizes.values()))

    def stretched(
        self, input: Input, old: int, new: int, random: Generator, most: int
    ) -> Input | None:
        """With the size `new` for `old`, unless that takes more than `most` elements."""
        layout = InputLayout.of(input, self._arguments)
        layout.replace(old, new)
        self._meet_contract(layout, random)
        if layout.elements > most:
            return None
        # Whole numbers add up exactly, so that even in a long sum each term shows.
        return self._filled(layout, random, ("nonzero", "distinct"), self._variants.draw(random, 3))

    def use_contract(self) -> None:
        """From now on, draw within it. Deriving one can cost more than all runs, so it waits."""
        if self.total is None:
            self._contract = self._derive_contract()

    @property
    def work_of_a_draw(self) -> float:
        """That of the solver, on average."""
        return 0 if self._contract is None else 1e4

    def _meet_contract(self, layout: InputLayout, random: Generator) -> None:
        if self._contract is not None:
            layout.meet(self._contract, random)

    def _wish(self, number: int, random: Generator, is_modest: bool) -> InputLayout:
        """Sizes and single integers that would be telling, whether or not they are valid."""
        ranks = [pick(random, (1, 2, 2, 3, 0, 4)) for _ in self._arguments]
        shapes = [
            [0] * rank if each.shape is None else list(each.shape)
            for each, rank in zip(self._arguments, ranks, strict=True)
        ]
        layout, greatest = InputLayout(self._arguments, shapes), 3 if is_modest else 5
        # Sizes in the same dimension are often tied, so they often move together.
        are_alike = number < 2 or bool(random.integers(3))
        by_dimension = [int(size) for size in random.integers(1, greatest + 1, 64)]
        if number < 2:
            by_dimension = [1] * 64 if number else [2, 3, 4] * 22
        sizes = {
            at: by_dimension[at[1]] if are_alike else int(random.integers(1, greatest + 1))
            for at in layout.sizes
        }
        if sizes and number > 1 and not is_modest and random.integers(2):
            # Small ones come more often.
            large, chosen = (
                self._sizes[int(random.random() ** 2 * len(self._sizes))],
                pick(random, list(sizes)),
            )
            sizes |= {
                at: large for at in sizes if at == chosen or (are_alike and at[1] == chosen[1])
            }
        for (argument, dimension), size in sizes.items():
            shapes[argument][dimension] = size
        style = "distinct" if number == 0 else "few" if number < 4 else pick(random, _NUMBER_STYLES)
        for at, each in enumerate(self._arguments):
            if each.is_number and number in (1, 2):
                layout.numbers[at] = 2 - number  # One iteration, and then none.
            elif each.is_number:
                layout.numbers[at] = self._number(each, random, style, layout)
        return layout

    def _near(self, layout: InputLayout) -> tuple[int, ...]:
        return (*self._constants.integers, *sorted(set(layout.sizes.values())))

    def _number(
        self, argument: Argument, random: Generator, style: str | None, layout: InputLayout
    ) -> int:
        near = self._near(layout)
        if style == "constants":
            return argument.held(pick(random, self._constants.integers or (0,)))
        if style == "wrapped":
            # It is that constant again, to a program that looks at too few bits.
            constant = pick(random, self._constants.integers or (0,))
            return argument.held(constant + pick(random, WRAPS))
        if style is None and near and random.integers(2):
            first, second = pick(random, near), pick(random, near)
            derived = (first + second, first - second, first * second, first // (second or 1))
            value = pick(random, (first, first, first, first, *derived))
            return argument.held(value + pick(random, (-1, 0, 0, 1)))
        low, high = argument.bounds or (0, 0)
        return int(
            integers(random, (), low, high, style or pick(random, INTEGER_STYLES), near).item()
        )

    def _filled(
        self, layout: InputLayout, random: Generator, styles: Styles | None, variant: Variant
    ) -> Input:
        shared = random.random()
        numbers = range(len(self._arguments))
        return Input(
            tuple(self._elements(n, layout, random, styles, shared) for n in numbers), variant
        )

    def _elements(
        self,
        number: int,
        layout: InputLayout,
        random: Generator,
        styles: Styles | None,
        shared: float,
    ) -> Array:
        argument, shape = self._arguments[number], tuple(layout.shapes[number])
        if number in layout.numbers:
            return np.full(shape, layout.numbers[number], argument.dtype)
        if argument.bounds is None:
            style = styles[0] if styles else pick(random, FLOAT_STYLES)
            with np.errstate(all="ignore"):
                return floats(random, shape, argument.dtype, style, self._constants, shared)
        if argument.dtype.kind == "b":
            return np.asarray(random.random(shape) < pick(random, (0.5, 0.5, 0.5, 0.8, 0, 1)))
        style, near = styles[1] if styles else pick(random, INTEGER_STYLES), self._near(layout)
        ranges: list[Bounds] = layout.ranges.get(number) or [argument.bounds]
        parts = [integers(random, shape, *bounds, style, near, shared) for bounds in ranges[:8]]
        array = np.array(np.choose(random.integers(len(parts), size=shape), parts))
        for position, value in layout.pinned.get(number, {}).items():
            array[position] = value
        return array.astype(argument.dtype)

    def _varied(self, input: Input, random: Generator, most: int) -> Input:
        """A valid input with one thing changed, which is likely to be valid too."""
        layout = InputLayout.of(input, self._arguments)
        if layout.sizes and random.integers(2):
            old = pick(random, list(layout.sizes.values()))
            layout.replace(
                old, pick(random, (old - 1, old + 1, 2 * old, pick(random, self._sizes)))
            )
            self._meet_contract(layout, random)
            if layout.elements <= most:
                return self._filled(layout, random, None, input.variant)
            layout = InputLayout.of(input, self._arguments)
        number = int(random.integers(len(self._arguments)))
        if number in layout.numbers:
            layout.numbers[number] = self._number(self._arguments[number], random, None, layout)
        elif self._arguments[number].bounds and all(layout.sizes.values()):
            self._meet_contract(layout, random)
            layout.shapes, layout.pinned = [list(each.shape) for each in input.arguments], {}
        fresh = self._elements(number, layout, random, None, random.random())
        if fresh.size > 1 and random.integers(2):
            is_changed = random.random(fresh.shape) < 2 / fresh.size
            fresh = np.where(is_changed, fresh, input.arguments[number])
        return input.with_argument(number, fresh)

    def repaired(self, input: Input, stop: Stopped, random: Generator) -> Input | None:
        """A guess at a near input that gets past the check that failed, if there is one."""
        if self.total is not None or not self._arguments:
            return None
        index, limit = stop.values.get("index"), stop.values.get("size", 0)
        guilty = [
            n
            for n, each in enumerate(self._arguments)
            if each.bounds and (input.arguments[n] == index).any()
        ]
        if guilty and limit > 0:
            number = pick(random, guilty)
            array = input.arguments[number]
            inside = np.asarray(
                array.astype(object) % min(limit, (self._arguments[number].bounds or (0, 0))[1] + 1)
            )
            return input.with_argument(number, inside.astype(array.dtype))
        layout = InputLayout.of(input, self._arguments)
        reported = [value for name, value in stop.values.items() if name != "dimension"]
        sizes = list(layout.sizes.values())
        movable = [at for at, n in enumerate(reported) if n in (*sizes, *layout.numbers.values())]
        if len(reported) > 1 and movable and random.integers(4):
            old = reported.pop(pick(random, movable))
            new = pick(random, reported) + (1 if old == limit and index is not None else 0)
            if 0 <= new <= _LARGEST_SIZE:
                layout.replace(old, new, random)
                return self._resized(input, layout, random)
        if not sizes or random.integers(2):
            return self._tamed(input, random)
        equal, extra = (
            pick(random, (*sizes, *self._sizes[:8])),
            pick(random, (0, 0, 0, 1, 2, 4, 16)),
        )
        for (argument, dimension), size in layout.sizes.items():
            layout.shapes[argument][dimension] = size + extra if extra else equal
        return self._resized(input, layout, random)

    def _resized(self, input: Input, layout: InputLayout, random: Generator) -> Input:
        """With the layout's sizes and numbers, and the old elements wherever a shape has stayed."""
        arrays = list(input.arguments)
        for number, shape in enumerate(layout.shapes):
            if number in layout.numbers or tuple(shape) != arrays[number].shape:
                arrays[number] = self._elements(number, layout, random, ("distinct", "few"), 0)
        return Input(tuple(arrays), input.variant)

    def _tamed(self, input: Input, random: Generator) -> Input:
        """With some arguments made of small, positive values."""
        for number, argument in enumerate(self._arguments):
            if random.integers(3):
                shape, low = input.arguments[number].shape, pick(random, (0, 0, 1))
                if argument.bounds is None:
                    values = random.uniform(0.125, 1, shape).round(3)
                else:
                    values = random.integers(low, low + pick(random, (1, 2, 3)), shape)
                    values = np.minimum(values, min(argument.bounds[1], 9))
                input = input.with_argument(number, np.asarray(values).astype(argument.dtype))
        return input
