"""The named linalg ops: the loops, indexing maps and body of each.

A row reads `loops: input, input -> output`. Each letter is a loop, and a capital one is a
reduction. `[hI]` is a window, `h * stride + I * dilation`: the n-th window of an operand takes the
n-th stride and dilation. An operand written `.` is a scalar.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from .scalar_bodies import (
    ARITY,
    Formula,
    copy,
    elementwise,
    pooling,
    products_plus_sum,
    quantized,
    sum_of_products,
    uniform_noise,
)

_CONTRACTIONS = {
    "dot": "K: K, K -> .",
    "matvec": "mK: mK, K -> m",
    "vecmat": "nK: K, Kn -> n",
    "matmul": "mnK: mK, Kn -> mn",
    "mmt4d": "mnKxyZ: mKxZ, nKyZ -> mnxy",
    "batch_matvec": "bmK: bmK, bK -> bm",
    "batch_vecmat": "bnK: bK, bKn -> bn",
    "batch_matmul": "bmnK: bmK, bKn -> bmn",
    "batch_mmt4d": "bmnKxyZ: bmKxZ, bnKyZ -> bmnxy",
    "batch_reduce_matmul": "BmnK: BmK, BKn -> mn",
    "conv_1d": "wJ: [wJ], J -> w",
    "conv_2d": "hwIJ: [hI][wJ], IJ -> hw",
    "conv_3d": "dhwKIJ: [dK][hI][wJ], KIJ -> dhw",
    "conv_1d_nwc_wcf": "nwfJC: n[wJ]C, JCf -> nwf",
    "conv_1d_ncw_fcw": "nfwCJ: nC[wJ], fCJ -> nfw",
    "conv_2d_nhwc_hwcf": "nhwfIJC: n[hI][wJ]C, IJCf -> nhwf",
    "conv_2d_nhwc_fhwc": "nhwfIJC: n[hI][wJ]C, fIJC -> nhwf",
    "conv_2d_nchw_fchw": "nfhwCIJ: nC[hI][wJ], fCIJ -> nfhw",
    "conv_2d_ngchw_fgchw": "ngfhwCIJ: ngC[hI][wJ], fgCIJ -> ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwCIJ: ngC[hI][wJ], gfCIJ -> ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgfIJC: n[hI][wJ]gC, gfIJC -> nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwfKIJC: n[dK][hI][wJ]C, KIJCf -> ndhwf",
    "conv_3d_ncdhw_fcdhw": "nfdhwCKIJ: nC[dK][hI][wJ], fCKIJ -> nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwcJ: n[wJ]c, Jc -> nwc",
    "depthwise_conv_1d_ncw_cw": "nwcJ: nc[wJ], cJ -> ncw",
    "depthwise_conv_1d_nwc_wcm": "nwcmJ: n[wJ]c, Jcm -> nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwcIJ: n[hI][wJ]c, IJc -> nhwc",
    "depthwise_conv_2d_nchw_chw": "nhwcIJ: nc[hI][wJ], cIJ -> nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmIJ: n[hI][wJ]c, IJcm -> nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwKIJc: n[dK][hI][wJ]c, KIJc -> ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwKIJc: nc[dK][hI][wJ], cKIJ -> ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmKIJc: n[dK][hI][wJ]c, KIJcm -> ndhwcm",
}
_QUANTIZED_TOO = """matmul batch_matmul conv_2d_nhwc_hwcf conv_2d_nhwc_fhwc conv_2d_nchw_fchw
    conv_2d_ngchw_gfchw conv_2d_nhwgc_gfhwc conv_3d_ndhwc_dhwcf depthwise_conv_2d_nhwc_hwc
    depthwise_conv_2d_nhwc_hwcm"""
_IN_XDSL = """matmul conv_2d_nhwc_hwcf conv_2d_nhwc_fhwc conv_2d_nchw_fchw conv_2d_ngchw_fgchw
    conv_2d_ngchw_gfchw conv_2d_nhwgc_gfhwc"""
_POOLINGS = {
    "nwc": ("nwcJ: n[wJ]c, J -> nwc", "sum max min max_unsigned min_unsigned"),
    "ncw": ("ncwJ: nc[wJ], J -> ncw", "sum max"),
    "nhwc": ("nhwcIJ: n[hI][wJ]c, IJ -> nhwc", "sum max min max_unsigned min_unsigned"),
    "nchw": ("nchwIJ: nc[hI][wJ], IJ -> nchw", "sum max"),
    "ndhwc": ("ndhwcKIJ: n[dK][hI][wJ]c, KIJ -> ndhwc", "sum max min"),
}
_FUNCTION_OF = {"sum": "add", "max": "max_signed", "min": "min_signed"}


@dataclass(frozen=True, eq=False)
class Description:
    """Without `loops`, there is a parallel loop for each dimension of the output."""

    formula: Formula
    input_count: int
    loops: str | None = None
    operands: tuple[str, ...] = ()
    unsigned: bool = False

    @property
    def window_count(self) -> int:
        return self.operands[0].count("[") if self.operands else 0


def _described(row: str, formula: Formula, *, unsigned: bool = False) -> Description:
    loops, *operands = re.split(r": |, | -> ", row)
    return Description(formula, len(operands) - 1, loops, tuple(operands), unsigned)


def _table() -> dict[str, Description]:
    table = {
        "copy": Description(copy, 1),
        "fill": Description(copy, 1),
        "fill_rng_2d": _described("mn: ., ., . -> mn", uniform_noise),
        "contract": Description(sum_of_products, 2),
    }
    for function, arity in ARITY.items():
        if function not in ("max_unsigned", "min_unsigned"):
            table[function.removesuffix("_signed")] = Description(elementwise(function), arity)
    for name, row in _CONTRACTIONS.items():
        formula = products_plus_sum if name in _IN_XDSL.split() else sum_of_products
        table[name] = _described(row, formula)
    for name in _QUANTIZED_TOO.split():
        row = _CONTRACTIONS[name].replace(" ->", ", ., . ->")
        table[f"{name}_q" if "conv" in name else f"quantized_{name}"] = _described(row, quantized)
    for layout, (row, kinds) in _POOLINGS.items():
        for kind in kinds.split():
            formula, unsigned = pooling(_FUNCTION_OF.get(kind, kind)), "unsigned" in kind
            table[f"pooling_{layout}_{kind}"] = _described(row, formula, unsigned=unsigned)
    return {f"linalg.{name}": description for name, description in table.items()}


TABLE = _table()


@cache
def indexing_maps(
    description: Description, strides: Sequence[int], dilations: Sequence[int]
) -> tuple[AffineMap, ...]:
    """A map for each operand of the row."""
    loop = {name: AffineDimExpr(n) for n, name in enumerate(description.loops or "")}

    def subscripts(operand: str) -> tuple[AffineExpr, ...]:
        stride, dilation = iter(strides), iter(dilations)
        return tuple(
            loop[plain] if plain else loop[start] * next(stride) + loop[step] * next(dilation)
            for start, step, plain in re.findall(r"\[(\w)(\w)\]|(\w)", operand)
        )

    return tuple(AffineMap(len(loop), 0, subscripts(operand)) for operand in description.operands)
