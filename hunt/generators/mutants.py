"""Small changes to a given program: to its constants, sizes, types, flags, ops and order.

A mutant need not be valid or defined. The tool and `compare` drop those that are not.
"""

import re
from collections.abc import Callable
from random import Random
from typing import cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, IntegerType, ModuleOp, f32, f64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import is_side_effect_free

from ...compare.reduce.reducer import text_of
from ...dialects.types import width_of
from .choices import Choices
from .integers import PREDICATES

_INTEGER = re.compile(r"(?<![\w.%#^$@])(?<![\w)]-)-?\d+(?![\w.]|:\d)")
_FLOAT = re.compile(r"(?<![\w.%])-?\d+\.\d+(e[+-]\d+)?")
_SIZE = re.compile(r"(?<=[<x\[])\d+(?=\]?x)")
_ALIKE = [
    PREDICATES,
    "oeq ogt oge olt ole one ueq une",
    "arith.addi arith.subi arith.muli arith.andi arith.ori arith.xori arith.maxsi arith.minui",
    "arith.divsi arith.divui arith.remsi arith.remui arith.floordivsi arith.ceildivsi",
    "arith.shli arith.shrsi arith.shrui",
    "arith.extsi arith.extui",
    "arith.index_cast arith.index_castui",
    "arith.addf arith.subf arith.mulf arith.divf arith.maximumf arith.minnumf",
    "floordiv ceildiv mod",
    "affine.min affine.max",
    "true false",
]
"""Words that can stand in each other's place."""
_TYPES = ["i1 i8 i16 i32 i64", "f16 bf16 f32 f64"]
_WITH_FLAGS = re.compile(r"(arith\.(?:addi|subi|muli|shli) %[\w#]+, %[\w#]+)( overflow<[^>]*>)?")


def mutant(original: ModuleOp, seed: int, number: int) -> str:
    """Mutant 0 is the function as it is."""
    if number == 0:
        return text_of(original)
    choices = Choices(Random(f"{seed}/{number}"))
    module = original.clone()
    before = text_of(module)
    if choices.flip():
        choices.pick(_IR_MUTATIONS)(module, choices)
    text = text_of(module)
    # Each further change may undo what the pass looks for.
    for _ in range(choices.between(1, 3) if text == before else choices.between(0, 1)):
        text = choices.pick(_TEXT_MUTATIONS)(text, choices)
    return _change_a_number(text, choices) if text == before else text


def _change_an_operand(module: ModuleOp, choices: Choices) -> None:
    """Give an op a constant, another value, or the result of a new op before it."""
    uses = [(op, at) for op in module.walk() for at in range(len(op.operands))]
    if not uses:
        return
    user, at = choices.pick(uses)
    old = user.operands[at]
    alike = [each for each in _visible_at(user) if each.type == old.type]
    new = choices.pick(alike or [old])
    neighbours: list[Operation] = []
    if width := width_of(old.type):
        type = cast("IntegerType | IndexType", old.type)
        constant = arith.ConstantOp(IntegerAttr(choices.whole_number(width), type))
        op_class = choices.pick((arith.AddiOp, arith.SubiOp, arith.MuliOp, arith.AndIOp))
        neighbours = [constant, op_class(old, choices.pick((constant.result, new)))]
    elif old.type in (f32, f64):
        number = FloatAttr(
            choices.pick((0.0, -0.0, 1.0, -1.0, 0.5)), f32 if old.type == f32 else f64
        )
        constant = arith.ConstantOp(number)
        neighbours = [constant, choices.pick((arith.AddfOp, arith.MulfOp))(old, constant)]
    if inserted := neighbours[: choices.between(0, 2)]:
        Rewriter.insert_op(inserted, InsertPoint.before(user))
        new = inserted[-1].results[0]
    user.operands[at] = new


def _change_a_constant(module: ModuleOp, choices: Choices) -> None:
    """Unlike a change of the text, this knows the width, and so reaches the ends of the type."""
    constants = [
        op for op in module.walk() if isinstance(op, arith.ConstantOp) and width_of(op.result.type)
    ]
    if constants:
        constant = choices.pick(constants)
        type = cast("IntegerType | IndexType", constant.result.type)
        number = choices.whole_number(width_of(type) or 1)
        constant.properties["value"] = IntegerAttr(number, type)


def _swap_neighbours(module: ModuleOp, choices: Choices) -> None:
    """Let two ops with effects change places, such as a load and the store after it."""
    pairs = [
        (first, second)
        for first in module.walk()
        if (second := first.next_op) is not None and _may_swap(first, second)
    ]
    if pairs:
        first, second = choices.pick(pairs)
        second.detach()
        Rewriter.insert_op(second, InsertPoint.before(first))


def _may_swap(first: Operation, second: Operation) -> bool:
    if second.next_op is None or is_side_effect_free(first) or is_side_effect_free(second):
        return False
    return not any(operand.owner is first for op in second.walk() for operand in op.operands)


_IR_MUTATIONS = (_change_an_operand, _change_an_operand, _change_a_constant, _swap_neighbours)


def _visible_at(op: Operation) -> list[SSAValue]:
    """The values before the op in its own block."""
    values: list[SSAValue] = list(op.parent.args) if op.parent else []
    while (previous := op.prev_op) is not None:
        values += previous.results
        op = previous
    return values


def _replace_one(
    pattern: re.Pattern[str], text: str, choices: Choices, new: Callable[[re.Match[str]], object]
) -> str:
    if not (matches := list(pattern.finditer(text))):
        return text
    match = choices.pick(matches)
    return f"{text[: match.start()]}{new(match)}{text[match.end() :]}"


def _change_a_number(text: str, choices: Choices) -> str:
    def other(match: re.Match[str]) -> int:
        old = int(match[0])
        return choices.pick((old + 1, old - 1, -old, 2 * old, 0, 1, choices.whole_number(8)))

    if _FLOAT.search(text) and choices.flip():
        return _replace_one(_FLOAT, text, choices, lambda _: choices.word("0.0 -0.0 1.0 -1.0 0.5"))
    return _replace_one(_INTEGER, text, choices, other)


def _change_a_size(text: str, choices: Choices) -> str:
    """Wherever the number stands, since loop bounds and slices must follow the shape."""
    if not (sizes := _SIZE.findall(text)):
        return text
    old, new = choices.pick(sizes), str(choices.between(1, 7))
    for pattern in (_SIZE, _INTEGER):
        text = pattern.sub(lambda match: new if match[0] == old else match[0], text)
    return text


def _change_a_type(text: str, choices: Choices) -> str:
    def pattern(name: str) -> str:
        return rf"(?<![a-wyz%@_]){name}\b"

    present = [(old, all) for all in _TYPES for old in all.split() if re.search(pattern(old), text)]
    if not present:
        return text
    old, alternatives = choices.pick(present)
    return re.sub(pattern(old), choices.word(alternatives), text)


def _change_a_word(text: str, choices: Choices) -> str:
    alternatives = {word: words for words in _ALIKE for word in words.split()}
    pattern = re.compile(rf"(?<![\w.%@])({'|'.join(map(re.escape, alternatives))})\b")
    return _replace_one(pattern, text, choices, lambda old: choices.word(alternatives[old[0]]))


def _change_flags(text: str, choices: Choices) -> str:
    return _replace_one(_WITH_FLAGS, text, choices, lambda op: op[1] + choices.overflow_flags())


_TEXT_MUTATIONS = (
    _change_a_number,
    _change_a_number,
    _change_a_size,
    _change_a_type,
    _change_a_word,
    _change_flags,
)
