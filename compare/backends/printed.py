"""What a run prints, and the order of its external calls, as outputs that can be compared."""

import re
from collections.abc import Sequence

import numpy as np

from ..verdict.outcomes import PRINTED, Output
from ..verdict.values import Array, is_integral, widened
from .orders import Unordered

# Nothing need stand between a number and the next, or a word: every digit is in some number.
_NUMBER = re.compile(r"-?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+](?:[12]\d\d|30\d|\d\d?))?|inf|nan)")
_LAYOUT = re.compile(r"base@ = \w+|(?<=\d )offset = -?\d+|(?<=\] )strides = \[.*?\]")
"""A memref's address and layout are the compiler's to choose."""
_SIZES = re.compile(r"rank = \d+ +sizes = (\[.*?\])")
_CALL = re.compile("\0([0-9a-f]*)\0")
_TOKEN = re.compile(
    rf"{_CALL.pattern}|{_SIZES.pattern}|({_NUMBER.pattern})|(?:(?!inf|nan)[^\W\d])+"
)


def note_call(name: str) -> None:
    """Leave a mark in the text that is being captured, so that the call has its place there."""
    print(f"\0{name.encode(errors='replace').hex()}\0", end="")


def printed_words(text: str, unordered: Unordered) -> list[str]:
    """The words and the calls in the text, and where numbers stand between them.

    Those whose order is free come last, sorted.
    """
    in_order: list[str] = []
    in_any_order: list[str] = []
    printed = in_any_order if unordered.prints else in_order
    for token in _TOKEN.finditer(_LAYOUT.sub("", text)):
        call, sizes, number = token.groups()
        if call is not None:
            name = bytes.fromhex(call).decode()
            (in_any_order if name in unordered.calls else in_order).append(f"a call of @{name}")
        elif sizes is not None:
            printed.append(f"a memref of the sizes {sizes}")
        elif number is None:
            printed.append(f"the word '{token[0]}'")
        elif in_order[-1:] != ["numbers"] and not unordered.prints:
            in_order.append("numbers")
    return in_order + sorted(in_any_order)


def printed_numbers(text: str, values: Sequence[Output], is_unordered: bool) -> dict[str, Output]:
    """The numbers in the text. `values` are those that were printed, if a sanitizer saw them."""
    numbers = [
        np.array([int(word)], object)
        if len(word) > 14 and word[1:].isdigit()
        else np.array([float(word)])
        for word in (token[3] for token in _TOKEN.finditer(_LAYOUT.sub("", text)) if token[3])
    ]
    outputs = _as_sequence(PRINTED, numbers, is_unordered)
    if not numbers or all(each.undefined is None for each in values):
        return outputs
    masks = (
        np.zeros(each.array.shape, np.bool_) if each.undefined is None else each.undefined
        for each in values
    )
    undefined = np.concatenate([np.ravel(mask) for mask in masks])
    if is_unordered or undefined.size != len(numbers):
        # Then we cannot tell which number is which.
        undefined = np.ones(len(numbers), np.bool_)
    return {PRINTED: Output(outputs[PRINTED].array, undefined)}


def _as_sequence(name: str, parts: Sequence[Array], is_unordered: bool) -> dict[str, Output]:
    """The numbers as one output. The integers that a double would blur are in a second one too."""
    if not parts:
        return {}
    numbers = np.concatenate([widened(part).view(np.float64) for part in parts])
    # The iterations of a parallel loop come in any order.
    outputs = {name: Output(np.sort(numbers) if is_unordered else numbers)}
    if long := [int(n) for part in parts if is_integral(part) for n in part if abs(int(n)) >> 48]:
        outputs[f"{name} in long integers"] = Output(np.array(sorted(long), object))
    return outputs
