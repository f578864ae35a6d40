"""A simulation of one function's plan: run a function step by step, and note for each byte who wrote it last.

It computes no live range. A plan is harmful if some run reads a byte that another value has
written since, touches released storage, or finds no room. Each run picks its own branches and trip
counts, and an access counts for all bytes of the value's root.
"""

import random
from dataclasses import dataclass
from itertools import count

import numpy as np
from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir.affine import AffineMap

from xdsl_verify.dialects.mlir.structured import structured

RESHAPES = {"cast", "reshape", "expand_shape", "collapse_shape"}
SLICES = {"extract_slice", "subview", "reinterpret_cast", "extract_strided_metadata", "transpose"}
READERS = {"extract", "load", "concat", "pad", "from_elements", "parallel_insert_slice", "return"}
WIDTHS = {"i1": 1, "i8": 1, "f16": 2, "i32": 4, "f32": 4, "i64": 8, "f64": 8, "index": 8}


class HarmError(Exception):
    pass


@dataclass(eq=False)
class Thing:
    """One run-time instance of a value that owns storage."""

    number: int
    bytes: np.ndarray | None  # None where the plan has no say.
    start: int = 0
    is_owned: bool = True  # False for an argument or a constant.
    homeless: bool = False
    written: bool = False
    damaged: bool = False
    released: bool = False
    arena: "Thing | None" = None

    def touch(self):
        if self.homeless or self.released or (self.arena and self.arena.released):
            raise HarmError

    def intact(self):
        return self.bytes is None or not self.written or (self.bytes == self.number).all()

    def read(self):
        self.touch()
        if self.damaged or not self.intact():
            raise HarmError

    def write(self, everything=True):
        self.touch()
        self.damaged = not everything and (self.damaged or not self.intact())
        self.written = True
        if self.bytes is not None:
            self.bytes[:] = self.number


def is_buffer(value):
    return isinstance(value.type, TensorType | MemRefType)


def width(value):
    return WIDTHS[str(value.type.element_type)]


def constant(value):
    is_constant = getattr(value.owner, "name", "") == "arith.constant"
    return value.owner.value.value.data if is_constant else None


