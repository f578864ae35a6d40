"""StableHLO's ops, types and attributes, in generic form. jaxlib reads the custom form for us."""

from xdsl.ir import Dialect, Operation, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import IRDLOperation, irdl_attr_definition
from xdsl.traits import IsTerminator, OpTrait, Pure, RecursiveMemoryEffect

from ..toolkit.definitions import DEFINITIONS, op_class
from ..toolkit.syntax import SpacedText, opaque_attribute

_ENUMERATIONS = (
    "comparison_direction comparison_type fft_type precision rng_algorithm rng_distribution "
    "transpose"
)
_STRUCTURES = (
    "bounds channel_handle conv dot dot_algorithm gather output_operand_alias result_accuracy "
    "result_accuracy_mode scatter type_extensions"
)


@irdl_attr_definition
class TokenType(ParametrizedAttribute, TypeAttribute):
    """It orders ops that have effects."""

    name = "stablehlo.token"


def _class_of(name: str) -> type[Operation]:
    traits: list[OpTrait] = [Pure()] if DEFINITIONS[name].is_pure else []
    if name == "stablehlo.return":
        traits.append(IsTerminator())
    elif name in ("stablehlo.if", "stablehlo.case", "stablehlo.while"):
        traits.append(RecursiveMemoryEffect())
    return op_class(name, IRDLOperation, traits)


DIALECT = Dialect(
    "stablehlo",
    [_class_of(name) for name in DEFINITIONS if name.startswith("stablehlo.")],
    [
        TokenType,
        *(opaque_attribute(f"stablehlo.{name}", SpacedText) for name in _ENUMERATIONS.split()),
        *(opaque_attribute(f"stablehlo.{name}") for name in _STRUCTURES.split()),
    ],
)
