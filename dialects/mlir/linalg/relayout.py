"""`linalg.pack`, `unpack` and `softmax`: the linalg ops that are not structured."""

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    TensorType,
    i64,
)
from xdsl.dialects.utils import DynamicIndexList
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    VarConstraint,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import NoMemoryEffect

from ...compat import backport
from ..shapes import (
    RANKED,
    element_of,
    expect,
    expect_operand_per_marker,
    expect_same_element,
    ranked_shape,
    sizes_agree,
    tensor_types,
)

_DEST = VarConstraint.get("DEST", TensorType)
_TILING = (
    "(`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos"
    " `inner_tiles` `=` custom<DynamicIndexList>($inner_tiles, $static_inner_tiles)"
    " `into` $dest attr-dict `:` type($source) `->` type($dest)"
)


class Relayout(IRDLOperation):
    """What `pack` and `unpack` share: how the tiled layout follows from the plain one."""

    result = result_def(_DEST)
    outer_dims_perm = opt_prop_def(DenseArrayBase.constr(i64))
    inner_dims_pos = prop_def(DenseArrayBase.constr(i64))
    static_inner_tiles = prop_def(DenseArrayBase.constr(i64))
    custom_directives = (DynamicIndexList,)

    def verify_tiling(
        self, plain: SSAValue, packed: SSAValue, dynamic: tuple[SSAValue, ...]
    ) -> None:
        shape, packed_shape = ranked_shape(plain), ranked_shape(packed)
        rank, tiled = len(shape), self.inner_dims_pos.get_values()
        tiles = self.static_inner_tiles.get_values()
        order = self.outer_dims_perm.get_values() if self.outer_dims_perm else range(rank)
        expect_same_element(plain, packed)
        expect_operand_per_marker(tiles, dynamic, "tile sizes")
        expect(all(n > 0 or n == DYNAMIC_INDEX for n in tiles), "tile sizes must be positive")
        expect(
            len(set(tiled) & set(range(rank))) == len(tiled) == len(tiles),
            "inner_dims_pos must name a distinct dimension for each tile size",
        )
        expect(sorted(order) == list(range(rank)), "outer_dims_perm must be a permutation")
        expect(
            len(packed_shape) == rank + len(tiles), f"the packed rank must be {rank + len(tiles)}"
        )
        expect(
            packed_shape[rank:] == tuple(tiles),
            "the last dimensions of the packed type must be the tile sizes, or ? for a dynamic one",
        )
        outer = list(shape)
        for dim, tile in zip(tiled, tiles, strict=True):
            outer[dim] = (
                DYNAMIC_INDEX if DYNAMIC_INDEX in (shape[dim], tile) else -(-shape[dim] // tile)
            )
        wanted = [outer[dim] for dim in order]
        expect(
            sizes_agree(wanted, packed_shape[:rank]),
            f"expected the packed type {TensorType(element_of(plain), [*wanted, *tiles])}",
        )


@backport
class PackOp(Relayout):
    """Cuts dimensions into tiles, and moves the tiles innermost."""

    name = "linalg.pack"
    source = operand_def(TensorType)
    dest = operand_def(_DEST)
    padding_value = opt_operand_def()
    inner_tiles = var_operand_def(IndexType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(NoMemoryEffect())
    assembly_format = (
        f"$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? {_TILING}"
    )

    def verify_(self) -> None:
        self.verify_tiling(self.source, self.dest, tuple(self.inner_tiles))
        if self.padding_value:
            fits = self.padding_value.type == element_of(self.source)
            return expect(fits, "the padding value must have the source's element type")
        shape, tiles = ranked_shape(self.source), self.static_inner_tiles.get_values()
        for dim, tile in zip(self.inner_dims_pos.get_values(), tiles, strict=True):
            whole = DYNAMIC_INDEX in (shape[dim], tile) or shape[dim] % tile == 0
            expect(whole, f"without a padding value, the tile must divide dimension {dim}")


@backport
class UnPackOp(Relayout):
    """The inverse of `linalg.pack`, which drops the padding."""

    name = "linalg.unpack"
    source = operand_def(TensorType)
    dest = operand_def(_DEST)
    inner_tiles = var_operand_def(IndexType)
    traits = traits_def(NoMemoryEffect())
    assembly_format = f"$source {_TILING}"

    def verify_(self) -> None:
        self.verify_tiling(self.dest, self.source, tuple(self.inner_tiles))


@backport
class SoftmaxOp(IRDLOperation):
    """`exp(x) / sum(exp(x))` along one dimension."""

    name = "linalg.softmax"
    input = operand_def(RANKED)
    output = operand_def(RANKED)
    dimension = prop_def(IntegerAttr[I64])
    result = var_result_def(TensorType)
    assembly_format = (
        "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)`"
        "`outs` `(` $output `:` type($output) `)` (`->` type($result)^)?"
    )

    def verify_(self) -> None:
        shape = ranked_shape(self.input)
        expect(sizes_agree(shape, ranked_shape(self.output)), "input and output shapes must agree")
        expect_same_element(self.input, self.output)
        expect(0 <= self.dimension.value.data < len(shape), "the dimension is out of range")
        tensors = tensor_types([self.output])
        expect(self.result_types == tensors, "expected a result of the tensor output's type")
