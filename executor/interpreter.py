"""Runs an op that has no rule of ours on xDSL's interpreter. It is imported only for such an op.

The interpreter runs that one op. The op's regions, and any `func.func` that it calls, run as
generated code again, with their checks.

On the interpreter, a scalar is an `IntegerAttr` or `FloatAttr` from xDSL 0.75 on, and a bare number
before. Either may be returned. A tensor, vector or memref is a `ShapedArray`, and writes to a
memref reach its buffer. A value of a user's own type is whatever their ops give.
`run_ssacfg_region` and `call_op` are the ways back into generated code.
"""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any, cast

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, ModuleOp, SymbolRefAttr
from xdsl.interpreter import InterpreterFunctions, PythonValues, ReturnedValues
from xdsl.interpreters import register_implementations
from xdsl.interpreters.builtin import xtype_for_el_type
from xdsl.interpreters.shaped_array import ShapedArray
from xdsl.interpreters.utils.ptr import RawPtr, TypedPtr
from xdsl.ir import Attribute, Operation, Region
from xdsl.utils.hints import isa

from ..diagnostics import Diagnostic
from ..dialects.compat.interpreter import OpenInterpreter, interpreter_scalar
from ..dialects.types import INDEX_WIDTH, element_type_of, is_memref, width_of
from .boundary import is_opaque
from .dtypes import dtype_of
from .errors import ExecutionError
from .exchange import Body, Disguised, Exchange, Types
from .runtime.elementwise import Array, narrow
from .runtime.scalars import wrap


class XdslExchange(Exchange):
    """Converts on to the interpreter's own scalars and `ShapedArray`s."""

    def __init__(self) -> None:
        super().__init__()
        self._copies: list[tuple[Array, Array, Array]] = []
        """Each memref that had to be copied, with its copy, as it was given and as it is now."""

    def give(self, value: Any, type: Attribute) -> Any:
        given = super().give(value, type)
        if isinstance(value, Disguised) or is_opaque(type):
            return given
        if not isinstance(given, np.ndarray):
            if np.iscomplexobj(given):
                return complex(given)
            return interpreter_scalar(int(given) if width_of(type) else float(given), type)
        array = cast(Array, given)
        # The interpreter knows no strides, and may store a true i1 as any byte but 0.
        if is_memref(type) and (not array.flags.c_contiguous or array.dtype == np.bool_):
            self._copies.append((array, array.copy(), array := array.copy()))
        memory = cast(bytearray, array.reshape(-1).view(np.uint8).data)
        xtype = xtype_for_el_type(element_type_of(type), INDEX_WIDTH)
        return ShapedArray(TypedPtr(RawPtr(memory), xtype=xtype), list(array.shape))

    def take(self, given: Any, type: Attribute) -> Any:
        if is_opaque(type):
            return given
        if isinstance(given, ShapedArray):
            array = _as_array(cast("ShapedArray[Any]", given), type)
            return super().take(self._original(cast(Any, given), array), type)
        number = given.value.data if isa(given, IntegerAttr | FloatAttr) else given
        if (width := width_of(type)) and isinstance(number, int):
            number = wrap(int(number), width)
        return super().take(number, type)

    def _original(self, shaped: ShapedArray[Any], array: Array) -> Array:
        """A memref that comes back is itself again, and not the copy that stood for it."""
        memory = np.frombuffer(shaped.data_ptr.raw.memoryview, np.uint8)
        for memref, _, now in self._copies:
            if array.shape == now.shape and np.may_share_memory(memory, now):
                return memref
        return array

    def refresh(self) -> None:
        """Show the interpreter what generated code has stored in the copied memrefs."""
        for memref, before, now in self._copies:
            before[...] = now[...] = memref

    def write_back(self) -> None:
        """Store in each copied memref what the interpreter has changed."""
        for memref, before, now in self._copies:
            words = f"V{now.itemsize}"
            if (changed := now.view(words) != before.view(words)).any():
                memref[changed] = (
                    now.view(np.uint8)[changed] if now.dtype == np.bool_ else now[changed]
                )
                before[...] = now


