"""Outlined kernels: each `gpu.launch_func` becomes a `gpu.launch` of a copy of its kernel.

Device functions are inlined into it, since they may ask for the thread's id or wait at a barrier.
What a `gpu.module` holds and nobody launches stays, in a plain module, so that `compare` covers it.
"""

from collections.abc import Sequence
from typing import Any, cast

from xdsl.builder import Builder
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import (
    FunctionType,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    i8,
    i64,
)
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...diagnostics import name_of
from ...semantics import ExpandsModule, Function, callee_name, functions_in, replace_op
from ...verifiers import attach
from ..toolkit.building import build, building_with, segments
from ..toolkit.scalars import INDEX, Scalar, constant
from .operands import number_of, segments_of
from .syntax import DIALECT

_OPS = {op_class.name: op_class for op_class in DIALECT.operations}
_DEEPEST_CALL = 16
_IDS_AND_SIZES = 12


def inline_kernels(root: Operation) -> None:
    for host in [op for op in root.walk() if isinstance(op, ModuleOp)]:
        devices = {_symbol(op): op for op in host.ops if name_of(op) == "gpu.module"}
        launched: set[Operation] = set()
        for op in [op for op in host.walk() if _module_of(op) is host]:
            if name_of(op) == "gpu.launch":
                _inline_calls(op.regions[0], host, only_with_gpu_ops=True)
            elif name_of(op) == "gpu.launch_func":
                launched |= _inline_launch(op, host, devices)
        for device in devices.values():
            _keep_the_rest(device, launched)


attach("gpu.module gpu.launch gpu.launch_func", ExpandsModule(inline_kernels))


def _symbol(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _module_of(op: Operation) -> Operation | None:
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, ModuleOp):
        parent = parent.parent_op()
    return parent


def _copy_of(function: Function, arguments: Sequence[SSAValue], end: type[Operation]) -> Region:
    """Its body on these first arguments, with an op of the class `end` for each return."""
    body = function.body.clone()
    for block in body.blocks:
        if block.last_op is not None and name_of(block.last_op).endswith(".return"):
            replace_op(block.last_op, end.create(operands=block.last_op.operands))
    entry = body.blocks[0]
    for parameter, argument in list(zip(entry.args, arguments, strict=False)):
        parameter.replace_all_uses_with(argument)
        entry.erase_arg(parameter)
    return body


def _inline_calls(body: Region, scope: Operation, *, only_with_gpu_ops: bool) -> set[Operation]:
    """Gives the functions that it has inlined."""
    functions, inlined = functions_in(scope), set[Operation]()
    wanted = {name for name, each in functions.items() if not each.is_declaration}
    if only_with_gpu_ops:
        wanted = _with_gpu_ops(functions)
    for _ in range(_DEEPEST_CALL):
        calls = [op for op in body.walk() if callee_name(op) in wanted]
        if not calls:
            return inlined
        for call in calls:
            callee = functions[callee_name(call) or ""]
            code = _copy_of(callee, call.operands, scf.YieldOp)
            replace_op(call, scf.ExecuteRegionOp(call.result_types, code))
            inlined.add(callee.op)
    raise RecursionError(f"device functions call each other more than {_DEEPEST_CALL} deep")


def _with_gpu_ops(functions: dict[str, Function]) -> set[str]:
    """Those that have a `gpu` op, or call one that has."""
    found: set[str] = set()
    while True:
        more = {
            name
            for name, function in functions.items()
            for op in function.body.walk()
            if name_of(op).startswith("gpu.") or callee_name(op) in found
        }
        if more == found:
            return found
        found = more


def _new_launch(
    kernel: Function, arguments: Sequence[SSAValue], groups: Sequence[Sequence[SSAValue]]
) -> dict[str, Any]:
    """What makes a `gpu.launch` of the kernel, whose operands come in these groups."""
    body = _copy_of(kernel, arguments, _OPS["gpu.terminator"])
    for _ in range(_IDS_AND_SIZES):
        body.blocks[0].insert_arg(INDEX, 0)
    shared = IntegerAttr(number_of(kernel.op, "workgroup_attributions"), i64)
    return {
        "operands": [value for group in groups for value in group],
        "regions": [body],
        "properties": {"operandSegmentSizes": segments(*map(len, groups))},
        "attributes": {"workgroup_attributions": shared},
    }


