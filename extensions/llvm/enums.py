"""The numbers that the generic form gives to the keywords of the llvm dialect."""

INTEGER_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_PREDICATES = (
    *("_false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "_true"),
)
OVERFLOW_FLAGS = {"none": 0, "nsw": 1, "nuw": 2}
GEP_FLAGS = {"none": 0, "inbounds": 3, "nusw": 2, "nuw": 4}
ORDERINGS = {
    "not_atomic": 0,
    "unordered": 1,
    "monotonic": 2,
    "acquire": 4,
    "release": 5,
    "acq_rel": 6,
    "seq_cst": 7,
}
ATOMIC_OPERATIONS = (
    *("xchg", "add", "sub", "_and", "nand", "_or", "_xor", "max"),
    *("min", "umax", "umin", "fadd", "fsub", "fmax", "fmin", "uinc_wrap"),
    *("udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum"),
)
LINKAGES = (
    *("private", "internal", "external", "available_externally", "linkonce", "weak"),
    *("common", "appending", "extern_weak", "linkonce_odr", "weak_odr"),
)
DYNAMIC = -(1 << 31)
"""Among the constant indices of a `getelementptr`, the place of an operand."""
ROUNDING_MODES = {
    "towardzero": 0,
    "tonearest": 1,
    "upward": 2,
    "downward": 3,
    "tonearestaway": 4,
    "dynamic": 7,
}
