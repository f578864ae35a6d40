"""Rewrites each unknown op as a call of a function without a body.

So it is judged as such a call is: what it is given counts as output, and its results are arbitrary
but the same in both programs. Each of its regions runs once, on arbitrary arguments, and the op
that ends the region is an unknown op too.

An op without operands that runs just once, ahead of any other like it, is a source of inputs. Its
results become arguments of the function, so that the search chooses them with all its means.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.builder import Builder
from xdsl.dialects import arith, cf, func, memref, scf
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    MemRefType,
    ModuleOp,
    StridedLayoutAttr,
    UnitAttr,
    i1,
    i32,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from ...dialects.names import name_of, standing_for
from ...semantics.functions import callee_name
from ...semantics.layouts import strided_layout
from .unknown import symbols_in

_MARK = "xdsl_verify.opaque"


def is_opaque(declaration: Operation) -> bool:
    """Whether a function without a body stands for an unknown op."""
    return _MARK in declaration.attributes


@dataclass
class Vocabulary:
    """The unknown ops of an original program, by which those of its later stages are named."""

    symbols: dict[str, str] = field(default_factory=dict[str, str])
    """For the identity of each op, the function that stands for it."""
    samples: dict[str, Operation] = field(default_factory=dict[str, Operation])
    """For each of those functions, one op that it stands for."""
    sources: dict[str, list[tuple[str, Sequence[Attribute]]]] = field(default_factory=lambda: {})
    """For each function of the program, the symbol and result types of each source, in order."""
    _counts: Counter[str] = field(default_factory=Counter[str])

    def learn(self, identity: str, op: Operation) -> None:
        if identity not in self.symbols:
            name = name_of(op)
            self._counts[name] += 1
            count = self._counts[name]
            symbol = f"({name})" if count == 1 else f"({name}, kind {count})"
            self.symbols[identity] = symbol
            self.samples[symbol] = op


class Unmatched(Exception):
    """A later stage uses its unknown ops in a way that we cannot line up with the original."""


class OpaqueCalls:
    """Rewrites the unknown ops of one module, each of which has its symbol in `symbols`."""

    def __init__(self, module: ModuleOp, symbols: dict[Operation, str]) -> None:
        self._module, self._symbols = module, symbols
        self._declared: dict[str, FunctionType] = {}
        self._sources: set[Operation] = set()

    def sources_of(self, function: func.FuncOp) -> list[Operation]:
        """The ops without operands in its entry block that run before any other of their kind."""
        sources: list[Operation] = []
        seen_elsewhere: set[str] = set()
        for op in function.body.blocks[0].ops:
            if callee_name(op) is not None:
                break
            symbol = self._symbols.get(op)
            is_plain = not (op.operands or op.regions or _ends_block(op))
            if symbol is not None and is_plain and symbol not in seen_elsewhere:
                sources += [op] if op.results else []
            else:
                inner = (self._symbols.get(each) for each in op.walk())
                seen_elsewhere.update(each for each in inner if each is not None)
        return sources

    def take_as_arguments(
        self, function: func.FuncOp, wanted: Sequence[tuple[str, Sequence[Attribute]]]
    ) -> None:
        """Give the function arguments for the `wanted` sources, and let them be their results."""
        available: dict[str, list[Operation]] = {}
        for op in reversed(self.sources_of(function)):
            available.setdefault(self._symbols[op], []).append(op)
        entry = function.body.blocks[0]
        for symbol, types in wanted:
            arguments = [entry.insert_arg(type, len(entry.args)) for type in types]
            if not available.get(symbol):
                self._require_gone(function, symbol)
                continue
            op = available[symbol].pop()
            if tuple(op.result_types) != tuple(types):
                raise Unmatched(f"the results of {name_of(op)} have changed their layout")
            for result, argument in zip(op.results, arguments, strict=True):
                argument.name_hint = result.name_hint
                result.replace_all_uses_with(argument)
            self._sources.add(op)
        if function.arg_attrs is not None:
            added = [DictionaryAttr({})] * (len(entry.args) - len(function.arg_attrs))
            function.arg_attrs = ArrayAttr([*function.arg_attrs, *added])
        outputs = function.function_type.outputs.data
        function.function_type = FunctionType.from_lists(entry.arg_types, outputs)

    def _require_gone(self, function: func.FuncOp, symbol: str) -> None:
        for op in function.walk():
            if self._symbols.get(op) == symbol and op not in self._sources:
                raise Unmatched(f"{name_of(op)} has moved, and we do not know what it does")

    def rewrite(self) -> None:
        """Replace the ops, and make public what they refer to, since they may use it."""
        referred = {name for op in self._symbols for name in symbols_in(op)}
        for op in self._module.ops:
            name = getattr(op.get_attr_or_prop("sym_name"), "data", None)
            if name in referred and not (isinstance(op, func.FuncOp) and op.is_declaration):
                op.properties.pop("sym_visibility", None)
        # The ops in a region go first, so that it ends as `scf.execute_region` needs.
        for op, symbol in reversed(self._symbols.items()):
            self._rewrite(op, symbol)
        for symbol, type in self._declared.items():
            declaration = func.FuncOp.external(symbol, type.inputs.data, type.outputs.data)
            declaration.attributes[_MARK] = UnitAttr()
            self._module.body.block.add_op(declaration)

    def _rewrite(self, op: Operation, symbol: str) -> None:
        builder, before = Builder(InsertPoint.before(op)), op.prev_op
        is_end, results = _ends_block(op), list[SSAValue]()
        if op in self._sources:
            self._call(builder, f"{symbol} as an input", (), ())
        elif not op.regions:
            results = self._call(builder, symbol, op.operands, op.result_types)
        else:
            self._call(builder, symbol, op.operands, ())
        inlined = {inner for region in op.regions for inner in region.walk()}
        for number, region in enumerate(op.regions):
            if region.first_block is not None:
                self._run_region(builder, f"region {number} of {symbol}", region)
        if op.regions:
            results = self._call(builder, f"the end of {symbol}", (), op.result_types)
        if is_end:
            self._leave(builder, op, symbol)
        location, made = standing_for(name_of(op), op.location), op.prev_op
        while made is not None and made is not before:
            if made not in inlined:
                made.location = location
            made = made.prev_op
        for old, new in zip(op.results, results, strict=False):
            old.replace_all_uses_with(new)
        Rewriter.erase_op(op, safe_erase=False)

    def _call(
        self, builder: Builder, symbol: str, values: Sequence[SSAValue], types: Sequence[Attribute]
    ) -> list[SSAValue]:
        arguments = [_in_any_layout(builder, value) for value in values]
        signature = FunctionType.from_lists([each.type for each in arguments], list(types))
        if self._declared.setdefault(symbol, signature) != signature:
            raise Unmatched(f"{symbol} is used with types that we cannot unite")
        return list(builder.insert(func.CallOp(symbol, arguments, types)).results)

    def _run_region(self, builder: Builder, symbol: str, region: Region) -> None:
        entry = region.blocks[0]
        values = self._call(builder, symbol, (), entry.arg_types)
        for argument, value in reversed(list(zip(entry.args, values, strict=True))):
            argument.replace_all_uses_with(value)
            entry.erase_arg(argument)
        if len(region.blocks) > 1:
            body = Region()
            region.move_blocks(body)
            builder.insert(scf.ExecuteRegionOp([], body))
            return
        # In line, affine ops keep their scope, and stack buffers their lifetime.
        for inner in list(entry.ops):
            inner.detach()
            if inner.get_trait(IsTerminator) is None:
                builder.insert(inner)
            else:
                self._call(builder, f"what ends {symbol}", inner.operands, ())
                inner.drop_all_references()

    def _leave(self, builder: Builder, op: Operation, symbol: str) -> None:
        """End the block as an unknown terminator might: it may go to any of its successors."""
        parent = op.parent_op()
        if op.successors:
            self._branch(builder, op, symbol)
        elif isinstance(parent, func.FuncOp):
            name, types = parent.sym_name.data, parent.function_type.outputs.data
            builder.insert(func.ReturnOp(*self._call(builder, f"the end of @{name}", (), types)))
        elif (region := op.parent_region()) is not None and len(region.blocks) > 1:
            builder.insert(scf.YieldOp())

    def _branch(self, builder: Builder, op: Operation, symbol: str) -> None:
        region = op.parent_region()
        assert region is not None
        for number, target in enumerate(op.successors):
            types = target.arg_types
            name = f"successor {number} of {symbol} ({', '.join(map(str, types))})"
            choice, *values = self._call(builder, name, (), [i32, *types])
            if number == len(op.successors) - 1:
                builder.insert(cf.BranchOp(target, *values))
                return
            region.add_block(otherwise := Block())
            is_taken = builder.insert(arith.TruncIOp(choice, i1)).result
            builder.insert(cf.ConditionalBranchOp(is_taken, target, values, otherwise, ()))
            builder = Builder(InsertPoint.at_end(otherwise))


def _ends_block(op: Operation) -> bool:
    return op.next_op is None and (bool(op.successors) or op.has_trait(IsTerminator))


def _in_any_layout(builder: Builder, value: SSAValue) -> SSAValue:
    type = value.type
    if not isa(type, MemRefType) or strided_layout(type) is None:
        return value
    layout = StridedLayoutAttr([None] * len(type.get_shape()), None)
    general = MemRefType(type.element_type, type.shape, layout, type.memory_space)
    return builder.insert(memref.CastOp.get(value, general)).dest
