"""Compile a graph under watch: python -m graph_compiler FILE [-p PIPELINE] [--shapes ...]."""

import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from xdsl.passes import PassPipeline
from xdsl.transforms.dead_code_elimination import DeadCodeElimination
from xdsl.utils.exceptions import ParseError

from xdsl_verify.frontend import new_context, parse
from xdsl_verify.tools.watch import PipelineFault, PipelineWatcher

from . import semantics as semantics
from .dialect import MODULE_RULES, Graph
from .passes import FuseSumsPass, GraphToFuncPass

PASSES = {
    each.name: lambda each=each: each
    for each in (GraphToFuncPass, FuseSumsPass, DeadCodeElimination)
}


def main(arguments: list[str] | None = None) -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("-p", "--passes", default="")
    parser.add_argument(
        "--shapes",
        nargs="+",
        metavar="2x3",
        help="run the inference graph on arrays of these shapes after each pass",
    )
    args = parser.parse_args(arguments)

    context = new_context()
    context.load_dialect(Graph)
    watcher = PipelineWatcher(rules=MODULE_RULES)
    try:
        module = parse(args.file.read_text(), str(args.file), context=context)
        if args.shapes and (entry := module.attributes.get("graph.inference")):
            random = np.random.default_rng(0)
            shapes = [tuple(map(int, shape.split("x"))) for shape in args.shapes]
            watcher.inputs = [random.random(shape, np.float32) for shape in shapes]
            watcher.entry = entry.string_value()
        PassPipeline.parse_spec(PASSES, args.passes, watcher).apply(context, module)
    except (ParseError, PipelineFault) as fault:
        print(fault, file=sys.stderr)
        return 1
    for seam, reason in watcher.skipped.items():
        print(f"not run at {seam}: {reason}", file=sys.stderr)
    print(module)
    return 0


if __name__ == "__main__":
    sys.exit(main())
