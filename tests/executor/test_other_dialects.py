"""Ops of other dialects: on xDSL's interpreter, with regions, as views, and behind casts."""

from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from xdsl.dialects.builtin import f32
from xdsl.interpreter import (
    InterpreterFunctions,
    ReturnedValues,
    impl,
    impl_external,
    impl_terminator,
    register_impls,
)
from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.traits import IsTerminator

from programs import failure_of, function
from xdsl_verify.executor import ExecutionError, UnsupportedOp, executes, load
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.frontend.contexts import _installed_dialects
from xdsl_verify.tools.cli import main
from xdsl_verify.verifiers import Access, Accesses, ViewOf


@irdl_attr_definition
class Box(ParametrizedAttribute, TypeAttribute):
    name = "toy.box"


def op_named(op_name, *op_traits):
    @irdl_op_definition
    class Op(IRDLOperation):
        name = f"toy.{op_name}"
        ins = var_operand_def()
        outs = var_result_def()
        bodies = var_region_def()
        traits = traits_def(*op_traits)

    return Op


Argmax, Double, Twice, Call, Wrap, Unwrap, Broken, Map, Skip = map(
    op_named, ["argmax", "double", "twice", "call", "wrap", "unwrap", "broken", "map", "skip"]
)
Yield = op_named("yield", IsTerminator())
Tail, Snapshot = op_named("tail", ViewOf()), op_named("snapshot", ViewOf())
Free = op_named("free", Accesses(0, Access.RELEASE))
Try, Forever, Apply, Peek = map(op_named, ["try", "forever", "apply", "peek"])
OPS = [Argmax, Double, Twice, Call, Wrap, Unwrap, Broken, Map, Skip, Yield, Tail, Snapshot, Free]
OPS += [Try, Forever, Apply, Peek]


@register_impls
class ToyFunctions(InterpreterFunctions):
    @impl(Argmax)
    def argmax(self, interpreter, op, args):
        return (max(range(args[0].size), key=args[0].data.__getitem__),)

    @impl(Double)
    def double(self, interpreter, op, args):
        for index in args[0].indices():
            args[0].store(index, 2 * args[0].load(index))
        return args[: len(op.results)]

    @impl(Twice)
    def twice(self, interpreter, op, args):
        for _ in range(2):
            args = interpreter.run_ssacfg_region(op.regions[0], args)
        return args

    @impl(Peek)
    def peek(self, interpreter, op, args):
        interpreter.run_ssacfg_region(op.regions[0], ())
        return args[0].load((1,)), args[0]

    @impl_terminator(Yield)
    def leave(self, interpreter, op, args):
        return ReturnedValues(args), ()

    @impl(Call)
    def call(self, interpreter, op, args):
        return interpreter.call_op("callee", args)

    @impl(Wrap)
    def wrap(self, interpreter, op, args):
        return ({"inside": args[0]},)

    @impl(Unwrap)
    def unwrap(self, interpreter, op, args):
        return (args[0]["inside"],)

    @impl(Broken)
    def broken(self, interpreter, op, args):
        raise KeyError("oh")

    @impl_external("same")
    def same(self, interpreter, op, args):
        return args


executes(Map)(lambda op, array, regions: np.array([regions[0](each) for each in array]))
executes(Skip)(lambda op: None)
executes(Tail)(lambda op, array: array[1:])
executes(Snapshot)(lambda op, array: array[1:].copy())
executes(Free)(lambda op, array: None)
executes(Apply)(lambda op, function, value: function(value))


@executes(Try)
def catch_everything(op, regions):
    with suppress(Exception):
        regions[0]()


@executes(Forever)
def repeat_until_true(op, regions):
    while not regions[0]():
        pass


def compiled(text, **options):
    context = new_context()
    context.load_dialect(Dialect("toy", OPS, [Box]))
    module = parse(text, context=context)
    return load(module, interpreter_functions=[ToyFunctions()], **options)["main"]


T = "tensor<?xf32>"


def test_an_op_of_xdsls_interpreter_beside_ours(capsys):
    weights = "ml_program.global private @w(dense<[1, 5]> : tensor<2xi32>) : tensor<2xi32>\n"
    body = f"""%w = ml_program.global_load_const @w : tensor<2xi32>
      %k = tensor.extract %w[%i] : tensor<2xi32>
      printf.print_format "row {{}}", %k : i32
      %j = arith.index_cast %k : i32 to index
      %r = tensor.extract %t[%j] : {T}"""
    run = load(parse(weights + function(f"%t: {T}, %i: index", body, "f32")))["main"]
    assert (run([3, 4], 0), capsys.readouterr().out) == (4, "row 1")
    failure = failure_of(run, [3, 4], 1)
    assert (failure.kind, failure.location.line, failure.values["index"]) == ("bounds", 7, 5)


def test_a_bad_index_from_a_users_interpreter_functions():
    body = f'%i = "toy.argmax"(%a) : ({T}) -> index\n%r = tensor.extract %b[%i] : {T}'
    text = function(f"%a: {T}, %b: {T}", body, "f32")
    run = compiled(text)
    assert run([1, 9, 2], [5, 6]) == 6
    assert failure_of(run, [1, 2, 9], [5, 6]).detail == "index 2 in dimension 0 of size 2"


