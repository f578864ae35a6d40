"""Every op against every interface, with the reason for each gap.

Run this file to write docs/ops.md anew: `python tests/checks/op_table.py`.
"""

import re
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, TensorType, f32, i1, i32
from xdsl.traits import ConstantLike, IsTerminator
from xdsl.utils.exceptions import VerifyException

from xdsl_verify.analysis import ValueBounds
from xdsl_verify.analysis.bounds import check_outcomes  # noqa: F401  (it loads the rules)
from xdsl_verify.dialects.compat import VerificationContext
from xdsl_verify.executor.codegen.emitters import emitter_of
from xdsl_verify.extensions.toolkit.definitions import REFUSED
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.semantics import Flow, Loops, ResultShape
from xdsl_verify.semantics.table import rules
from xdsl_verify.verifiers import BufferTrait, RuntimeVerifiable

PAGE = Path(__file__).parents[2] / "docs/ops.md"
DIALECTS = (
    "affine arith bufferization cf complex func index linalg math memref scf tensor ub vector"
)
FRONTENDS = "stablehlo", "tosa"
"""Each of their ops has an expansion, or else is refused."""

RUNS_WITH_ITS_PARENT = "The function or region around it runs it"

# By interface and reason: the ops that need it by their operands or regions, and go without.
# A name may hold `*`. The manual shows the reasons under "checks" and "execution".
EXEMPT = {
    "checks": {
        "DMA is not modelled": "*.dma_start *.dma_wait",
    },
    "execution": {
        "DMA is not modelled": "*.dma_start *.dma_wait",
        RUNS_WITH_ITS_PARENT: "cf.br cf.cond_br cf.switch func.func func.return memref.global "
        "memref.alloca_scope.return vector.yield vector.vscale",
    },
    "result shape": {
        "Any value of its type will do": "ub.poison",
        "It takes a shaped type only to give it back": "complex.bitcast",
        "It gives an element, whose shape is not stored": "*.load tensor.extract",
        "Its result's type is static": "memref.get_global tensor.from_elements vector.type_cast",
        "It gives numbers or vectors": "vector.contract vector.extract vector.*reduction vector.to_elements",
        "Its results come from a callee or a reduction": "func.call* *.parallel",
        "Its sizes are read from memory, which may change": "memref.reshape",
        "The prover starts afresh from its results": "memref.distinct_objects tensor.gather",
        "Its `ValueBounds` rule gives the sizes": "memref.extract_strided_metadata",
    },
    "loops or flow": {
        "Calls enter it": "func.func",
        "Its regions run as a part of one step": "memref.generic_atomic_rmw scf.reduce "
        "scf.forall.in_parallel",
    },
    "buffer effects": {
        "It takes a shaped type only to give it back": "complex.bitcast",
        "It takes and gives only numbers and vectors": "vector.broadcast vector.contract vector.extract vector.insert "
        "vector.*_elements vector.*reduction vector.outerproduct vector.print",
        "The callee's body tells them": "func.call*",
        "Plans assume the worst of it, and name it": "*.parallel",
    },
    "value bounds": {
        "Any value of its type will do": "ub.poison",
        "It gives data or an address": "*.load memref.*atomic_rmw memref.extract_aligned_pointer* "
        "complex.bitcast vector.contract vector.extract vector.*reduction vector.to_elements",
        "Its results come from a callee or a reduction": "func.call* *.parallel",
        "The `Loops` of its parent give its range": "linalg.index",
    },
}


def _may_be(definitions, *types):
    """Whether an operand or result by one of these definitions may have one of these types."""
    for _, definition in definitions:
        for type in types:
            with suppress(VerifyException):
                definition.constr.verify([type], VerificationContext())
                return True
    return False


def _has(op, *interfaces):
    return any(rules(op, interface) for interface in interfaces)


def _is_checked(op):
    return _has(op, RuntimeVerifiable) or any(each.checked_as for each in rules(op, ResultShape))


def _has_buffer_effects(op):
    # `describe` knows these kinds of op without a rule for each.
    is_structured = op.name.startswith("linalg.") and _has(op, Loops)
    is_elementwise = op.name.startswith(("arith.", "math."))
    return (
        is_structured or is_elementwise or _has(op, BufferTrait, ConstantLike, IsTerminator, Flow)
    )


def gaps(op):
    """The interfaces that an op needs, by its definition, and lacks."""
    parts = op.get_irdl_definition()
    shaped = [
        kind(element, [DYNAMIC_INDEX]) for kind in (TensorType, MemRefType) for element in (f32, i1)
    ]
    needs_and_has = {
        "checks": (True, _is_checked(op)),
        "execution": (True, emitter_of(object.__new__(op))),
        "result shape": (_may_be(parts.results, *shaped), _has(op, ResultShape, Flow)),
        "loops or flow": (parts.regions or parts.successors, _has(op, Loops, Flow)),
        "buffer effects": (
            _may_be([*parts.operands, *parts.results], *shaped),
            _has_buffer_effects(op),
        ),
        "value bounds": (
            _may_be(parts.results, IndexType(), i32),
            _has(op, ValueBounds, ResultShape, Flow),
        ),
    }
    return [interface for interface, (needs, has) in needs_and_has.items() if needs and not has]


@cache
def op_classes():
    context = new_context()
    parse("%0 = index.sizeof", context=context)
    found = [op for name in DIALECTS.split() for op in context.get_dialect(name).operations]
    # MLIR 22 has dropped these, but older releases of xDSL still define them.
    found = [op for op in found if op.name not in ("vector.extractelement", "vector.insertelement")]
    return sorted(found, key=lambda op: op.name)


def exemption(op, interface):
    """Why the op may go without the interface, or None."""
    for reason, patterns in EXEMPT[interface].items():
        if any(fnmatch(op.name, pattern) for pattern in patterns.split()):
            return reason
    return None


def page():
    """docs/ops.md, with the rows of its two tables made from the rules."""
    supported, left_out = {}, {}
    for op in op_classes():
        lacks = [each for each in gaps(op) if each in ("checks", "execution")]
        if lacks and exemption(op, lacks[0]) != RUNS_WITH_ITS_PARENT:
            row = " and ".join(lacks).capitalize(), exemption(op, lacks[-1])
            left_out.setdefault(row, []).append(f"`{op.name}`")
        else:
            dialect, _, name = op.name.partition(".")
            supported.setdefault(dialect, []).append(f"`{name}`")
    for dialect in FRONTENDS:
        for name in sorted(op.name for op in new_context().get_dialect(dialect).operations):
            if name in REFUSED:
                row = "Execution", REFUSED[name].capitalize()
                left_out.setdefault(row, []).append(f"`{name}`")
            else:
                supported.setdefault(dialect, []).append(f"`{name.partition('.')[2]}`")
    tables = [
        [f"| `{dialect}` | {', '.join(names)} |\n" for dialect, names in supported.items()],
        [f"| {', '.join(names)} | {lacks} | {why} |\n" for (lacks, why), names in left_out.items()],
    ]
    return re.sub(r"(?<=-\|\n)(\|.*\n)*", lambda _: "".join(tables.pop(0)), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(page())
