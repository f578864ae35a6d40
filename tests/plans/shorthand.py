"""Modules with arenas in few words, and the verdicts on them."""

import re

from plans.examples import ALIASES

from xdsl_verify.frontend import parse
from xdsl_verify.verifiers.plans import validate_plan

POOL = 'memref.global "private" @pool : !A = uninitialized\n'
GLOBAL = "%arena = memref.get_global @pool : !A\n"
LOCAL = "%arena = memref.alloc() : !A\n"
SHORTHANDS = {
    r"view (\w+) at (\d+) of (%\w+)": r"%at_\1 = arith.constant \2 : index\n%\1 = memref.view \3[%at_\1][] : !A to !M",
    r"view (\w+) at (\d+)": r"%at_\1 = arith.constant \2 : index\n%\1 = memref.view %arena[%at_\1][] : !A to !M",
    r"fill (\w+)\b(?!\()": r"linalg.fill ins(%x : f32) outs(%\1 : !M)",
    r"\bread (\w+)": r"memref.load %\1[%i] : !M",
    r"\bchange (\w+)": r"memref.store %x, %\1[%c1] : !M",
    r"func (private )?(\w+)(\(.*?\))( -> \S+)? \{": (
        r"func.func \1@\2\3\4 {\n%x = arith.constant 1.0 : f32\n%i = func.call @index() : () -> index\n"
        r"%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%c4 = arith.constant 4 : index\n"
    ),
    r"\bcall (\w+)": r"func.call @\1() : () -> ()",
}


def module(text):
    """Statements such as `view a at 16; fill a; read a`, among MLIR."""
    for pattern, replacement in SHORTHANDS.items():
        text = re.sub(pattern, replacement, text)
    index = (
        "func.func private @index() -> index { %n = arith.constant 2 : index\nreturn %n : index }"
    )
    return parse(f"{ALIASES}{POOL}{text.replace(';', chr(10))}\n{index}", allow_unregistered=True)


def codes(text, **options):
    errors = validate_plan(module(text), **options).errors
    return sorted({error.code.removeprefix("plan-") for error in errors})


def notes(text, **options):
    report = validate_plan(module(text), **options)
    assert not report.errors
    return " ".join(note.message for note in report.notes)


def scratch(name, offset):
    return f"view {name} at {offset}; fill {name}; read {name};"
