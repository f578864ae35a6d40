"""What the dialects of tensor ops share: a way to write an op as its specification does.

`definitions` ties an op's signature, shape rule and expansion to its name. The expansion computes
with `Scalar` and `Tensor`, whose operators and functions build `arith`, `tensor` and `linalg` ops.
"""