def _as_array(shaped: ShapedArray[Any], type: Attribute) -> Array:
    """The same memory, where NumPy holds the elements as the interpreter does."""
    dtype, element = dtype_of(type), element_type_of(type)
    width = width_of(element)
    if shaped.element_type == xtype_for_el_type(element, INDEX_WIDTH) and width in (
        None,
        8 * dtype.itemsize,
    ):
        return np.frombuffer(shaped.data_ptr.raw.memoryview, dtype, prod(shaped.shape)).reshape(
            shaped.shape
        )
    values = np.array(shaped.data).reshape(shaped.shape)
    if width and dtype.kind != "u":
        values = narrow(values.astype(np.int64), width)
    return np.asarray(values, dtype)


class Fallback(OpenInterpreter):
    """The interpreter of one program. Of two implementations of an op, the later one counts."""

    def __init__(
        self,
        module: ModuleOp,
        functions: Iterable[InterpreterFunctions],
        body_of: Callable[[Operation], Body | None],
    ) -> None:
        super().__init__(module, index_bitwidth=INDEX_WIDTH)
        register_implementations(self, Context())
        for each in functions:
            self.register_implementations(each, override=True)
        self._body_of = body_of
        self._running: list[tuple[XdslExchange, dict[Region, Body]]] = []
        self._passing: Exception | None = None
        """What generated code raised when the interpreter called it. It passes unchanged."""

    def adapted(
        self,
        op: Operation,
        run: Callable[[PythonValues], PythonValues],
        inputs: Types,
        outputs: Types,
    ) -> Callable[..., Any]:
        """`run`, on behalf of `op`, as generated code calls it."""

        def call(*values: Any, bodies: Sequence[Body] = ()) -> Any:
            exchange = XdslExchange()
            self._running.append((exchange, dict(zip(op.regions, bodies, strict=False))))
            try:
                results = run(tuple(map(exchange.give, values, inputs)))
                exchange.write_back()
                return exchange.take_results(
                    results[0] if len(outputs) == 1 else results, outputs, "it"
                )
            except Exception as error:
                # xDSL has noted the whole module on it.
                vars(error).pop("__notes__", None)
                if error is self._passing or isinstance(error, MemoryError | OSError):
                    raise
                cause = f"{type(error).__name__}: {error}".removesuffix(": ")
                message = f"{op.name}: xDSL's interpreter stopped with {cause}"
                raise ExecutionError(Diagnostic.at(op, "interpreter", message)) from error
            finally:
                self._running.pop()

        return call

    def take(self, value: Any, type: Attribute) -> Any:
        """A value that the interpreter may have made, as generated code holds it."""
        return XdslExchange().take(value, type)

    def _call_back(self, body: Body, arguments: PythonValues) -> PythonValues:
        exchange, _ = self._running[-1]
        exchange.write_back()
        try:
            return exchange.call_back(body, arguments)
        except Exception as error:
            self._passing = error
            raise
        finally:
            exchange.refresh()

    def run_ssacfg_region(
        self, region: Region, args: PythonValues, name: str = "unknown"
    ) -> PythonValues:
        if (body := self._running[-1][1].get(region)) is None:
            return super().run_ssacfg_region(region, args, name)
        results = self._call_back(body, args)
        terminator = region.blocks[0].last_op if len(region.blocks) == 1 else None
        if terminator and self.implements(terminator) and len(results) == len(terminator.operands):
            returned = self.run_with_flow(terminator, results).terminator_value
            return returned.values if isinstance(returned, ReturnedValues) else results
        return results

    def call_op(
        self, op: Operation | str | SymbolRefAttr, inputs: PythonValues = ()
    ) -> PythonValues:
        callee = op if isinstance(op, Operation) else self.get_op_for_symbol(op)
        body = self._body_of(callee)
        return super().call_op(callee, inputs) if body is None else self._call_back(body, inputs)
