"""The values that a failed `cf.assert` shows."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects import func

from ..analysis.comparisons import AssertedComparison, comparisons_in
from ..dialects.types import width_of
from ..semantics.buffer_effects import is_buffer
from .dtypes import dtype_of
from .errors import CheckFailure

if TYPE_CHECKING:
    from ..analysis.contracts import Contract


def describe_comparisons(
    comparisons: Sequence[AssertedComparison], numbers: Sequence[int]
) -> tuple[str, dict[str, int]]:
    """The comparisons that went wrong in words, and their integers by name.

    `numbers` has the result and the two operands of each. A float comes as the bits of a double.
    """
    sentences: list[str] = []
    values: dict[str, int] = {}
    for at, comparison in enumerate(comparisons):
        result, *operands = numbers[3 * at : 3 * at + 3]
        if bool(result) == comparison.wanted:
            continue
        if width_of(type := comparison.left.value.type):
            named = zip((comparison.left, comparison.right), operands, strict=True)
            values |= {operand.name: n for operand, n in named if not operand.is_constant}
        else:
            doubles = struct.unpack("2d", struct.pack("2q", *operands))
            operands = list(np.array(doubles).astype(dtype_of(type)))
        sentences.append(comparison.failure(*map(str, operands)))
    return "; ".join(sentences), values


@dataclass
class ArgumentTerms:
    """Restates a failed assert by the condition of the function's contract that it asks for."""

    function: func.FuncOp
    _contracts: "dict[int, Contract]" = field(default_factory=dict[int, Any])

    def _contract(self, arguments: Sequence[Any]) -> "Contract":
        """The shortest one that covers these arguments."""
        from ..analysis.contracts import derive_contract

        rows = zip(arguments, self.function.args, strict=True)
        least = int(all(np.size(value) for value, argument in rows if is_buffer(argument)))
        if least not in self._contracts:
            self._contracts[least] = derive_contract(self.function, least_size=least)
        return self._contracts[least]

    def restated(self, failure: CheckFailure, arguments: Sequence[Any]) -> CheckFailure:
        """The same failure, such as with `dim(%arg0, 1) is 600, need <= 512`, if that is news."""
        op = failure.diagnostic.op
        if op is None or op.name != "cf.assert" or not self.function.args:
            return failure
        compared = comparisons_in(op.operands[0])
        sides = [side for each in compared for side in (each.left, each.right)]
        is_plain = op.operands[0] in self.function.args or (
            sides and all(side.is_constant or side.is_argument for side in sides)
        )
        if is_plain and self.function.is_ancestor(op):
            return failure
        for condition in self._contract(arguments).conditions:
            is_asked = any(source.check is op for source in condition.sources)
            # By now the function may have written to a memref.
            if is_asked and not condition.reads_memory and not condition.holds(*arguments):
                detail = condition.failure(*arguments)
                message = f"{failure.op_name}: {failure.reason}: {detail}"
                diagnostic = replace(failure.diagnostic, message=message)
                return CheckFailure(
                    diagnostic, failure.reason, detail, failure.values, failure.stack
                )
        return failure
