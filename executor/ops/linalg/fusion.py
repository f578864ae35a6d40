"""Writes a chain as one function on blocks of its inputs, which its last op calls.

Until then each result of the chain has a stand-in of the right shape, its op's destination, since
the code in between may ask for sizes.
"""

import re
from collections.abc import Collection, Iterator
from functools import partial

from xdsl.ir import Block, Operation, SSAValue

from ....dialects.types import shape_of
from ...codegen.fusion.blocks import ChainCode
from ...codegen.outlining import free_values
from ...codegen.source import Lanes
from ...codegen.unit import Shortcut
from ...codegen.writer import Writer, tuple_of
from .chains import Chain, Extent, Link, find_chains
from .iteration import iteration_of
from .whole_arrays import on_loops

_STEPS = {"math.erf": 20, "math.exp": 4, "math.tanh": 6, "arith.select": 4, "arith.maximumf": 4}
"""What an op costs NumPy, where that is more than an addition does."""


def fused_ops(block: Block, taken: Collection[Operation]) -> Iterator[tuple[Operation, Shortcut]]:
    """How to write each op of the block's chains. Those that are `taken` join none."""
    for chain in find_chains(block, taken):
        fusion = _Fusion(chain)
        yield from ((link.iteration.op, partial(fusion.link, link)) for link in chain.links)
        for value, source in chain.renamed.items():
            assert isinstance(value.owner, Operation)
            yield value.owner, partial(_with_unit_dimension, value, source)


def _with_unit_dimension(value: SSAValue, source: SSAValue, w: Writer) -> None:
    w.define(value, f"{w.name(source)}[..., None]")


class _Fusion:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._lengths = ""
        self._inputs: dict[tuple[Link, int], str] = {}
        """For each read of a tensor from outside, a variable that keeps a view of it alive."""
        self._views: dict[str, str] = {}

    def link(self, link: Link, w: Writer) -> None:
        chain = self._chain
        iteration = iteration_of(link.iteration.op, w.array, w.dim)
        assert iteration is not None
        if link is chain.links[0]:
            self._lengths = w.let("lengths", tuple_of(iteration.lengths))
        for number, read in enumerate(link.reads):
            if read.array is not None and read.value not in chain.extents:
                view = on_loops(w.name(read.value), read.map, list(iteration.lengths))
                if len(iteration.lengths) < chain.rank:
                    view = f"{view}[..., None]"
                if view not in self._views:
                    self._views[view] = w.fresh("input")
                    w.assign([self._views[view]], [view])
                self._inputs[link, number] = self._views[view]
        w.assign(w.declare([link.result]), [w.name(link.recurrence.output.value)])
        for unused in link.iteration.op.results:
            if unused is not link.result:
                w.alias(unused, "None")
        if link is chain.links[-1]:
            self._call(w)

    def _call(self, w: Writer) -> None:
        chain, views = self._chain, list(dict.fromkeys(self._inputs.values()))
        if exports := chain.exports():
            scalars = self._scalars(w)
            arguments = [*views, *dict.fromkeys(n for n in scalars.values() if _is_variable(n))]
            function, code = self._define(arguments, scalars, exports, w)
            results = tuple_of(w.names(exports))
            call = ", ".join(
                [function, w.unit.bind("chain", code), self._lengths, results, *arguments]
            )
            w.line(f"{results} = blocks.run({call})")
        w.line(f"del {', '.join(views)}")

    def _scalars(self, w: Writer) -> dict[SSAValue, str]:
        """What the bodies read from outside."""
        read = (value for link in self._chain.links for value in free_values(link.iteration.op))
        return {value: w.name(value) for value in read if shape_of(value.type) is None}

    def _define(
        self, arguments: list[str], scalars: dict[SSAValue, str], exports: list[SSAValue], w: Writer
    ) -> tuple[str, ChainCode]:
        chain, inner = self._chain, Writer(w.unit, w.place.op, dict(scalars))
        inner.lanes = Lanes("", chain.rank, None, ())
        computed: list[SSAValue] = []
        with inner.under(f"def chain({', '.join(['n', *arguments])}):"):
            for link in chain.links:
                self._write_link(link, inner)
                computed += [*(result for op in link.ops for result in op.results), link.result]
            sources = (chain.renamed.get(value, value) for value in exports)
            inner.line(f"return {tuple_of(inner.names(sources))}")
        # With variables numbered anew, the layers of a model have one source, compiled once.
        dtypes = {inner.name(value): w.dtype(value.type) for value in computed}
        variables = dict.fromkeys([*arguments, *filter(_is_variable, dtypes)])
        renamed = {name: f"v{number}" for number, name in enumerate(variables)}
        lines = [re.sub(r"\w+", lambda m: renamed.get(m[0], m[0]), text) for text, _ in inner.lines]
        code = ChainCode(
            "\n".join(lines),
            tuple((renamed[name], dtype) for name, dtype in dtypes.items() if name in renamed),
            tuple(chain.extents[value] is Extent.ROW for value in exports),
            reduces=Extent.ROW in chain.extents.values(),
            steps=sum(_STEPS.get(op.name, 1) for link in chain.links for op in link.ops),
        )
        name = w.unit.fresh("chain")
        lines[0] = lines[0].replace("chain", name)
        w.unit.definitions.append([(text, w.place) for text in lines])
        return name, code

    def _write_link(self, link: Link, w: Writer) -> None:
        recurrence, initial = link.recurrence, ""
        for number, read in enumerate(link.reads):
            name = self._inputs.get((link, number)) or w.name(
                self._chain.renamed.get(read.value, read.value)
            )
            if recurrence.axes and read is recurrence.output:
                initial = name
            elif read.argument is not None:
                (w.alias if read.array is None else w.compute)(read.argument, name)
        for op in link.ops:
            w.op(op)
        value = w.typed(recurrence.values[0])
        if recurrence.axes:
            value = f"reductions.rows({recurrence.combiner!r}, {initial}, {value}, n)"
        w.compute(link.result, value)


def _is_variable(name: str) -> bool:
    return name.isidentifier() and name not in ("True", "False")
