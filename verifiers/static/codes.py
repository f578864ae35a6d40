"""The stable code of each kind of static error."""

from enum import StrEnum, auto


class Code(StrEnum):
    """`Code.USE_BEFORE_DEF` is the string `use-before-def`. The manual has a row for each."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name.lower().replace("_", "-")

    # Values
    DANGLING_OPERAND = auto()
    OUT_OF_SCOPE = auto()
    CAPTURED_VALUE = auto()
    USE_BEFORE_DEF = auto()
    DOMINANCE = auto()
    CYCLE = auto()
    BROKEN_LINK = auto()

    # Control flow
    MISSING_TERMINATOR = auto()
    MISPLACED_TERMINATOR = auto()
    WRONG_TERMINATOR = auto()
    WRONG_PARENT = auto()
    BAD_SUCCESSOR = auto()
    BRANCH_ARGUMENTS = auto()
    BLOCK_COUNT = auto()
    REGION_ARGUMENTS = auto()
    YIELD_MISMATCH = auto()

    # Symbols and names
    DUPLICATE_SYMBOL = auto()
    UNRESOLVED_SYMBOL = auto()
    SYMBOL_KIND = auto()
    SYMBOL_TYPE = auto()
    SYMBOL_VISIBILITY = auto()
    EMPTY_OP_NAME = auto()
    UNKNOWN_OP = auto()
    NO_FUNCTION = auto()
    NO_OUTPUTS = auto()
    UNKNOWN_PORT = auto()

    # Types and shapes
    OPERAND_COUNT = auto()
    RESULT_COUNT = auto()
    INDEX_COUNT = auto()
    INVALID_TYPE = auto()
    TYPE_MISMATCH = auto()
    ELEMENT_TYPE = auto()
    NOT_A_TENSOR = auto()
    RANK_MISMATCH = auto()
    SHAPE_MISMATCH = auto()
    AXIS_RANGE = auto()
    REPEATED_AXIS = auto()
    REASSOCIATION = auto()
    OUT_OF_BOUNDS = auto()
    INVALID_CAST = auto()
    LAYOUT = auto()
    INDEXING_MAP = auto()
    AFFINE_OPERAND = auto()
    INVALID_ATTRIBUTE = auto()

    # Channels
    UNMATCHED_SEND = auto()
    UNMATCHED_RECEIVE = auto()

    # An op's own verifier
    INVALID_OP = auto()
    VERIFIER_CRASH = auto()
