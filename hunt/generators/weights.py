"""How often the generators make each choice that is not an even one."""

from typing import Any

WEIGHTS: dict[str, dict[Any, float]] = {
    "integer type": {"i32": 8, "i8": 5, "i64": 3, "index": 3, "i16": 2, "i1": 1},
    "float type": {"f32": 10, "f64": 2, "f16": 2, "bf16": 1},
    "container": {"": 14, "vector": 1.5, "tensor": 1},
    "size": {1: 2, 2: 4, 3: 3, 4: 4, 5: 1, 6: 1},
    "rank": {1: 4, 2: 5, 3: 2, 4: 0.2},
    "companions": {0: 3, 1: 4, 2: 3, 3: 1},
    "steps before": {0: 5, 1: 3, 2: 1},
    "steps after": {0: 5, 1: 3, 2: 1},
    "steps in a region": {0: 2, 1: 4, 2: 1},
    "integer constant": {"neutral": 5, "small": 4, "extreme": 3, "power of two": 2, "any": 1},
    "overflow flags": {"": 6, "nsw": 3, "nuw": 2, "nsw, nuw": 1},
    "fastmath flags": {"": 24, "fast": 1, "contract": 2, "nnan": 1, "nsz": 1, "nnan,ninf": 1},
    "step": {1: 4, 2: 2, 3: 2, 4: 1},
    "lower bound": {"zero": 4, "constant": 2, "dynamic": 2, "outer": 2},
    "upper bound": {"constant": 3, "dynamic": 4, "outer": 1.5, "empty": 0.5},
    "carried values": {0: 3, 1: 5, 2: 1},
    "nest depth": {1: 4, 2: 5, 3: 0.5},
    "subscript": {
        "plain": 8,
        "shifted": 4,
        "constant": 3,
        "reversed": 1.5,
        "sum": 1,
        "scaled": 1,
        "divided": 1,
        "wrapped": 1,
    },
}
"""For each choice, the weight of each alternative."""

CHANCES = {
    "floats": 0.3,  # Where either will do. Integers show a wrong element more plainly.
    "another type": 0.08,
    "take an unused value": 0.85,
    "take a used value": 0.45,
    "scalar constant": 0.4,
    "shaped constant": 0.15,
    "splat": 0.5,
    "same buffer": 0.6,
    "dynamic position": 0.35,
    "exact flag": 0.1,
    "plain loops": 0.35,  # From 0 to a constant by 1, which is all that many passes take.
    "integer loop": 0.15,
    "mask": 0.35,
    "buffers for linalg": 0.25,
    "odd form": 0.35,
}
"""For each thing that may happen or not, how likely it is."""

DEEPEST_REGION = 2
"""Past this depth, a region holds no further one."""
LONG_PROGRAM = 8
"""With this many ops a program takes no more companions. Many short ones find more bugs."""
BUFFER_SIZE = 8
"""Of each dimension of a buffer that loops run over. Loops stay below it."""