@pytest.mark.parametrize("element", ["i8", "i64", "index", "f16", "f32", "f64"])
def test_the_interpreter_writes_memrefs_and_not_tensors(element):
    dtype = {"i8": "i1", "i64": "i8", "index": "i8", "f16": "f2", "f32": "f4", "f64": "f8"}[element]
    view, tensor = f"memref<?x{element}, strided<[?]>>", f"tensor<?x{element}>"
    body = f'"toy.double"(%m) : ({view}) -> ()\n%r = "toy.double"(%t) : ({tensor}) -> {tensor}'
    run = compiled(function(f"%m: {view}, %t: {tensor}", body, tensor))
    for step, expected in ((1, [2, 4, 6]), (2, [2, 2, 6])):
        buffer, argument = np.array([1, 2, 3], dtype), np.array([1, -2], dtype)
        assert run(buffer[::step], argument).tolist() == [2, -4]
        assert (buffer.tolist(), argument.tolist()) == (expected, [1, -2])


def test_regions_run_with_their_checks():
    indices = "tensor<?xindex>"
    region = f"""({{ ^bb0(%k: index):
      %x = tensor.extract %t[%k] : {indices}
      "toy.yield"(%x) : (index) -> () }})"""
    signature = f"%t: {indices}, %i: index"
    twice = compiled(
        function(signature, f'%r = "toy.twice"(%i) {region} : (index) -> index', "index")
    )
    assert twice([1, 7], 0) == 7
    assert failure_of(twice, [2, 7], 0).op_name == "tensor.extract"
    mapped = compiled(
        function(signature, f'%r = "toy.map"(%t) {region} : ({indices}) -> {indices}', indices)
    )
    assert mapped([1, 0], 0).tolist() == [0, 1]
    assert failure_of(mapped, [1, 2], 0).values["index"] == 2
    unchecked = compiled(
        function(signature, f'%r = "toy.map"(%t) {region} : ({indices}) -> {indices}', indices),
        checks=False,
    )
    with pytest.raises(ExecutionError, match=r"tensor\.extract"):
        unchecked([1, 2], 0)


def test_a_function_cannot_hide_a_check_that_fails_in_its_region():
    body = f""""toy.try"() ({{ %x = tensor.extract %t[%i] : {T}
      "toy.yield"() : () -> () }}) : () -> ()"""
    run = compiled(function(f"%t: {T}, %i: index", body))
    assert run([0.5], 0) is None
    assert failure_of(run, [0.5], 1).kind == "bounds"


def test_each_run_of_a_region_is_a_step():
    body = '"toy.forever"() ({ "toy.yield"(%stop) : (i1) -> () }) : () -> ()'
    run = compiled(function("%stop: i1", body), max_steps=50)
    assert run(True) is None
    with pytest.raises(ExecutionError, match="step-limit"):
        run(False)


def applying(type):
    body = f'%r = "toy.apply"(%f, %x) : (!toy.box, {type}) -> {type}'
    return compiled(function(f"%f: !toy.box, %x: {type}", body, type))


def test_one_result_may_come_in_a_tuple():
    assert applying("i32")(lambda x: (x,), 3) == 3
    assert applying(T)(lambda x: (x,), [1.5, 2.5]).tolist() == [1.5, 2.5]
    assert applying(T)(lambda x: (4.5,), [1.5]).tolist() == [4.5]
    assert applying("!toy.box")(lambda x: (x,), 3) == (3,)


def test_a_fault_of_an_executes_function_is_not_the_programs():
    with pytest.raises(ExecutionError, match="got float, expected an integer") as wrong:
        applying("i32")(lambda x: 0.5, 3)
    assert wrong.value.diagnostic.code == "bad-result"
    with pytest.raises(KeyError) as raised:
        applying("i32")({}.__getitem__, 3)
    assert raised.value.__notes__ == [
        "in the `executes` function of toy.apply at <input>:2:6",
        "if the op is undefined on these operands, raise UndefinedBehavior",
    ]


