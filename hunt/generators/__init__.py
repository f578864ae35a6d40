"""Random programs that are valid, and defined on most inputs, by construction.

Each is built around one feature, its focus, and a few random others. The seed and the program's
number decide everything. The number also tells the focus, so a hunt steers by choosing numbers.
"""

from importlib import import_module
from random import Random

from .draft import Draft, Feature
from .families import FEATURES, NEIGHBOURS
from .values import ValueType

__all__ = ["FOCI", "Feature", "generate"]

_FILES = (
    "integers floats index loops branches calls affine memrefs tensors linalg linalg_named "
    "vectors vector_memory tosa stablehlo llvm"
)
for _file in _FILES.split():
    import_module(f".{_file}", __name__)

FOCI = sorted((each for family in FEATURES.values() for each in family), key=lambda f: f.name)
"""Program `n` has the focus `FOCI[n % len(FOCI)]`."""


def generate(seed: int, number: int) -> str:
    """The text of a module with the function `@main`."""
    focus = FOCI[number % len(FOCI)]
    features = [focus]
    draft = Draft(Random(f"{seed}/{number}"), features)
    for _ in range(draft.weighted("companions")):
        family = draft.pick(NEIGHBOURS[focus.family])
        features.append(draft.pick(FEATURES[family]))
    if focus.is_scalar and (container := draft.weighted("container")):
        draft.lanes = ValueType("", draft.shape(1, 2), container)
    draft.grow("steps before")
    focus.write(draft)
    draft.grow("steps after")
    main = draft.function("@main")
    return "\n".join([*draft.symbols, main, ""])
