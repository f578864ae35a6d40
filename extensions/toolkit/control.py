"""Branches and loops in an expansion."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from xdsl.ir import Operation, Region, SSAValue

from .building import build, build_region, inline
from .scalars import INDEX, Index, Scalar
from .tensors import Tensor, cast_to, index_values

Tensors = Sequence[Tensor]


def _renamed(tensors: Tensors, values: Sequence[SSAValue]) -> list[Tensor]:
    return [replace(tensor, value=value) for tensor, value in zip(tensors, values, strict=True)]


def _cast_all(values: Sequence[SSAValue], types: Sequence[Any]) -> list[SSAValue]:
    return [cast_to(value, type) for value, type in zip(values, types, strict=True)]


def branch(
    condition: Scalar, chosen: Callable[[], Tensors], otherwise: Callable[[], Tensors]
) -> list[Tensor]:
    """Both sides give tensors of the same types, and of sizes that are known outside them."""
    results: list[Tensor] = []

    def side(compute: Callable[[], Tensors]) -> Region:
        def body(_: Sequence[SSAValue]) -> list[SSAValue]:
            results[:] = compute()
            return [each.value for each in results]

        return build_region([], "scf.yield", body)

    regions = [side(chosen), side(otherwise)]
    op = build("scf.if", [condition.value], [each.value.type for each in results], regions)
    return _renamed(results, op.results)


def repeat(count: Index, starts: Tensors, step: Callable[..., Tensors]) -> list[Tensor]:
    """Run `step(index, *tensors)` for each index below `count`. The tensors keep their sizes."""
    types = [each.value.type for each in starts]

    def body(arguments: Sequence[SSAValue]) -> list[SSAValue]:
        nexts = step(Scalar(arguments[0], INDEX), *_renamed(starts, arguments[1:]))
        return _cast_all([each.value for each in nexts], types)

    operands = [*index_values([0, count, 1]), *(each.value for each in starts)]
    op = build("scf.for", operands, types, [build_region([INDEX, *types], "scf.yield", body)])
    return _renamed(starts, op.results)


def _run(region: Region, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
    return inline(region, _cast_all(arguments, region.block.arg_types))


def choose_region(
    op: Operation, conditions: Sequence[Scalar], arguments: Sequence[SSAValue] = ()
) -> Sequence[SSAValue]:
    """Run the first region of `op` whose condition holds. The last region has none."""

    def from_region(number: int) -> Sequence[SSAValue]:
        if number == len(conditions):
            return results_of(number)
        chosen = build_region([], "scf.yield", lambda _: results_of(number))
        otherwise = build_region([], "scf.yield", lambda _: from_region(number + 1))
        condition = conditions[number].value
        return build("scf.if", [condition], op.result_types, [chosen, otherwise]).results

    def results_of(number: int) -> Sequence[SSAValue]:
        return _cast_all(_run(op.regions[number], arguments), op.result_types)

    return from_region(0)


def repeat_while(op: Operation) -> Sequence[SSAValue]:
    """From its operands, run the second region of `op` for as long as the first yields true."""
    condition, body = op.regions
    types = body.block.arg_types

    def before(arguments: Sequence[SSAValue]) -> list[SSAValue]:
        [goes_on] = _run(condition, arguments)
        return [Tensor.of(goes_on).only_element().value, *arguments]

    regions = [
        build_region(types, "scf.condition", before),
        build_region(types, "scf.yield", lambda arguments: _cast_all(_run(body, arguments), types)),
    ]
    return build("scf.while", _cast_all(op.operands, types), types, regions).results
