"""The quick way into a function gives what the general way gives."""

from contextvars import ContextVar

import numpy as np
import pytest

from xdsl_verify.executor import ArgumentError, CheckFailure, load
from xdsl_verify.executor.codegen.unread import is_overwritten
from xdsl_verify.frontend import parse

T = "tensor<?x?xi32>"
FILL = f"""
func.func @main(%t: {T}, %flag: i1) -> {T} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %seven = arith.constant 7 : i32
  %m = tensor.dim %t, %c0 : {T}
  %n = tensor.dim %t, %c1 : {T}
  %r = scf.for %i = %c0 to %m step %c1 iter_args(%a = %t) -> {T} {{
    %s = scf.for %j = %c0 to %n step %c1 iter_args(%b = %a) -> {T} {{
      %c = tensor.insert %seven into %b[%i, %j] : {T}
      scf.yield %c : {T}
    }}
    scf.yield %s : {T}
  }}
  return %r : {T}
}}"""
INSERT = f"%c = tensor.insert %seven into %b[%i, %j] : {T}"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", [[7, 7, 7], [7, 7, 7]]),
        ("%j = %c0", "%j = %c1", [[1, 7, 7], [4, 7, 7]]),
        ("%n step %c1", "%n step %c2", [[7, 2, 7], [7, 5, 7]]),
        ("to %n", "to %m", [[7, 7, 3], [7, 7, 6]]),
        ("to %n", "to %c2", [[7, 7, 3], [7, 7, 6]]),
        ("[%i, %j]", "[%i, %i]", [[7, 2, 3], [4, 7, 6]]),
        ("yield %c", "yield %b", [[1, 2, 3], [4, 5, 6]]),
        ("yield %s", "yield %a", [[1, 2, 3], [4, 5, 6]]),
        ("return %r", "return %t", [[1, 2, 3], [4, 5, 6]]),
        (
            INSERT,
            f"%x = tensor.extract %b[%i, %c2] : {T}\n{INSERT.replace('%seven', '%x')}",
            [[3, 3, 3], [6, 6, 6]],
        ),
        (
            INSERT,
            f"%c = scf.if %flag -> {T} {{ {INSERT.replace('%c ', '%d ')}\n scf.yield %d : {T} }}"
            f" else {{ scf.yield %b : {T} }}",
            [[1, 2, 3], [4, 5, 6]],
        ),
    ],
)
def test_only_a_tensor_that_is_wholly_overwritten_loses_its_contents(old, new, expected):
    module = parse(FILL.replace(old, new))
    assert is_overwritten(module.body.block.first_op.args[0]) == (not old)
    given = np.arange(1, 7, dtype=np.int32).reshape(2, 3)
    assert load(module)["main"](given, False).tolist() == expected
    assert given.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_returned_argument_is_a_copy():
    main = load(parse(f"func.func @main(%t: {T}) -> {T} {{ return %t : {T} }}"))["main"]
    given = np.ones((2, 2), np.int32)
    assert not np.shares_memory(main(given), given)


@pytest.mark.parametrize(
    ("type", "fits", "does_not"),
    [
        ("i8", 255, 256),
        ("tensor<2xi8>", np.zeros(2, np.int8), np.zeros(3, np.int8)),
        ("tensor<?xi8>", np.zeros(2, np.int8), np.zeros(2, np.uint8)),
        ("tensor<?xi8>", np.zeros(2, np.int8), np.zeros((2, 1), np.int8)),
        ("tensor<?xi4>", np.full(2, 7, np.int8), np.full(2, 8, np.int8)),
        ("memref<?xi8>", np.zeros(4, np.int8)[2:], np.zeros(4, np.int8)[::2]),
    ],
)
def test_arguments_are_still_checked(type, fits, does_not):
    main = load(parse(f"func.func @main(%x: {type}) {{ return }}"))["main"]
    assert main(fits) is None
    with pytest.raises(ArgumentError):
        main(does_not)


def test_an_external_sees_the_callers_context():
    variable, seen = ContextVar("variable"), []
    text = "func.func private @look()\nfunc.func @main() { func.call @look() : () -> ()\n return }"
    main = load(parse(text), externals={"look": lambda: seen.append(variable.get())})["main"]
    variable.set(5)
    main()
    assert seen == [5]


def test_an_unrolled_loop_counts_every_key_and_stops_at_the_first_bad_one():
    text = """
    func.func @main(%keys: memref<?xindex>, %bins: memref<4xindex>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = memref.dim %keys, %c0 : memref<?xindex>
      scf.for %i = %c0 to %n step %c1 {
        %key = memref.load %keys[%i] : memref<?xindex>
        %old = memref.load %bins[%key] : memref<4xindex>
        %new = arith.addi %old, %c1 : index
        memref.store %new, %bins[%key] : memref<4xindex>
      }
      return
    }"""
    main = load(parse(text), jit=True)["main"]
    for length in range(20):
        keys, bins = np.arange(length) % 4, np.zeros(4, np.int64)
        main(keys, bins)
        assert bins.tolist() == np.bincount(keys, minlength=4).tolist()
    for bad in (0, 7, 8, 18):
        keys, bins = np.where(np.arange(19) < bad, 3, 4), np.zeros(4, np.int64)
        with pytest.raises(CheckFailure, match=f"at %i = {bad}\n"):
            main(keys, bins)
        assert bins[3] == bad
