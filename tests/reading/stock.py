"""Prints, as JSON, what xDSL makes of each case of a file when none of our code is imported."""

import json
import sys

from cases import print_both_ways, read_cases
from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.parser import Parser


def printed(text):
    ctx = Context(allow_unregistered=True)
    for name, factory in get_all_dialects().items():
        ctx.register_dialect(name, factory)
    try:
        module = Parser(ctx, text).parse_module()
        module.verify()
        return print_both_ways(module)
    except Exception as error:
        return repr(type(error))


if __name__ == "__main__":
    json.dump({name: printed(text) for name, text in read_cases(sys.argv[1]).items()}, sys.stdout)
    assert not any(module.startswith("xdsl_verify") for module in sys.modules)
