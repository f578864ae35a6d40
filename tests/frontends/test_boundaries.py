"""Each demand of the two specifications, with an op that just meets it and one that just does not.

In a case, `«good¦bad»` marks what differs.
"""

import re

import numpy as np
import pytest

from xdsl_verify.executor import CheckFailure, UnsupportedOp, load
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import verify

_SHORT_TYPE = re.compile(r"\bT<")
_CONSTANT = re.compile(r"%(\w+) = const (.*) : (.*)")
_SHAPE = re.compile(r"%(\w+) = shape \[(.*)\]")


def program(body, side=0):
    """A function of the values that `body` does not define. It returns `%r`."""
    body = re.sub("«(.*?)¦(.*?)»", lambda found: found[side + 1], body).replace("; ", "\n")
    body = _SHORT_TYPE.sub("tensor<", body)
    body = _CONSTANT.sub(r'%\1 = "tosa.const"() <{values = dense<\2> : \3}> : () -> \3', body)

    def shape(found):
        count = found[2].count(",") + 1
        return f"%{found[1]} = tosa.const_shape {{values = dense<[{found[2]}]> : tensor<{count}xindex>}} : () -> !tosa.shape<{count}>"

    body = _SHAPE.sub(shape, body)
    last = body.splitlines()[-1]
    inputs, _, result = last.rpartition(" : (")[2].partition(") -> ")
    operands = zip(re.findall(r"%\w+", last.partition("=")[2]), inputs.split(", "), strict=False)
    free = {name: type for name, type in operands if f"{name} =" not in body}
    header = ", ".join(f"{name}: {type}" for name, type in free.items())
    return parse(f"func.func @main({header}) -> {result} {{\n{body}\nreturn %r : {result}\n}}")


POOL = "kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>"
CONV = "pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = f32"
RESCALE = "per_channel = false, input_unsigned = false, output_unsigned = false"
SCALE = "%m = const 1 : T<1xi32>; %z = const 0 : T<1xi32>"
RESIZE = "tosa.resize %x, %s, %o, %o {mode = BILINEAR} : (T<1x2x2x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> T<1x?x?x1xf32>"
GATHER = "dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>"
DOT = "dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>"