def _inline_launch(
    op: Operation, host: ModuleOp, devices: dict[str | None, Operation]
) -> set[Operation]:
    """Gives the device's functions that it has used. A compiled kernel is left alone."""
    reference = cast(SymbolRefAttr, op.get_attr_or_prop("kernel"))
    device = devices.get(reference.root_reference.data)
    name = reference.string_value().rpartition(".")[2]
    kernel = None if device is None else functions_in(device).get(name)
    if device is None or kernel is None or name_of(kernel.op) != "gpu.func":
        return set()
    groups = segments_of(op)
    parts = _new_launch(kernel, groups[11], groups[:11])
    launch = _OPS["gpu.launch"].create(result_types=op.result_types, **parts)
    location = op.location
    Rewriter.replace_op(op, launch)
    launch.location = location
    used = _inline_calls(launch.regions[0], device, only_with_gpu_ops=False)
    _import_symbols(launch, device, host)
    return {kernel.op, *used}


def _import_symbols(launch: Operation, device: Operation, host: ModuleOp) -> None:
    """Give the host the device's globals and declarations that the kernel names.

    Outlining copies them to the device under the same name, so the host's own is the same one.
    """
    at_device = {_symbol(op): op for op in device.regions[0].ops}
    at_host = {_symbol(op) for op in host.ops}
    for op in launch.walk():
        for attribute in op.properties.values():
            if isinstance(attribute, SymbolRefAttr):
                name = attribute.root_reference.data
                if name in at_device and name not in at_host:
                    host.body.block.add_op(at_device[name].clone())
                    at_host.add(name)


def _keep_the_rest(device: Operation, used: set[Operation]) -> None:
    functions = [each for each in functions_in(device).values() if not each.is_declaration]
    if all(each.op in used for each in functions):
        Rewriter.erase_op(device, safe_erase=False)
        return
    for function in functions:
        if function.op.get_attr_or_prop("gpu.kernel") or function.op.get_attr_or_prop("kernel"):
            if function.op in used:
                Rewriter.erase_op(function.op, safe_erase=False)
            elif name_of(function.op) == "gpu.func":
                _launch_on_any_sizes(function, device)
    plain = ModuleOp(Region(), sym_name=StringAttr(_symbol(device) or ""))
    device.regions[0].move_blocks(plain.body)
    replace_op(device, plain)


def _launch_on_any_sizes(kernel: Function, device: Operation) -> None:
    """Replace it by a function that launches it, and takes the numbers of blocks and threads."""
    entry = Block(arg_types=[*kernel.argument_types, *[i8] * 6])
    arguments, counts = entry.args[:-6], entry.args[-6:]
    for argument, written in zip(arguments, kernel.args, strict=False):
        argument.name_hint = written.name_hint
    known = [*_known_sizes(kernel, "grid"), *_known_sizes(kernel, "block")]
    groups: list[Sequence[SSAValue]] = [[]]
    with building_with(Builder(InsertPoint.at_end(entry))):
        for number, (count, size) in enumerate(zip(counts, known, strict=True)):
            count.name_hint = f"{'blocks' if number < 3 else 'threads'}_{'xyz'[number % 3]}"
            # From 1 to 4, and 1 for the plainest inputs.
            free = Scalar(count, i8).apply("arith.maxsi", 1).apply("arith.minsi", 4).to(INDEX)
            groups.append([free.value if size is None else constant(size, INDEX).value])
        groups += [()] * 4  # No clusters, and no dynamic shared memory.
        launch = _OPS["gpu.launch"].create(**_new_launch(kernel, arguments, groups))
        launch.location = kernel.op.location
        entry.add_op(launch)
        build("func.return")
    _inline_calls(launch.regions[0], device, only_with_gpu_ops=False)
    signature = FunctionType.from_lists(entry.arg_types, [])
    replace_op(kernel.op, func.FuncOp(kernel.name, signature, Region(entry)))


def _known_sizes(kernel: Function, level: str) -> Sequence[int | None]:
    known = kernel.op.get_attr_or_prop(f"known_{level}_size")
    return [None] * 3 if known is None else cast(Any, known).get_values()