def test_the_command_names_the_op_whose_function_raised(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(_installed_dialects(), "toy", lambda: Dialect("toy", OPS, [Box]))
    body = '%r = "toy.apply"(%x, %x) : (i32, i32) -> i32'
    (path := tmp_path / "f.mlir").write_text(function("%x: i32", body, "i32"))
    assert main(["run", str(path), "1"]) == 2
    assert f"note: in the `executes` function of toy.apply at {path}:2:6" in capsys.readouterr().err


def test_a_strided_memref_on_the_interpreter_stays_itself():
    view = "memref<2xf32, strided<[2]>>"
    body = f"""%seen, %same = "toy.peek"(%m) ({{ memref.store %x, %m[%i] : {view}
      "toy.yield"() : () -> () }}) : ({view}) -> (f32, {view})
      %r = arith.addf %seen, %seen : f32
      memref.store %r, %same[%i] : {view}"""
    buffer = np.zeros(4, np.float32)
    assert (
        compiled(function(f"%m: {view}, %i: index, %x: f32", body, "f32"))(buffer[::2], 1, 3) == 6
    )
    assert buffer.tolist() == [0, 0, 6, 0]


def test_a_region_that_is_not_run_is_named(caplog):
    compiled(function("", '"toy.skip"() ({ "toy.yield"() : () -> () }) : () -> ()'))()
    assert "the regions of toy.skip are neither run nor checked" in caplog.text


def test_functions_called_by_the_interpreter_and_supplied_by_it():
    others = f"""func.func private @same({T}) -> {T}
    func.func private @callee(%t: {T}, %i: index) -> f32 {{
      %s = func.call @same(%t) : ({T}) -> {T}
      %x = tensor.extract %s[%i] : {T}
      return %x : f32
    }}"""
    body = f'%r = "toy.call"(%t, %i) : ({T}, index) -> f32'
    run = compiled(others + function(f"%t: {T}, %i: index", body, "f32"))
    assert run([0.5, 1.5], 1) == 1.5
    assert failure_of(run, [0.5, 1.5], 2).kind == "bounds"


def test_values_of_foreign_types_pass_through_control_flow():
    body = """%b = "toy.wrap"(%x) : (i8) -> !toy.box
      %c = affine.for %i = 0 to 2 iter_args(%a = %b) -> !toy.box { affine.yield %a : !toy.box }
      %r = "toy.unwrap"(%c) : (!toy.box) -> i8"""
    assert compiled(function("%x: i8", body, "i8"))(-3) == -3


def test_an_error_of_the_interpreter_blames_nobody():
    with pytest.raises(ExecutionError, match=r"toy.broken.*KeyError: 'oh'") as caught:
        compiled(function("", '"toy.broken"() : () -> ()'))()
    assert caught.value.diagnostic.code == "interpreter"


@pytest.mark.parametrize("view", ["tail", "snapshot"])
@pytest.mark.parametrize("free", ["memref.dealloc %m : {0}", '"toy.free"(%m) : ({0}) -> ()'])
def test_a_view_ends_with_its_source(view, free):
    type = "memref<?xf32>"
    make, load = f'%v = "toy.{view}"(%m) : ({type}) -> {type}', f"%r = affine.load %v[0] : {type}"
    array, free = np.float32([1, 2]), free.format(type)
    assert compiled(function(f"%m: {type}", f"{make}\n{load}\n{free}", "f32"))(array) == 2
    run = compiled(function(f"%m: {type}", f"{make}\n{free}\n{load}", "f32"))
    assert failure_of(run, array).kind == "lifetime"


def casts(*types):
    lines = [
        f"%v{n + 1} = builtin.unrealized_conversion_cast %v{n} : {source} to {target}"
        for n, (source, target) in enumerate(pairwise(types))
    ]
    body = "\n".join(lines).replace(f"%v{len(lines)} =", "%r =")
    return compiled(function(f"%v0: {types[0]}", body, types[-1]))


@pytest.mark.parametrize(
    ("types", "argument", "expected"),
    [
        (["index", "i64"], -5, -5),
        (["index", "i32"], 2**32 + 7, 7),
        (["i8", "ui8"], -1, 255),
        (["f32", "!toy.box", "f32"], 1.5, 1.5),
        (["i32", "!riscv.reg", "i32"], -7, -7),
        (["tensor<2xi8>", "tensor<?xui8>"], [1, -1], [1, 255]),
        (["tensor<2xi8>", "memref<2xi8>", "!toy.box", "tensor<2xi8>"], [1, 2], [1, 2]),
    ],
)
def test_a_cast_passes_its_value_through(types, argument, expected):
    assert casts(*types)(argument).tolist() == expected


def test_a_cast_of_several_values_and_back():
    body = """%b = builtin.unrealized_conversion_cast %x, %y : i8, f32 to !toy.box
      %p, %r = builtin.unrealized_conversion_cast %b : !toy.box to i8, f32"""
    assert compiled(function("%x: i8, %y: f32", body, "f32"))(1, 2.5) == 2.5


def test_a_cast_that_has_no_meaning_is_no_fault_of_the_program():
    with pytest.raises(ExecutionError) as caught:
        casts(str(f32), "i32")(1.5)
    assert caught.value.diagnostic.code == "cast"
    with pytest.raises(UnsupportedOp):
        compiled(function("", "%r = builtin.unrealized_conversion_cast to i8", "i8"))


def test_a_pipeline_warns_of_each_op_name_once(tmp_path, caplog):
    prints = '"riscv_debug.printf"() {format_str = "a"} : () -> ()\n' * 2
    (path := tmp_path / "f.mlir").write_text(function("%r: i8", prints, "i8"))
    assert main(["check", str(path), "-p", "cse,dce,canonicalize", "--inputs", "1"]) == 0
    assert caplog.messages == ["warning: not checked: riscv_debug.printf (no rule, 2 times)"]