MALFORMED = f"""
does not broadcast | %r = tosa.add %x, %y : (T<3xf32>, T<«1¦2»xf32>) -> T<3xf32>
must have rank 1 | %r = tosa.add %x, %y : (T<3xf32>, T<«1x¦»f32>) -> T<3xf32>
must hold f32 | %r = tosa.add %x, %y : (T<3xf32>, T<3x«f32¦f16»>) -> T<3xf32>
must hold booleans | %r = tosa.equal %x, %y : (T<3xf32>, T<3xf32>) -> T<3x«i1¦i8»>
must have 1 | %r = tosa.abs %x«¦, %y» : (T<3xf32>«¦, T<3xf32>») -> T<3xf32>
is empty | %r = tosa.abs %x : (T<«1¦0»xf32>) -> T<?xf32>
must be one of | %r = tosa.maximum %x, %y {{nan_mode = «IGNORE¦QUIET»}} : (T<f32>, T<f32>) -> T<f32>
less than min_val | %r = tosa.clamp %x {{min_val = «2¦3» : i8, max_val = 2 : i8}} : (T<i8>) -> T<i8>
bound is NaN | %r = tosa.clamp %x {{min_val = 0.0 : f32, max_val = 0x7F«8¦C»00000 : f32}} : (T<f32>) -> T<f32>
zero point must be 0 | %z = const 1 : T<1xi«8¦16»>; %r = tosa.negate %x, %z, %z : (T<i«8¦16»>, T<1xi«8¦16»>, T<1xi«8¦16»>) -> T<i«8¦16»>
do not fill | %r = tosa.max_pool2d %x {{{POOL}, pad = array<i64: 0, 0, 0, 0>}} : (T<1x«4¦5»x4x1xf32>) -> T<1x2x2x1xf32>
less than the kernel | %r = tosa.max_pool2d %x {{{POOL}, pad = array<i64: «1, 1¦2, 0», 0, 0>}} : (T<1x4x4x1xf32>) -> T<1x3x2x1xf32>
bias has the wrong size | %r = tosa.conv2d %x, %w, %b, %z, %z {{{CONV}}} : (T<1x2x2x1xf32>, T<3x1x1x1xf32>, T<«1¦2»xf32>, T<1xf32>, T<1xf32>) -> T<1x2x2x3xf32>
power of two | %x = const 0.0 : T<1x«4¦6»x2xf32>; %b, %a = tosa.rfft2d %x : (T<1x«4¦6»x2xf32>) -> (T<1x?x2xf32>, T<1x?x2xf32>); %r = tosa.abs %a : (T<1x?x2xf32>) -> T<1x?x2xf32>
number of elements | %s = shape [-1, «3¦4»]; %r = tosa.reshape %x, %s : (T<6xf32>, !tosa.shape<2>) -> T<?x?xf32>
leaves the input | %a = shape [«1¦2»]; %n = shape [2]; %r = tosa.slice %x, %a, %n : (T<3xf32>, !tosa.shape<1>, !tosa.shape<1>) -> T<2xf32>
axis 0 twice | %r = tosa.transpose %x {{perms = array<i32: «1¦0», 0>}} : (T<2x2xf32>) -> T<2x2xf32>
denominator is out of range | %s = shape [2, «1¦32», 1, 1]; %o = shape [0, 0]; %r = {RESIZE}
does not divide | %s = shape [2, «2¦3», 1, 1]; %o = shape [0, 0]; %r = {RESIZE}
needs scale32 | %r = tosa.rescale %x, %m, %s, %z, %z {{scale32 = false, rounding_mode = «SINGLE¦DOUBLE»_ROUND, {RESCALE}}} : (T<i8>, T<1xi16>, T<1xi8>, T<1xi8>, T<1xi8>) -> T<i8>
zero point must have | %r = tosa.rescale %x, %m, %s, %z, %z {{scale32 = true, rounding_mode = SINGLE_ROUND, {RESCALE}}} : (T<i8>, T<1xi32>, T<1xi8>, T<1xi8>, T<1xi8>) -> T<«ui8¦i16»>
wrong size | %r = "stablehlo.add"(%x, %y) : (T<3xf32>, T<«?¦1»xf32>) -> T<3xf32>
must hold integers | %r = "stablehlo.not"(%x) : (T<«ui8¦f32»>) -> T<«ui8¦f32»>
wrong size | %r = "stablehlo.dot_general"(%x, %y) <{{{DOT}}}> : (T<2x3xf32>, T<«3¦4»x2xf32>) -> T<2x2xf32>
does not broadcast | %r = "stablehlo.broadcast_in_dim"(%x) <{{broadcast_dimensions = array<i64: «1¦0»>}}> : (T<3xf32>) -> T<2x3xf32>
larger than the operand | %r = "stablehlo.gather"(%x, %i) <{{{GATHER}, slice_sizes = array<i64: 1, «3¦4»>}}> : (T<2x3xf32>, T<5xi32>) -> T<5x?xf32>
bits do not add up | %r = "stablehlo.bitcast_convert"(%x) : (T<«4¦2»xi8>) -> T<f32>
static sizes | %r = "stablehlo.iota"() <{{iota_dimension = 0}}> : () -> T<«2¦?»xf32>
"""


def rows(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("words", "body"), rows(MALFORMED))
def test_static_errors(words, body):
    assert verify(program(body)) == []
    [error] = verify(program(body, 1))
    assert words in error.message


