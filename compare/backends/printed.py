"""What a run prints, or passes to an external function, as outputs that can be compared."""

import re
from collections.abc import Sequence

import numpy as np

from ..verdict.outcomes import PRINTED, Output
from ..verdict.values import Array, is_integral, widened

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)(?![\w.])")
_MEMREF_HEADER = re.compile(r"base@ = .* data =|base@ = \w+|offset = -?\d+|strides = \[.*?\]")
"""A memref's address and layout are the compiler's to choose."""
_CALL = re.compile("\0([0-9a-f]*)\0")
_TOKEN = re.compile(rf"{_CALL.pattern}|({_NUMBER.pattern})|[^\W\d]\w*")


def note_call(name: str) -> None:
    """Leave a mark in the text that is being captured, so that the call has its place there."""
    print(f"\0{name.encode(errors='replace').hex()}\0", end="")


def printed_words(text: str, is_unordered: bool) -> list[str]:
    """The words and the calls in the text, and where numbers stand between them."""
    words: list[str] = []
    for token in _TOKEN.finditer(_MEMREF_HEADER.sub("", text)):
        if token[1] is not None:
            words.append(f"a call of @{bytes.fromhex(token[1]).decode()}")
        elif token[2] is None:
            words.append(f"the word '{token[0]}'")
        elif words[-1:] != ["numbers"] and not is_unordered:
            words.append("numbers")
    return sorted(words) if is_unordered else words


def printed_numbers(text: str, values: Sequence[Output], is_unordered: bool) -> dict[str, Output]:
    """The numbers in the text. `values` are those that were printed, if a sanitizer saw them."""
    numbers = [
        np.array([int(word)], object)
        if len(word) > 14 and word[1:].isdigit()
        else np.array([float(word)])
        for word in _NUMBER.findall(_CALL.sub(" ", _MEMREF_HEADER.sub("", text)))
    ]
    outputs = as_sequence(PRINTED, numbers, is_unordered)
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


def as_sequence(name: str, parts: Sequence[Array], is_unordered: bool) -> dict[str, Output]:
    """The numbers as one output. The integers that a double would blur are in a second one too."""
    if not parts:
        return {}
    numbers = np.concatenate([widened(part).view(np.float64) for part in parts])
    # The iterations of a parallel loop come in any order.
    outputs = {name: Output(np.sort(numbers) if is_unordered else numbers)}
    if long := [int(n) for part in parts if is_integral(part) for n in part if abs(int(n)) >> 48]:
        outputs[f"{name} in long integers"] = Output(np.array(sorted(long), object))
    return outputs
