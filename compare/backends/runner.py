"""The backend that hands a stage to the user's own runner, such as an emulator."""

from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from ...diagnostics import Diagnostic
from ...dialects.types import is_memref, is_tensor
from ...executor import CheckFailure, Emulated, OutOfRange
from ...executor.dtypes import dtype_of, storage_name
from ...semantics.functions import functions_in
from ...semantics.table import rule_of
from ..verdict.outcomes import Input, Outcome, Output
from .interface import Backend, Callee, CannotRun, RunFailed, Runner, Stopped, as_outputs, named
from .printed import printed_numbers
from .signatures import Signature, laid_out

_RUNNER_WORK = 20_000


class RunnerBackend(Backend):
    """Takes every function. Only a run can tell whether the runner declines it."""

    def __init__(self, runner: Runner, module: ModuleOp, *, is_unordered: bool) -> None:
        self.runner, self.module, self.is_unordered = runner, module, is_unordered
        self._functions = functions_in(module)

    def function(
        self, name: str, original: Signature | None = None, refusal: CannotRun | None = None
    ) -> Callee:
        function = self._functions.get(name)
        signature = original
        # A function of another dialect has its own conventions, which the runner hides.
        if function is not None and isinstance(function.op, func.FuncOp):
            signature = Signature(function.argument_types, function.result_types)
        if signature is None:
            raise refusal or CannotRun(f"there is no function @{name}")
        return RunByUser(self, name, signature, refusal)


class EmulatorBackend(Backend):
    """Takes the functions whose op has an `Emulated` rule, if the original takes plain values."""

    def __init__(self, module: ModuleOp, *, is_unordered: bool) -> None:
        self._module, self._is_unordered = module, is_unordered
        self._functions = functions_in(module)

    def function(
        self, name: str, original: Signature | None = None, refusal: CannotRun | None = None
    ) -> Callee:
        function = self._functions.get(name)
        emulated = function and rule_of(function.op, Emulated)
        if function is None or emulated is None or original is None:
            raise CannotRun(f"nothing emulates @{name}")
        if not all(map(storage_name, (*original.arguments, *original.results))):
            raise CannotRun(f"@{name} takes values that we cannot make up")

        def run(module: ModuleOp, name: str, arguments: Sequence[Any]) -> Any:
            return emulated.run(function.op, arguments, original.arguments)

        runner = RunnerBackend(run, self._module, is_unordered=self._is_unordered)
        return runner.function(name, original)


class RunByUser(Callee):
    """A function that the user's runner runs. `refusal` says why the executor cannot."""

    def __init__(
        self, backend: RunnerBackend, name: str, signature: Signature, refusal: CannotRun | None
    ) -> None:
        self.name, self.signature = name, signature
        self._backend, self._refusal = backend, refusal

    def run(self, input: Input, max_steps: int | None, *, is_long: bool = False) -> Outcome:
        backend, types = self._backend, self.signature.arguments
        arguments = [
            laid_out(array, type, with_gaps=input.variant.has_gaps)
            if is_memref(type) or is_tensor(type)
            else array[()]
            for array, type in zip(input.arguments, types, strict=True)
        ]
        self.work += _RUNNER_WORK
        try:
            with redirect_stdout(StringIO()) as printed:
                returned = backend.runner(backend.module, self.name, arguments)
        except NotImplementedError as error:
            if str(error) or self._refusal is None:
                raise CannotRun(str(error) or "the runner declines it") from None
            raise CannotRun(str(self._refusal)) from self._refusal.__cause__
        except CheckFailure as failure:
            raise Stopped(failure.diagnostic, is_fault=True) from None
        except OutOfRange as reason:
            raise Stopped(Diagnostic("unspecified", str(reason)), is_fault=False) from None
        except RunFailed as failure:
            diagnostic = Diagnostic("run-failed", str(failure), function=self.name)
            raise Stopped(diagnostic, is_fault=True) from None
        results = self._checked(as_outputs(returned))
        buffers = {n: Output(arguments[n]) for n, type in enumerate(types) if is_memref(type)}
        numbers = printed_numbers(printed.getvalue(), (), backend.is_unordered)
        return Outcome(named(results, buffers) | numbers)

    def _checked(self, results: list[Output]) -> list[Output]:
        """A runner's own mistake must pass neither for a miscompile nor for a result."""
        types = self.signature.results
        if len(results) != len(types):
            raise CannotRun(
                f"the runner returned {len(results)} values, and the function has {len(types)}: "
                "it must return None, one value or a tuple"
            )
        for number, (result, type) in enumerate(zip(results, types, strict=True)):
            if not storage_name(type):
                continue
            array, dtype = result.array, dtype_of(type)
            kinds = "biu" if dtype.kind in "biu" else "biufVc" if dtype.kind == "c" else "biufV"
            if array.dtype.kind not in kinds:
                raise CannotRun(f"the runner returned {array.dtype} for result {number} ({type})")
            if not array.ndim:  # An emulator may well give a plain Python number.
                results[number] = Output(array.astype(dtype))
        return results
