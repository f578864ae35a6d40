"""Code that runs only when every dimension is large is reached."""

from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse

# Like a layer after several poolings: it has a position for each 16 x 16 x 16 block.
BLOCKS = """func.func @f(%t: tensor<?x?x?xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %a = tensor.dim %t, %c0 : tensor<?x?x?xi32>
  %b = tensor.dim %t, %c1 : tensor<?x?x?xi32>
  %c = tensor.dim %t, %c2 : tensor<?x?x?xi32>
  %ab = arith.minui %a, %b : index
  %least = arith.minui %ab, %c : index
  %half = arith.shrui %least, %c1 : index
  %blocks = arith.shrui %half, %c3 : index
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %c0 to %blocks step %c1 iter_args(%sum = %zero) -> i32 {
    %x = tensor.extract %t[%i, %i, %i] : tensor<?x?x?xi32>
    %next = arith.addi %sum, %x : i32
    scf.yield %next : i32
  }
  return %r : i32
}"""


def test_a_change_in_such_code_is_found(monkeypatch):
    """The search is as short as for a program that takes long to run."""
    monkeypatch.setattr("xdsl_verify.compare.driver.WORK", 4e4)
    assert compare(parse(BLOCKS), parse(BLOCKS.replace("arith.addi", "arith.subi"))).status == 1
    assert compare(parse(BLOCKS), parse(BLOCKS.replace("%sum, %x", "%x, %sum"))).ok
