"""Each send has a receive with its id, and each receive a send."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import ConstantLike
from xdsl.utils.hints import isa

from ...semantics.table import rules
from .codes import Code
from .rule import StaticVerifiable, Verification, Violation


@dataclass(frozen=True)
class _Endpoint(StaticVerifiable):
    """One end of a channel."""

    id: str
    _: KW_ONLY
    scope: type[Operation] = ModuleOp
    family: str | None = None
    wildcard: int | None = None

    sends: ClassVar[bool]

    def check(self, op: Operation, verification: Verification) -> None:
        if (channel := self.id_of(op)) is None:
            return
        family, scope = self.network_of(op)
        peers = verification.analysis(_ids_in_use)[not self.sends, family, scope]
        # A peer whose id is not known may be the one.
        if channel in peers or None in peers or (channel == self.wildcard and peers):
            return
        code, peer = (
            (Code.UNMATCHED_SEND, "receive") if self.sends else (Code.UNMATCHED_RECEIVE, "send")
        )
        raise Violation(code, f"no {peer} in this '{scope.name}' has {self.id} {channel}")

    def id_of(self, op: Operation) -> Hashable | None:
        held: Attribute | SSAValue | None = getattr(op, self.id)
        if isinstance(held, SSAValue):
            held = ConstantLike.get_constant_value(held)
        return held.value.data if isa(held, IntegerAttr) else held

    def network_of(self, op: Operation) -> tuple[str, Operation]:
        scope = op
        while (parent := scope.parent_op()) is not None:
            scope = parent
            if isinstance(scope, self.scope):
                break
        return self.family or op.name.partition(".")[0], scope


@dataclass(frozen=True)
class Sends(_Endpoint):
    """The op sends on the channel that its attribute or operand `id` gives.

    A receive of the same `family` (by default, the op's dialect) must have that id, within the
    nearest op of class `scope`. An id that is not constant, or is `wildcard`, matches any.
    """

    sends = True


@dataclass(frozen=True)
class Receives(_Endpoint):
    """The counterpart of `Sends`, with the same options."""

    sends = False


def _ids_in_use(verification: Verification) -> dict[tuple[bool, str, Operation], set[Hashable]]:
    ids: dict[tuple[bool, str, Operation], set[Hashable]] = defaultdict(set)
    for op in verification.ops:
        for end in rules(op, _Endpoint):
            channel = None if op in verification.malformed else end.id_of(op)
            ids[end.sends, *end.network_of(op)].add(None if channel == end.wildcard else channel)
    return ids
