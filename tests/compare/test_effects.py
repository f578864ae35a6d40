"""What a call does beside its results, and what decides it beside its arguments."""

import pytest

from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse


def edited(text, old, new, trials=12):
    assert old in text
    return compare(parse(text), parse(text.replace(old, new)), trials=trials)


COUNTER = """memref.global "private" @g : memref<1xi32> = dense<0>
func.func @get() -> i32 {
  %g = memref.get_global @g : memref<1xi32>
  %v = affine.load %g[0] : memref<1xi32>
  return %v : i32
}
func.func @set(%x: i32) {
  %g = memref.get_global @g : memref<1xi32>
  linalg.fill ins(%x : i32) outs(%g : memref<1xi32>)
  return
}"""
LOAD, FILL = "affine.load %g[0] : memref<1xi32>", "linalg.fill ins(%x : i32)"


def test_a_global_holds_what_an_earlier_call_left_unless_none_writes_it():
    assert "globals that other calls change" in str(edited(COUNTER, LOAD, "arith.constant 0 : i32"))
    assert edited(COUNTER.replace(FILL, "//"), LOAD, "arith.constant 0 : i32").ok
    assert edited(COUNTER, "@g ", "@renamed ").ok


def test_an_earlier_call_may_have_written_an_uninitialized_global():
    unwritten = COUNTER.replace("dense<0>", "uninitialized")
    assert not edited(unwritten, LOAD, "arith.constant 0 : i32").ok
    assert edited(unwritten.replace(FILL, "//"), LOAD, "arith.constant 0 : i32").ok
    assert edited(unwritten, "@g ", "@renamed ").ok


def test_a_store_to_a_private_global_counts_if_any_op_reads_it():
    copied = COUNTER.replace(
        f"%v = {LOAD}",
        "%m = memref.alloca() : memref<1xi32>\n"
        "memref.copy %g, %m : memref<1xi32> to memref<1xi32>\n"
        "%v = affine.load %m[0] : memref<1xi32>",
    )
    assert edited(copied, FILL, "//").fault.change.startswith("@g[0] is")
    assert edited(COUNTER.replace(LOAD, "arith.constant 0 : i32"), FILL, "//").ok


def test_a_function_must_not_start_to_free_its_argument():
    text = "func.func @f(%m: memref<2xi32>) {\n// memref.dealloc %m : memref<2xi32>\nreturn\n}"
    assert edited(text, "// ", "").fault.change == "%m is deallocated, and was not"
    assert edited(text.replace("// ", ""), "memref.dealloc", "// ").ok


def view(type, layout, size, stride):
    result = f"memref<{size}xi32, strided<[{stride}], offset: ?>>"
    return parse(f"""func.func @f(%m: {type}, %x: i32) {{
      %base, %offset, %size, %stride = memref.extract_strided_metadata %m
        : {type} -> memref<i32>, index, index, index
      %zero = arith.constant 0 : index
      %v = memref.reinterpret_cast %base to offset: [{layout}], sizes: [{size}], strides: [{stride}]
        : memref<i32> to {result}
      linalg.fill ins(%x : i32) outs(%v : {result})
      return
    }}""")


@pytest.mark.parametrize(
    ("layout", "said"),
    [
        (("%offset", 3, 2), "ok: "),
        (("%zero", 3, 2), "with strided memrefs at an offset"),
        (("%offset", 5, 1), "%m is written between its elements"),
    ],
)
def test_the_memory_around_a_strided_argument_is_the_callers(layout, said):
    type = "memref<3xi32, strided<[2], offset: ?>>"
    assert said in str(compare(view(type, "%offset", 3, 2), view(type, *layout), trials=12))


LOCK, PRINT, UNLOCK = "call @lock() : () -> ()", "vector.print %x : i32", "call @free() : () -> ()"
LOCKED = f"""func.func private @lock()
func.func private @free()
func.func @f(%x: i32) {{
{LOCK}
{PRINT}
{UNLOCK}
vector.print str "done"
return
}}"""


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("%x", "%y", "ok: "),
        (f"{LOCK}\n{PRINT}", f"{PRINT}\n{LOCK}", "has numbers in place 1, and had a call of @lock"),
        (f"{LOCK}\n{PRINT}\n{UNLOCK}", f"{UNLOCK}\n{PRINT}\n{LOCK}", "has a call of @free"),
        ("done", "failed", "has the word 'failed' in place 4"),
    ],
)
def test_prints_and_calls_keep_their_order(old, new, said):
    assert said in str(edited(LOCKED, old, new, trials=2))


def test_scalable_vectors_have_more_than_one_length():
    text = """func.func @f() -> i32 {
      %ones = arith.constant dense<1> : vector<[4]xi32>
      %r = vector.reduction <add>, %ones : vector<[4]xi32> into i32
      return %r : i32
    }"""
    assert "with vscale" in str(edited(text, "[4]", "4"))
    assert edited(text.replace("<add>", "<maxsi>"), "[4]", "4").ok


@pytest.mark.parametrize(
    "source",
    [
        "%m = memref.get_global @public : memref<1xi16>",
        "%m = memref.get_global @elsewhere : memref<1xi16>",
        "%m = memref.get_global @weights : memref<1xi16>",
        """%m = memref.alloca() : memref<1xi16>
        affine.store %limit, %m[0] : memref<1xi16>
        call @read(%m) : (memref<1xi16>) -> ()""",
    ],
)
@pytest.mark.parametrize("wrong", ["ult", "sle"])
def test_what_other_code_writes_may_be_negative_or_at_a_limit(source, wrong):
    text = f"""memref.global @public : memref<1xi16> = dense<0>
    memref.global @elsewhere : memref<1xi16>
    memref.global "private" constant @weights : memref<1xi16>
    func.func private @read(memref<1xi16>)
    func.func @f() -> i1 {{
      %limit = arith.constant 1000 : i16
      {source}
      %v = affine.load %m[0] : memref<1xi16>
      %r = arith.cmpi slt, %v, %limit : i16
      return %r : i1
    }}"""
    assert edited(text, "slt", wrong, trials=None).verdict == "miscompiled"
    assert edited(text, "slt, %v, %limit", "sgt, %limit, %v", trials=30).ok