FAULTS = f"""
poison | [2**31 - «2¦1»], [1] | %r = tosa.add %x, %y : (T<1xi32>, T<1xi32>) -> T<1xi32>
poison | [-2**31 + «1¦0»], | %r = tosa.abs %x : (T<1xi32>) -> T<1xi32>
poison | [-2**31 + «1¦0»], | %z = const 0 : T<1xi32>; %r = tosa.negate %x, %z, %z : (T<1xi32>, T<1xi32>, T<1xi32>) -> T<1xi32>
poison | [1], [«7¦8»] | %r = tosa.arithmetic_right_shift %x, %y {{round = true}} : (T<1xi8>, T<1xi8>) -> T<1xi8>
poison | [2**30], [«3¦4»] | %s = const 1 : T<1xi8>; %r = tosa.mul %x, %y, %s : (T<1xi32>, T<1xi32>, T<1xi8>) -> T<1xi32>
poison | [2**31 - 1, «0¦1», -1], | %r = tosa.reduce_sum %x {{axis = 0 : i32}} : (T<3xi32>) -> T<1xi32>
poison | [np.«inf¦nan»], | %r = tosa.cast %x : (T<1xf32>) -> T<1xi8>
poison | [«7¦8»], [4] | {SCALE}; %r = tosa.rescale %x, %m, %s, %z, %z {{scale32 = true, rounding_mode = SINGLE_ROUND, {RESCALE}}} : (T<1xi32>, T<1xi32>, T<1xi8>, T<1xi32>, T<1xi32>) -> T<1xi32>
poison | [0], [«2¦1»] | {SCALE}; %r = tosa.rescale %x, %m, %s, %z, %z {{scale32 = true, rounding_mode = SINGLE_ROUND, {RESCALE}}} : (T<1xi32>, T<1xi32>, T<1xi8>, T<1xi32>, T<1xi32>) -> T<1xi32>
poison | [-32768], [-1] + [«32766¦32767»] * 512 | %r = tosa.table %x, %t : (T<1xi16>, T<513xi16>) -> T<1xi32>
bounds | [0], [0] * «256¦255» | %r = tosa.table %x, %t : (T<1xi8>, T<?xi8>) -> T<1xi8>
arithmetic | [1], [«1¦0»] | %r = tosa.intdiv %x, %y : (T<1xi32>, T<1xi32>) -> T<1xi32>
arithmetic | [1], [1], [«63¦64»] | %r = tosa.mul %x, %y, %s : (T<1xi32>, T<1xi32>, T<1xi8>) -> T<1xi32>
bounds | [[[1], [2]]], [[«1¦2»]] | %r = tosa.gather %x, %i : (T<1x2x1xf32>, T<1x1xi32>) -> T<1x1x1xf32>
bounds | [[[1], [2]]], [[0, «1¦0»]], [[[3], [4]]] | %r = tosa.scatter %x, %i, %u : (T<1x2x1xf32>, T<1x2xi32>, T<1x2x1xf32>) -> T<1x2x1xf32>
shape | [1, 2, 3], [1] * «1¦2» | %r = tosa.add %x, %y : (T<?xf32>, T<?xf32>) -> T<?xf32>
shape | [1] * «1¦0», | %r = tosa.abs %x : (T<?xf32>) -> T<?xf32>
shape | [1] * «2¦3», | %r = tosa.abs %x : (T<?xf32>) -> T<2xf32>
shape | [1], [«0¦1»] | %r = tosa.negate %x, %z, %z : (T<1xi16>, T<1xi16>, T<1xi16>) -> T<1xi16>
assert | [1], [«0¦1»] | %r = tosa.negate %x, %z, %z : (T<1xf32>, T<1xf32>, T<1xf32>) -> T<1xf32>
shape | [1, 2], [1] * «2¦1» | %r = "stablehlo.add"(%x, %y) : (T<?xf32>, T<?xf32>) -> T<?xf32>
shape | [1] * 6, [2, «3¦4»] | %r = "stablehlo.dynamic_reshape"(%x, %s) : (T<?xf32>, T<2xi32>) -> T<?x?xf32>
shape | [«0¦-1»], | %r = "stablehlo.dynamic_iota"(%s) <{{iota_dimension = 0}}> : (T<1xi32>) -> T<?xf32>
shape | [1, 2], [0], [«2¦3»], [1] | %r = "stablehlo.real_dynamic_slice"(%x, %a, %b, %c) : (T<2xf32>, T<1xi32>, T<1xi32>, T<1xi32>) -> T<?xf32>
bounds | [1, 2], «2¦3» | %r = "stablehlo.set_dimension_size"(%x, %n) <{{dimension = 0}}> : (T<2xf32>, T<i32>) -> T<?xf32, #stablehlo.bounds<2>>
"""


@pytest.mark.parametrize(("kind", "inputs", "body"), rows(FAULTS))
def test_run_time_faults(kind, inputs, body):
    module = program(body.replace(", #stablehlo.bounds", ",#stablehlo.bounds"))
    function, types = load(module, jit=False)["main"], module.ops.first.function_type.inputs

    def run(side):
        values = eval(re.sub("«(.*?)¦(.*?)»", lambda found: found[side + 1], inputs))
        dtypes = [
            str(each.element_type).replace("i", "int").replace("f", "float") for each in types
        ]
        function(*map(np.array, values, dtypes))

    run(0)
    with pytest.raises(CheckFailure) as caught:
        run(1)
    assert caught.value.kind == kind
    assert re.findall(r"(?:tosa|stablehlo)\.\w+", body.rpartition("%r =")[2])[0] in str(
        caught.value
    )


@pytest.mark.parametrize(
    ("words", "body"),
    rows("""
stablehlo.collective_permute.*collectives | %r = "stablehlo.collective_permute"(%x) <{source_target_pairs = dense<0> : T<1x2xi64>}> : (T<2xf32>) -> T<2xf32>
tosa.exp.*no meaning on i32 | %r = tosa.exp %x : (T<2xi32>) -> T<2xi32>
tosa.pad.*an entry of -1 | %s = shape [-1, 0]; %r = tosa.pad %x, %s, %z : (T<2xf32>, !tosa.shape<2>, T<1xf32>) -> T<?xf32>
"""),
)
def test_what_cannot_run_is_refused_by_name(words, body):
    with pytest.raises(UnsupportedOp, match=words):
        load(program(body))["main"]
