"""Random, valid programs of vector ops that print each result. It imports nothing of ours."""

import random
from itertools import count
from math import prod

INTEGER_KINDS = ("add", "mul", "minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
FLOAT_KINDS = ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf")


def typed(shape, element, container="vector"):
    return f"{container}<{''.join(f'{size}x' for size in shape)}{element}>"


def affine_map(rank, results):
    names = ", ".join(f"d{each}" for each in range(rank))
    shown = ", ".join("0" if each is None else f"d{each}" for each in results)
    return f"affine_map<({names}) -> ({shown})>"


class Program:
    """Each public method but `text` writes one op, on fresh operands, and prints what it gives."""

    def __init__(self, seed):
        self.rng, self._numbers = random.Random(seed), count()
        self._globals, self._lines, self._element = [], [], "i32"

    def text(self, steps):
        for step in steps:
            self._element = self.rng.choice(("i32", "i8", "f32", "f64"))
            self._lines.append(f'vector.print str "{step}\\n"')
            getattr(self, step)()
        return "\n".join([*self._globals, "func.func @main() {", *self._lines, "return", "}"])

    def _let(self, text):
        self._lines.append(f"%v{(number := next(self._numbers))} = {text}")
        return f"%v{number}"

    def _show(self, text, type):
        self._lines.append(f"vector.print {self._let(text)} : {type}")

    def _shape(self, low=1, high=3):
        return [self.rng.choice((1, 2, 3, 4)) for _ in range(self.rng.randint(low, high))]

    def _type(self, shape):
        return typed(shape, self._element)

    def _reduced(self, shape):
        return self._type(shape) if shape else self._element

    def _literal(self, shape, element):
        if shape:
            return f"[{', '.join(self._literal(shape[1:], element) for _ in range(shape[0]))}]"
        if element == "i1":
            return self.rng.choice(("true", "true", "false"))
        # Products and sums of these floats are exact in any order.
        return str(
            self.rng.choice((-2.0, -1.0, 0.5, 1.0, 2.0))
            if "f" in element
            else self.rng.randint(-99, 99)
        )

    def _opaque(self, literal, type):
        """A value that MLIR's folders cannot see, so that its lowering is what runs."""
        name = f"@same{next(self._numbers)}"
        self._globals.append(f"func.func {name}(%x: {type}) -> {type} {{ return %x : {type} }}")
        constant = self._let(f"arith.constant {literal} : {type}")
        return self._let(f"func.call {name}({constant}) : ({type}) -> {type}")

    def _vector(self, shape, element=None):
        element = element or self._element
        return self._opaque(f"dense<{self._literal(shape, element)}>", typed(shape, element))

    def _scalar(self):
        return self._opaque(self._literal([], self._element), self._element)

    def _value(self, shape):
        return self._vector(shape) if shape else self._scalar()

    def _indices(self, numbers):
        return ", ".join(self._opaque(number, "index") for number in numbers)

    def _mask(self, shape, least=-1):
        if least < 0 and self.rng.random() < 0.5:
            return self._vector(shape, "i1")
        sizes = self._indices(self.rng.randint(least, size + 1) for size in shape)
        return self._let(f"vector.create_mask {sizes} : {typed(shape, 'i1')}")

    def _maybe_masked(self, text, shape, type, least=-1):
        if self.rng.random() < 0.5:
            text = f"vector.mask {self._mask(shape, least)} {{ {text} }} : {typed(shape, 'i1')} -> {type}"
        self._show(text, type)

    def _kind(self):
        return self.rng.choice(FLOAT_KINDS if "f" in self._element else INTEGER_KINDS)

    def _memory(self, shape):
        name, type = f"@data{next(self._numbers)}", typed(shape, self._element, "memref")
        literal = self._literal(shape, self._element)
        self._globals.append(f"memref.global {name} : {type} = dense<{literal}>")
        return self._let(f"memref.get_global {name} : {type}"), type

    def _show_memory(self, memory, type, shape):
        zeros, whole = self._indices([0] * len(shape)), self._type(shape)
        self._show(
            f"vector.transfer_read {memory}[{zeros}], {self._scalar()} : {type}, {whole}", whole
        )

    def _transfer(self, *, broadcasts):
        rng, sizes = self.rng, self._shape()
        along = rng.sample(range(len(sizes)), rng.randint(1, len(sizes)))
        if broadcasts and rng.random() < 0.3:
            along.insert(rng.randint(0, len(along)), None)
        shape, starts = self._shape(len(along), len(along)), [rng.randrange(n) for n in sizes]
        fits = [d is None or starts[d] + n <= sizes[d] for d, n in zip(along, shape, strict=True)]
        flags = [
            str(fit and (d is None or rng.random() < 0.7)).lower()
            for d, fit in zip(along, fits, strict=True)
        ]
        masked = [
            n for _, n in sorted((d, n) for d, n in zip(along, shape, strict=True) if d is not None)
        ]
        # MLIR's lowering permutes a mask only if the vector runs along the last dimensions.
        used = [d for d in along if d is not None]
        can_mask = used == sorted(used) or min(used) == len(sizes) - len(used)
        mask = f", {self._mask(masked)}" if rng.random() < 0.5 and can_mask else ""
        attributes = (
            f"in_bounds = [{', '.join(flags)}], permutation_map = {affine_map(len(sizes), along)}"
        )
        return sizes, shape, self._indices(starts), f"{mask} {{{attributes}}}"

    def transfer_read(self):
        sizes, shape, starts, rest = self._transfer(broadcasts=True)
        (memory, type), result = self._memory(sizes), self._type(shape)
        self._show(
            f"vector.transfer_read {memory}[{starts}], {self._scalar()}{rest} : {type}, {result}",
            result,
        )

    def transfer_write(self):
        sizes, shape, starts, rest = self._transfer(broadcasts=False)
        (memory, type), value = self._memory(sizes), self._vector(shape)
        self._lines.append(
            f"vector.transfer_write {value}, {memory}[{starts}]{rest} : {self._type(shape)}, {type}"
        )
        self._show_memory(memory, type, sizes)

    def row_access(self):
        rng, [lanes] = self.rng, self._shape(1, 1)
        sizes, start = [2, lanes + 3], rng.randint(0, 3)
        (memory, type), vector = self._memory(sizes), self._type([lanes])
        at, value, mask = (
            f"{memory}[{self._indices([1, start])}]",
            self._vector([lanes]),
            self._mask([lanes]),
        )
        types = f"{typed([lanes], 'i1')}, {vector}"
        distances = [each - start for each in rng.sample(range(sizes[1]), lanes)]
        ids = self._opaque(
            f"dense<{distances}>", ids_type := typed([lanes], rng.choice(("i16", "index")))
        )
        masked, indexed = (
            f"{at}, {mask}, {value} : {type}, {types}",
            f"{at}[{ids}], {mask}, {value} : {type}, {ids_type}, {types}",
        )
        for load in (
            f"load {at} : {type}, {vector}",
            *(
                f"{each} into {vector}"
                for each in (f"maskedload {masked}", f"expandload {masked}", f"gather {indexed}")
            ),
        ):
            self._show(f"vector.{load}", vector)
        stores = (
            f"store {value}, {at} : {type}, {vector}",
            f"maskedstore {masked}",
            f"compressstore {masked}",
            f"scatter {indexed}",
        )
        self._lines.append(f"vector.{rng.choice(stores)}")
        self._show_memory(memory, type, sizes)

    def reduction(self):
        shape = self._shape(1, 1)
        operands = (
            f"{self._vector(shape)}, {self._scalar()}"
            if self.rng.random() < 0.5
            else self._vector(shape)
        )
        text = f"vector.reduction <{self._kind()}>, {operands} : {self._type(shape)} into {self._element}"
        self._maybe_masked(text, shape, self._element, least=1)

    def multi_reduction(self):
        shape = self._shape()
        reduced = sorted(self.rng.sample(range(len(shape)), self.rng.randint(1, len(shape))))
        kept = [size for dimension, size in enumerate(shape) if dimension not in reduced]
        operands, result = f"{self._vector(shape)}, {self._value(kept)}", self._reduced(kept)
        text = f"vector.multi_reduction <{self._kind()}>, {operands} {reduced} : {self._type(shape)} to {result}"
        self._maybe_masked(text, shape, result)

    def contract(self):
        loops = self.rng.choice(
            (
                ([0], [0], []),
                ([0, 1], [1], [0]),
                ([0, 2], [2, 1], [0, 1]),
                ([2, 0], [1, 2], [1, 0]),
                ([0, 1, 3], [0, 3, 2], [0, 1, 2]),
            )
        )
        rank = max(loops[0]) + 1
        sizes = self._shape(rank, rank)
        left, right, kept = ([sizes[loop] for loop in each] for each in loops)
        kinds = ", ".join(['"parallel"'] * (rank - 1) + ['"reduction"'])
        trait = f"{{indexing_maps = [{', '.join(affine_map(rank, each) for each in loops)}], iterator_types = [{kinds}]}}"
        operands = f"{self._vector(left)}, {self._vector(right)}, {self._value(kept)}"
        text = f"vector.contract {trait} {operands} : {self._type(left)}, {self._type(right)} into {self._reduced(kept)}"
        self._maybe_masked(text, sizes, self._reduced(kept))

    def outerproduct(self):
        shape = self._shape(1, 2)
        operands = f"{self._vector(shape[:1])}, {self._value(shape[1:])}, {self._vector(shape)}"
        types = f"{self._type(shape[:1])}, {self._reduced(shape[1:])}"
        text = f"vector.outerproduct {operands} {{kind = #vector.kind<{self._kind()}>}} : {types}"
        self._maybe_masked(text, shape, self._type(shape))

    def scan(self):
        shape = self._shape(2, 3)
        axis = self.rng.randrange(len(shape))
        rest, name = shape[:axis] + shape[axis + 1 :], f"%scan{next(self._numbers)}"
        operands = f"<{self._kind()}>, {self._vector(shape)}, {self._vector(rest)}"
        attributes = f"inclusive = {self.rng.choice(('true', 'false'))}, reduction_dim = {axis}"
        self._lines.append(
            f"{name}:2 = vector.scan {operands} {{{attributes}}} : {self._type(shape)}, {self._type(rest)}"
        )
        self._lines += [
            f"vector.print {name}#{k} : {self._type(s)}" for k, s in enumerate((shape, rest))
        ]

    def rearrange(self):
        rng, shape = self.rng, self._shape()
        value, other, type = self._vector(shape), self._vector(shape), self._type(shape)
        order = rng.sample(range(len(shape)), len(shape))
        rows = [rng.randrange(2 * shape[0]) for _ in range(3)]
        doubled = [*shape[:-1], 2 * shape[-1]]
        for text, result in (
            (f"transpose {value}, {order} : {type} to {{}}", [shape[each] for each in order]),
            (f"shape_cast {value} : {type} to {{}}", [prod(shape[:-1]), shape[-1]][::-1]),
            (f"broadcast {value} : {type} to {{}}", [2, *(3 if n == 1 else n for n in shape)]),
            (f"shuffle {value}, {other} {rows} : {type}, {type}", [3, *shape[1:]]),
            (f"interleave {value}, {other} : {type} -> {{}}", doubled),
        ):
            self._show(f"vector.{text.format(self._type(result))}", self._type(result))
        name = f"%halves{next(self._numbers)}"
        self._lines.append(
            f"{name}:2 = vector.deinterleave {self._vector(doubled)} : {self._type(doubled)} -> {type}"
        )
        self._lines += [f"vector.print {name}#{k} : {type}" for k in range(2)]

    def parts(self):
        rng, shape = self.rng, self._shape()
        value, type = self._vector(shape), self._type(shape)
        position = [str(rng.randrange(size)) for size in shape[: rng.randint(1, len(shape))]]
        rest = shape[len(position) :]
        if not rest:
            position[-1] = self._indices(position[-1:])
        at, part = f"{value}[{', '.join(position)}]", self._reduced(rest)
        self._show(f"vector.extract {at} : {part} from {type}", part)
        self._show(f"vector.insert {self._value(rest)}, {at} : {part} into {type}", type)
        sizes = [rng.randint(1, size) for size in shape]
        offsets = [rng.randint(0, size - taken) for size, taken in zip(shape, sizes, strict=True)]
        lists = f"offsets = {offsets}, sizes = {sizes}, strides = {[1] * len(shape)}"
        self._show(
            f"vector.extract_strided_slice {value} {{{lists}}} : {type} to {self._type(sizes)}",
            self._type(sizes),
        )
        sizes = sizes[rng.randrange(len(sizes)) :]
        lists = f"offsets = {offsets}, strides = {[1] * len(sizes)}"
        self._show(
            f"vector.insert_strided_slice {self._vector(sizes)}, {value} {{{lists}}} : {self._type(sizes)} into {type}",
            type,
        )

    def bitcast(self):
        old, new = self.rng.sample((1, 4, 8, 16, 32), 2)
        leading = self._shape(0, 1)
        source, result = (
            typed([*leading, 32 // old], f"i{old}"),
            typed([*leading, 32 // new], f"i{new}"),
        )
        words = self._vector([*leading, 1], "i32")
        value = self._let(f"vector.bitcast {words} : {typed([*leading, 1], 'i32')} to {source}")
        self._show(f"vector.bitcast {value} : {source} to {result}", result)

    def elementwise(self):
        shape = self._shape(0, 2)
        (a, b, c), type = (self._vector(shape) for _ in range(3)), self._type(shape)
        if "f" in self._element:
            self._show(f"vector.fma {a}, {b}, {c} : {type}", type)
            names, compare = ("addf", "mulf", "divf", "minimumf", "maxnumf"), "cmpf olt"
            self._show(f"math.absf {a} : {type}", type)
        else:
            names, compare = ("addi", "muli", "xori", "minui", "maxsi"), "cmpi ult"
        self._show(f"arith.{self.rng.choice(names)} {a}, {b} : {type}", type)
        flags = self._let(f"arith.{compare}, {a}, {b} : {type}")
        self._show(f"arith.select {flags}, {b}, {c} : {typed(shape, 'i1')}, {type}", type)

    def elements(self):
        shape, name = self._shape(1, 2), f"%lanes{next(self._numbers)}"
        self._lines.append(
            f"{name}:{prod(shape)} = vector.to_elements {self._vector(shape)} : {self._type(shape)}"
        )
        lanes = ", ".join(f"{name}#{self.rng.randrange(prod(shape))}" for _ in range(6))
        self._show(f"vector.from_elements {lanes} : {self._type([2, 3])}", self._type([2, 3]))
        self._show(f"vector.step : {typed(shape[:1], 'index')}", typed(shape[:1], "index"))
        sizes, mask = [self.rng.randint(1, size) for size in shape], typed(shape, "i1")
        self._show(f"vector.constant_mask {sizes} : {mask}", mask)


STEPS = [name for name in vars(Program) if not name.startswith("_") and name != "text"]
