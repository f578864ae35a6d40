"""What MLIR's verifier demands of the types in the llvm dialect, as far as a run depends on it."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from xdsl.ir import Attribute, Operation, SSAValue

from ...verifiers import BranchArguments, Code, Violation, attach, static_checks
from .types import SignatureType

_OF_ONE_TYPE = (
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem fneg"
)


def _listed(types: Sequence[Attribute]) -> str:
    return f"({', '.join(map(str, types))})"


def _signature(op: Operation | None) -> SignatureType | None:
    type = op and op.get_attr_or_prop("function_type")
    return type if isinstance(type, SignatureType) else None


def _passed(branch: Operation) -> list[Sequence[SSAValue]]:
    """The operands for each successor."""
    if branch.name == "llvm.br":
        return [branch.operands]
    sizes: Any = branch.get_attr_or_prop("operandSegmentSizes")
    counts = list(sizes.get_values())[1:]
    if branch.name == "llvm.switch":
        cases: Any = branch.get_attr_or_prop("case_operand_segments")
        counts[1:] = cases.get_values()
    remaining = iter(branch.operands[1:])
    return [list(islice(remaining, count)) for count in counts]


for _name in ("br", "cond_br", "switch"):
    attach(f"llvm.{_name}", BranchArguments(_passed))


@static_checks(*(f"llvm.{name}" for name in _OF_ONE_TYPE.split()))
def one_type(op: Operation) -> None:
    count = 1 if op.name == "llvm.fneg" else 2
    if len(op.results) != 1 or list(op.operand_types) != [op.results[0].type] * count:
        message = (
            f"'{op.name}' takes {_listed(op.operand_types)} and gives {_listed(op.result_types)}"
        )
        raise Violation(Code.TYPE_MISMATCH, f"{message}, but needs {count + 1} values of one type")


@static_checks("llvm.func")
def arguments(op: Operation) -> None:
    signature, entry = _signature(op), op.regions[0].first_block if op.regions else None
    if signature and entry and entry.arg_types != signature.inputs.data:
        message = f"the body of 'llvm.func' takes {_listed(entry.arg_types)}"
        raise Violation(
            Code.REGION_ARGUMENTS, f"{message}, but must take {_listed(signature.inputs.data)}"
        )


@static_checks("llvm.return")
def returned(op: Operation) -> None:
    signature = _signature(op.parent_op())
    if signature and list(op.operand_types) != signature.outputs:
        message = f"'llvm.return' gives {_listed(op.operand_types)}"
        raise Violation(
            Code.YIELD_MISMATCH, f"{message}, but 'llvm.func' expects {_listed(signature.outputs)}"
        )
