"""The stable code of each kind of static error."""

from enum import StrEnum, auto


class Code(StrEnum):
    """`Code.USE_BEFORE_DEF` is the string `use-before-def`. The manual lists them by topic."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name.lower().replace("_", "-")

    # Values
    DANGLING_OPERAND = auto()
    """An operand was erased or detached, or belongs to another module."""
    OUT_OF_SCOPE = auto()
    """An operand is defined in a region that does not enclose its use."""
    CAPTURED_VALUE = auto()
    """An operand is defined outside an op that is isolated from above."""
    USE_BEFORE_DEF = auto()
    """An operand is defined further down in its block."""
    DOMINANCE = auto()
    """An operand is not defined on every path to its use."""
    CYCLE = auto()
    """Ops depend on each other. The notes follow the shortest cycle."""
    BROKEN_LINK = auto()
    """Parent or sibling pointers are corrupt. Nothing else is checked then."""

    # Control flow
    MISSING_TERMINATOR = auto()
    """A block is empty or does not end in a terminator."""
    MISPLACED_TERMINATOR = auto()
    """A terminator is not last in its block."""
    WRONG_TERMINATOR = auto()
    """A region is left by the terminator of another op."""
    WRONG_PARENT = auto()
    """An op stands in an op that cannot hold it."""
    BAD_SUCCESSOR = auto()
    """A branch goes to the entry block or out of its region."""
    BRANCH_ARGUMENTS = auto()
    """A branch passes other types than its target takes."""
    BLOCK_COUNT = auto()
    """An op has the wrong number of regions or blocks."""
    REGION_ARGUMENTS = auto()
    """A region's entry block takes the wrong types."""
    YIELD_MISMATCH = auto()
    """A yield or a return gives other types than are awaited."""

    # Symbols and names
    DUPLICATE_SYMBOL = auto()
    """Two symbols of a table, or two nodes of a graph, have one name."""
    UNRESOLVED_SYMBOL = auto()
    """A reference names nothing."""
    SYMBOL_KIND = auto()
    """A reference names the wrong kind of op."""
    SYMBOL_TYPE = auto()
    """A call or a load disagrees with its symbol's type."""
    SYMBOL_VISIBILITY = auto()
    """A declaration is public, or a visibility does not exist."""
    EMPTY_OP_NAME = auto()
    """An op's name is empty."""
    UNKNOWN_OP = auto()
    """No dialect defines an op, and `allow_unregistered` is off."""
    NO_FUNCTION = auto()
    """`HasFunction`: nothing callable has a body."""
    NO_OUTPUTS = auto()
    """`GraphPorts`: a graph has no output."""
    UNKNOWN_PORT = auto()
    """`GraphPorts`: an input or output names no node."""

    # Types and shapes
    OPERAND_COUNT = auto()
    """Too many or too few operands, such as dynamic sizes."""
    RESULT_COUNT = auto()
    """Too many or too few results."""
    INDEX_COUNT = auto()
    """Indices, offsets, sizes, strides or pads are not one for each dimension."""
    INVALID_TYPE = auto()
    """A builtin type cannot exist: a vector size of 0, a tensor of tensors, a bad memory space."""
    TYPE_MISMATCH = auto()
    """An operand or result has a type that the op does not allow."""
    ELEMENT_TYPE = auto()
    """Element types that must match differ."""
    NOT_A_TENSOR = auto()
    """`Tensors`: a value is not a tensor."""
    RANK_MISMATCH = auto()
    """A rank is not the one that follows from the op."""
    SHAPE_MISMATCH = auto()
    """Static sizes contradict each other."""
    AXIS_RANGE = auto()
    """An axis or loop does not exist."""
    REPEATED_AXIS = auto()
    """An axis is named twice."""
    REASSOCIATION = auto()
    """The groups of a reshape do not cut the dimensions into runs."""
    OUT_OF_BOUNDS = auto()
    """A constant slice, or an index of a static linalg op, leaves its operand."""
    INVALID_CAST = auto()
    """A cast cannot turn the one type into the other."""
    LAYOUT = auto()
    """A memref's strides or offset do not follow from its source, or do not fit its rank."""
    INDEXING_MAP = auto()
    """Maps do not fit the operands or the loops."""
    AFFINE_OPERAND = auto()
    """A value is not a valid affine dimension or symbol."""
    INVALID_ATTRIBUTE = auto()
    """A property or attribute is missing, or has a wrong kind or value."""

    # Channels
    UNMATCHED_SEND = auto()
    """No receive has a send's id."""
    UNMATCHED_RECEIVE = auto()
    """No send has a receive's id."""

    # An op's own verifier
    INVALID_OP = auto()
    """The op's own verifier rejects it, for a reason that no other code covers."""
    VERIFIER_CRASH = auto()
    """A verifier raised something other than an error report."""
