"""`vector`: all of MLIR 22's dialect, in a file for each group of ops."""

from . import transfers
from .masks import ConstantMaskOp, MaskOp, YieldOp
from .memory import CompressStoreOp, ExpandLoadOp, GatherOp, ScatterOp, TypeCastOp
from .positions import (
    ExtractStridedSliceOp,
    InsertStridedSliceOp,
    ScalableExtractOp,
    ScalableInsertOp,
)
from .printing import PrintPunctuation, PrintPunctuationAttr
from .reductions import ContractionOp, IteratorTypeAttr, MultiDimReductionOp, OuterProductOp, ScanOp
from .reshaping import (
    DeinterleaveOp,
    FromElementsOp,
    InterleaveOp,
    ShapeCastOp,
    StepOp,
    ToElementsOp,
    TransposeOp,
    VectorScaleOp,
)

__all__ = ["ATTRIBUTES", "OPS", "PrintPunctuation", "transfers"]

OPS = (
    CompressStoreOp,
    ConstantMaskOp,
    ContractionOp,
    DeinterleaveOp,
    ExpandLoadOp,
    ExtractStridedSliceOp,
    FromElementsOp,
    GatherOp,
    InsertStridedSliceOp,
    InterleaveOp,
    MaskOp,
    MultiDimReductionOp,
    OuterProductOp,
    ScalableExtractOp,
    ScalableInsertOp,
    ScanOp,
    ScatterOp,
    ShapeCastOp,
    StepOp,
    ToElementsOp,
    TransposeOp,
    TypeCastOp,
    VectorScaleOp,
    YieldOp,
)
ATTRIBUTES = (IteratorTypeAttr, PrintPunctuationAttr)
