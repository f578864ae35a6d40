"""Reads the case files beside this one. It imports nothing of ours, so stock xDSL can use it."""

import re
from io import StringIO
from pathlib import Path

from xdsl.printer import Printer

ARGUMENTS = (
    "%i: index, %n: i32, %f: f32, %b: i1, %t: tensor<4xf32>, %tt: tensor<4x4xf32>, "
    "%d: tensor<?xf32>, %u: tensor<*xf32>, %m: memref<4xf32>, %mm: memref<4x4xf32>"
)


def in_function(body):
    return f"func.func @main({ARGUMENTS}) {{\n{body}\nreturn\n}}\n"


def read_cases(file):
    _, *parts = re.split(r"(?m)^// case: (.+)\n", (Path(__file__).parent / file).read_text("utf-8"))
    return {
        name: text if "func.func" in text else in_function(text)
        for name, text in zip(parts[::2], parts[1::2], strict=True)
    }


def print_both_ways(module):
    generic = StringIO()
    Printer(generic, print_generic_format=True).print_op(module)
    return [str(module), generic.getvalue()]
