"""`verify` as an API: what an error holds, and IR that a pass has broken in memory."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xdsl.dialects import arith, cf, func, scf
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, StringAttr, UnitAttr, f32, i1, i32
from xdsl.ir import Block, Region
from xdsl.utils.exceptions import ParseError

from support import ROOT
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import Code, HasFunction, RefersTo, verify

CHAIN = """\
func.func @f(%a: i32) -> i32 {
  %one = arith.constant 1 : i32
  %two = arith.addi %one, %a : i32
  %three = arith.addi %two, %one : i32
  return %three : i32
}
"""


def codes(module, **options):
    module = parse(module, allow_unregistered=True) if isinstance(module, str) else module
    return [error.code for error in verify(module, **options)]


def chain():
    module = parse(CHAIN, "chain.mlir")
    return module, *list(module.walk())[2:]


def test_an_error_is_data():
    module, one, two, _, _ = chain()
    one.detach()
    two.parent.insert_op_after(one, two)
    [error] = verify(module)
    assert (error.code, error.op_name, error.function) == ("use-before-def", "arith.addi", "f")
    assert type(error.code) is str
    assert (error.op, str(error.position)) == (two, "chain.mlir:3:10")
    assert [str(note.position) for note in error.notes] == ["chain.mlir:2:10"]


def test_every_error_is_reported_in_the_order_of_the_text():
    text = """func.func @f(%t: tensor<4xf32>) -> i32 {
      func.call @absent() : () -> ()
      %x = tensor.extract %t[] : tensor<4xf32>
      %y = arith.addf %x, %z : f32
      %z = arith.addf %x, %x : f32
      return %x : f32
    }"""
    assert codes(text) == ["unresolved-symbol", "index-count", "use-before-def", "yield-mismatch"]


@pytest.mark.parametrize("erase", [False, True])
def test_a_removed_definition_is_one_error_that_names_the_other_users(erase):
    module, one, two, _, _ = chain()
    one.detach()
    if erase:
        one.erase(safe_erase=False)
    [error] = verify(module)
    assert (error.code, error.op) == ("dangling-operand", two)
    assert ("was erased" in error.message) == erase
    assert [note.position.line for note in error.notes] == [2, 4]


def test_a_value_of_another_module_or_an_erased_argument_dangles():
    module, _, two, _, _ = chain()
    two.operands[0] = chain()[1].result
    assert codes(module) == ["dangling-operand"]
    module, _, two, _, _ = chain()
    two.parent.erase_arg(two.parent.args[0], safe_erase=False)
    assert codes(module) == ["region-arguments", "dangling-operand"]


def test_a_list_of_ops_that_loops_is_reported_and_not_followed():
    module, one, _, three, _ = chain()
    three._next_op = one
    assert codes(module) == ["broken-link"]


def test_a_branch_to_a_removed_block():
    module = parse("func.func @f() { cf.br ^end ^end: return }")
    body = module.body.block.first_op.body
    body.detach_block(body.last_block)
    assert codes(module) == ["bad-successor"]


def test_an_op_made_by_a_pass_takes_the_position_of_the_op_around_it():
    module, one, _, _, end = chain()
    end.parent.insert_op_before(arith.AddfOp(one, one), end)
    [error] = verify(module)
    assert (error.code, error.op_name, error.position.line) == ("type-mismatch", "arith.addf", 1)


def test_a_broken_callee_is_not_held_against_its_callers():
    module = parse("func.func @g() { func.call @f() : () -> ()\n return }\n" + CHAIN)
    assert codes(module) == ["symbol-type"]
    del module.body.block.last_op.properties["function_type"]
    assert codes(module) == ["invalid-attribute"]


def test_order_is_free_in_a_module_an_unknown_op_and_a_block_that_never_runs():
    cycle = "%x = arith.addi %y, %y : i32\n %y = arith.addi %x, %x : i32\n"
    assert codes(cycle) == []
    assert codes(f'"my.graph"() ({{ {cycle} }}) : () -> ()', allow_unregistered=True) == []
    assert codes(f"func.func @f() {{ return\n ^dead: {cycle} return }}") == []
    assert codes(f"func.func @f() {{ {cycle} return }}") == ["cycle"]


def test_names():
    assert codes('"my.op"() : () -> ()') == ["unknown-op"]
    assert codes('"my.op"() : () -> ()', allow_unregistered=True) == []
    module = parse('"my.op"() : () -> ()', allow_unregistered=True)
    module.body.block.first_op.attributes["op_name__"] = StringAttr("")
    assert codes(module, allow_unregistered=True) == ["empty-op-name"]


def test_references_in_module_attributes_must_resolve_and_discardable_ones_need_not():
    text = "module attributes {{my.entries = [{{train = {}}}]}} {{ module @inner {{ {} }} }}"
    assert codes(text.format("@inner::@f", CHAIN)) == []
    assert codes(text.format("@inner::@g", CHAIN)) == ["unresolved-symbol"]
    assert codes("func.func private @f() attributes {my.hint = @absent}") == []


def test_rules_that_the_compiler_asks_for():
    assert codes("func.func private @f()") == []
    assert codes("func.func private @f()", rules=[HasFunction()]) == ["no-function"]
    assert codes(CHAIN, rules=[HasFunction()]) == []
    entry = [RefersTo("my.entry", func.FuncOp)]
    text = "module attributes {{my.entry = {}}} {{ module @m {{}} {} }}"
    assert codes(text.format("@f", CHAIN), rules=entry) == []
    assert codes(text.format("@m", CHAIN), rules=entry) == ["symbol-kind"]
    assert codes(text.format("@g", CHAIN), rules=entry) == ["unresolved-symbol"]
    assert codes(CHAIN, rules=entry) == ["invalid-attribute"]


def test_an_empty_slice_may_start_at_the_end():
    text = """func.func @f(%t: tensor<8xf32>) {{
      %s = tensor.extract_slice %t[{}] [0] [1] : tensor<8xf32> to tensor<0xf32>
      return
    }}"""
    assert (codes(text.format(8)), codes(text.format(9))) == ([], ["out-of-bounds"])


@given(st.integers(0, 6), st.integers(0, 7), st.integers(1, 4), st.integers(-2, 3))
def test_a_constant_slice_is_rejected_if_it_touches_a_position_past_the_end(
    extent, offset, size, stride
):
    text = f"""func.func @f(%t: tensor<0x{extent}xf32>, %i: index) {{
      %s = tensor.extract_slice %t[%i, {offset}] [1, {size}] [1, {stride}]
        : tensor<0x{extent}xf32> to tensor<{size}xf32>
      return
    }}"""
    is_past = any(offset + step * stride >= extent for step in range(size))
    assert codes(text) == ["out-of-bounds"] * is_past


def test_nesting_deeper_than_the_stack():
    body = Block(arg_types=[i1])
    inner = [cf.AssertOp(arith.ConstantOp(IntegerAttr(1, i1)), "detached")]
    for _ in range(1500):
        inner = [scf.IfOp(body.args[0], [], Region(Block([*inner, scf.YieldOp()])))]
    body.add_ops([*inner, func.ReturnOp()])
    assert codes(ModuleOp([func.FuncOp("f", ([i1], []), Region(body))])) == ["dangling-operand"]


def test_the_manual_lists_each_code_and_a_test_fires_it():
    section = (ROOT / "docs/static-verifiers.md").read_text().partition("## Error codes")[2]
    assert set(Code) <= set(re.findall(r"`([a-z-]+)`(?=.* \|$)", section.split("\n## ")[0], re.M))
    tests = "".join(path.read_text() for path in (ROOT / "tests/static").glob("*.py"))
    boundaries = (ROOT / "tests/cases/boundaries.txt").read_text(encoding="utf-8").splitlines()
    assert [code for code in Code if f'"{code}"' not in tests and code not in boundaries] == []


def function_of_blocks(edges, definer, user):
    blocks = [Block() for _ in edges]
    entry = Block(arg_types=[i1])
    entry.add_op(cf.BranchOp(blocks[0]))
    blocks[definer].add_op(value := arith.ConstantOp(IntegerAttr(1, i32)))
    blocks[user].add_op(arith.AddiOp(value, value))
    for block, (left, right) in zip(blocks, edges, strict=True):
        block.add_op(cf.ConditionalBranchOp(entry.args[0], blocks[left], [], blocks[right], []))
    return ModuleOp([func.FuncOp("f", ([i1], []), Region([entry, *blocks]))])


def reachable(edges, starts, avoiding=None):
    found = set(starts) - {avoiding}
    while more := {target for node in found for target in edges[node]} - found - {avoiding}:
        found |= more
    return found


NODE = st.integers(0, 5)
EDGES = st.lists(st.tuples(NODE, NODE), min_size=6, max_size=6)


@given(EDGES, NODE, NODE)
def test_dominance_means_no_path_avoids_the_definition(edges, definer, user):
    avoidable = user in reachable(edges, [0], avoiding=definer)
    assert codes(function_of_blocks(edges, definer, user)) == ["dominance"] * avoidable


@given(st.lists(st.lists(NODE, max_size=2), min_size=6, max_size=6))
def test_each_knot_is_one_cycle_and_each_other_early_value_one_error(needs):
    lines = [
        f"%v{node} = arith.addi {', '.join([*(f'%v{n}' for n in needed), '%a', '%a'][:2])} : i32"
        for node, needed in enumerate(needs)
    ]
    errors = verify(parse("\n".join(["func.func @f(%a: i32) {", *lines, "return }"])))
    below = [reachable(needs, needed) for needed in needs]
    knots = {frozenset(m for m in below[n] if n in below[m]) for n in range(6)} - {frozenset()}
    early = {m for n in range(6) for m in needs[n] if m > n and n not in below[m]}
    expected = ["cycle"] * len(knots) + ["use-before-def"] * len(early)
    assert sorted(error.code for error in errors) == expected
    for error in errors:
        if error.code == "cycle":
            path = [place.position.line - 2 for place in (error, *error.notes)]
            assert all(m in needs[n] for n, m in zip(path, path[1:] + path[:1], strict=True))


MODEL = parse((ROOT / "examples/models/kv_cache_concat/program.mlir").read_text())
LOOPS = parse((ROOT / "examples/models/rnn_loop/program.mlir").read_text())


def damage(op, other, kind):
    if kind == "detach":
        op.detach()
    elif kind == "move" and not op.is_ancestor(other) and other.parent is not None:
        op.detach()
        other.parent.insert_op_before(op, other)
    elif kind == "operands":
        op.operands = [*op.operands[1:], *other.results]
    elif kind == "type" and op.results:
        op.results[0]._type = other.results[0].type if other.results else f32
    elif kind == "properties":
        op.properties = dict.fromkeys(op.properties, UnitAttr()) | other.properties
    elif kind == "blocks" and op.regions and op.regions[0].blocks:
        op.regions[0].detach_block(0)


@given(st.sampled_from([MODEL, LOOPS]), st.data())
def test_damaged_ir_is_never_changed_and_never_raises(original, data):
    module = original.clone()
    ops = list(module.walk())[1:]
    kinds = st.sampled_from(["detach", "move", "operands", "type", "properties", "blocks"])
    for op in data.draw(st.lists(st.sampled_from(ops), min_size=1, max_size=3, unique=True)):
        damage(op, data.draw(st.sampled_from(ops)), data.draw(kinds))

    def state():
        return [(op, tuple(op.operands), dict(op.properties)) for op in module.walk()]

    before, errors = state(), verify(module)
    assert state() == before
    assert verify(module) == errors
    if not errors:
        module.verify()


def test_the_pytest_fixture_reads_what_its_options_allow(assert_verifies):
    unknown = '"other.op"() : () -> ()'
    assert_verifies(unknown, allow_unregistered=True)
    with pytest.raises(ParseError, match=r"other\.op is not registered"):
        assert_verifies(unknown)