class Run:
    def __init__(self, plan, sizes, choose):
        self.plan, self.sizes, self.choose = plan, sizes, choose
        self.slots = (
            {name: np.zeros(size, int) for name, size in plan.slots.items()} if plan else {}
        )
        self.assigned = plan.assignments if plan else {}
        self.values = {}  # For each value, its thing, and whether it is all of that in order.
        self.arenas = {}
        self.numbers = count(1)

    def size(self, value):
        shape = value.type.get_shape()
        return self.sizes(value) if min(shape, default=0) < 0 else np.prod(shape) * width(value)

    def new(self, value, needs_slot=True):
        thing = Thing(next(self.numbers), None, is_owned=needs_slot)
        if value in self.assigned:
            slot, size = self.slots.get(self.assigned[value]), int(self.size(value))
            if slot is None or size > len(slot):
                raise HarmError
            thing.bytes = slot[:size]
        elif self.plan and needs_slot and value not in self.plan.external:
            thing.homeless = True
        self.values[value] = thing, True
        return thing

    def function(self, op):
        for argument in filter(is_buffer, op.body.blocks[0].args):
            self.new(argument, needs_slot=False).write()
        block, jumps = op.body.blocks[0], 0
        while (last := self.block(block)).successors:
            # The last successor leads towards the exit.
            jumps += 1
            taken = self.choose(len(last.successors)) if jumps < 12 else len(last.successors) - 1
            block = last.successors[taken]
            if last.name == "cf.br":
                self.bind(block.args, last.operands)
            else:
                self.bind(block.args, [last.then_arguments, last.else_arguments][taken])

    def bind(self, targets, values):
        """Control flow hands values on. A target that has a slot is a copy."""
        pairs = [(t, self.values[v]) for t, v in zip(targets, values, strict=True) if is_buffer(t)]
        copies = [(target, source) for target, source in pairs if target in self.assigned]
        for _, (thing, _) in copies:
            thing.read()
        self.values.update(pairs)
        for target, (source, whole) in copies:
            thing = self.new(target)
            if whole and source.bytes is not None and np.shares_memory(thing.bytes, source.bytes):
                thing.number, thing.written = source.number, True
            else:
                thing.write()

    def block(self, block):
        for op in block.ops:
            self.op(op)
            for value, after in self.plan.releases.items() if self.plan else ():
                if after is op:
                    self.values[value][0].released |= self.values[value][0].is_owned
        return block.last_op

    def op(self, op):
        dialect, _, name = op.name.partition(".")
        buffers = [value for value in op.operands if is_buffer(value)]
        is_scalar = not buffers and not any(map(is_buffer, op.results))
        if op.name in ("scf.for", "affine.for"):
            carried = op.operands[len(op.operands) - len(op.results) :]
            trips = max(self.choose(4), surely_runs(op))
            swaps_memrefs = any(isinstance(type, MemRefType) for type in op.result_types)
            if swaps_memrefs and op.name == "scf.for" and surely_runs(op):
                trips = constant(op.ub) - constant(op.lb)
            for _ in range(trips):
                self.bind(op.body.block.args[1:], carried)
                carried = self.block(op.body.block).operands
            self.bind(op.results, carried)
        elif op.name == "scf.while":
            before, after = (region.block for region in op.regions)
            self.bind(before.args, op.operands)
            for _ in range(self.choose(4)):
                self.bind(after.args, self.block(before).operands[1:])
                self.bind(before.args, self.block(after).operands)
            self.bind(op.results, self.block(before).operands[1:])
        elif op.name == "scf.if":
            if block := op.regions[self.choose(2)].first_block:
                self.bind(op.results, self.block(block).operands)
        elif op.name in ("scf.forall", "scf.parallel"):
            body = op.regions[0].block
            self.compute([(b, r) for b, r in zip(buffers, op.results, strict=True)], op.results)
            for argument, result in zip(filter(is_buffer, body.args), op.results, strict=True):
                self.values[argument] = self.values[result]
            for _ in range(self.choose(3)):
                self.block(body)
        elif op.name == "scf.forall.in_parallel":
            self.block(op.regions[0].block)
        elif dialect in ("scf", "cf") or name in ("dim", "yield") or is_scalar:
            pass
        elif name in ("constant", "get_global"):
            self.new(op.results[0], needs_slot=False)
        elif name == "alloc":
            self.new(op.results[0])
        elif name == "empty":
            thing = self.new(op.results[0])
            if not thing.homeless:
                thing.write()
        elif name == "dealloc":
            self.values[buffers[0]][0].released = True
        elif name == "view":
            self.view(op)
        elif dialect == "linalg":
            self.linalg(op)
        elif name in RESHAPES | SLICES:
            self.compute([(shape, None) for shape in buffers[1:]], [])
            thing, whole = self.values[buffers[0]]
            self.values[op.results[0]] = thing, whole and name in RESHAPES
        elif name == "select":
            self.bind(op.results, [buffers[self.choose(2)]])
        elif name == "store":
            thing, whole = self.values[buffers[0]]
            thing.write(everything=whole and set(buffers[0].type.get_shape()) <= {1})
        elif name == "copy":
            self.compute([(buffers[0], buffers[1])], [buffers[1]])
        elif name in ("insert", "insert_slice"):
            reads = [(value, None) for value in buffers[:-1]] + [(buffers[-1], op.results[0])]
            self.compute(reads, op.results)
        elif dialect == "arith":
            self.compute([(value, op.results[0]) for value in buffers], op.results)
        else:
            assert name in READERS, op.name
            results = list(filter(is_buffer, op.results))
            self.compute([(value, None) for value in buffers], results)

    def view(self, op):
        arena, result = self.values[op.source][0], op.results[0]
        memory = self.arenas.setdefault(arena, np.zeros(int(self.size(op.source)), int))
        start, size = constant(op.byte_shift), int(self.size(result))
        if start < 0 or start + size > len(memory) or start % width(result):
            raise HarmError
        thing = Thing(next(self.numbers), memory[start : start + size], start, arena=arena)
        self.values[result] = thing, True

    def linalg(self, op):
        parts = structured(op)
        targets = list(op.results or parts.outputs)
        inputs = list(zip(parts.inputs, parts.maps, strict=False))
        reads = [(v, None) for inner in parts.body.walk() for v in inner.operands if is_buffer(v)]
        overwritten = {}
        for index, (output, target) in enumerate(zip(parts.outputs, targets, strict=True)):
            map = parts.maps[len(inputs) + index]
            arguments = parts.body.args[len(inputs) + index :]
            every_loop = sorted(AffineMap.identity(map.num_dims).results, key=str)
            is_elementwise = sorted(map.results, key=str) == every_loop
            is_read = not is_elementwise or bool(arguments and list(arguments[0].uses))
            if is_read:
                reads.append((output, target))
            for position, (value, input_map) in enumerate(inputs):
                if is_elementwise and input_map == map and (value is output or not is_read):
                    overwritten.setdefault(position, []).append(target)
        for position, (value, _) in enumerate(inputs):
            if is_buffer(value) and list(parts.body.args[position].uses):
                reads.append((value, *overwritten.get(position, [None])))
        self.compute(reads, targets)

    def compute(self, reads, targets):
        """Each read is a value, then the targets that need only their own element of it."""
        sources = [(value, *self.values[value], in_step) for value, *in_step in reads]
        for _, thing, _, _ in sources:
            thing.read()
        for target in targets:
            if isinstance(target.type, TensorType):
                self.new(target)
            written, everything = self.values[target]
            for value, thing, whole, in_step in sources:
                # The op goes on reading after its first write.
                in_place = whole and everything and target in in_step
                if in_place and thing.start == written.start and width(value) == width(target):
                    continue
                if target not in in_step and is_one_view(value, target):
                    raise HarmError
                apart = thing is written or thing.bytes is None or written.bytes is None
                if not apart and thing.written and np.shares_memory(thing.bytes, written.bytes):
                    raise HarmError
            written.write(everything)
        # Several results are written at once, so none of them is intact where they overlap.
        things = [self.values[target][0] for target in targets]
        for thing in things:
            for other in things:
                if other is not thing and thing.bytes is not None and other.bytes is not None:
                    thing.damaged |= np.shares_memory(thing.bytes, other.bytes)


def is_one_view(first, second):
    """Whether two operands are one arena view, as CSE leaves two views at one offset."""

    def behind(value, names):
        while getattr(value.owner, "name", "") in names:
            value = value.owner.operands[0]
        return value

    view = behind(first, ("memref.cast", "memref.subview"))
    is_same = first is second or view is behind(first, ["memref.cast"]) is behind(
        second, ["memref.cast"]
    )
    return is_same and getattr(view.owner, "name", "") == "memref.view"


def surely_runs(loop):
    if loop.name == "affine.for":
        return not loop.operands or len(loop.operands) == len(loop.results)
    lower, upper = constant(loop.lb), constant(loop.ub)
    return None not in (lower, upper) and lower < upper


def is_harmful(function, plan, sizes=None, runs=8):
    """Whether one of `runs` runs comes to harm. Without `plan`, only arenas are followed."""
    chance = random.Random(0)
    choices = [lambda n: min(2, n - 1), lambda n: 0, *[chance.randrange] * runs]
    try:
        for choose in choices[:runs]:
            Run(plan, sizes, choose).function(function)
    except HarmError:
        return True
    return False
