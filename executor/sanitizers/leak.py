"""Finds the allocations that a call neither frees nor returns."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from xdsl.ir import SSAValue

from ...semantics.definedness import allocates_on
from ..codegen.hooks import Sanitizer
from ..codegen.unit import Unit
from ..codegen.writer import Writer
from ..reports import Finding, Place
from ..runtime.aliases import buffer_of
from ..runtime.memrefs import Buffer, MemRef


class Leaks(Sanitizer):
    """Counts what each op has allocated, and takes off what is freed. It keeps no buffer alive."""

    def __init__(self, unit: Unit) -> None:
        self._reporter = unit.reporter
        self._name = unit.bind("leaks", self)
        self._sites: WeakKeyDictionary[Buffer, int] = WeakKeyDictionary()
        self._made, self._live, self._bytes = Counter[int](), Counter[int](), Counter[int]()

    def allocated(self, value: SSAValue, is_initialized: bool, w: Writer) -> None:
        if allocates_on(w.place.op, "heap"):
            site = self._reporter.add_finding(Place(w.place.op, ()), 3, _describe)
            w.line(f"{self._name}.add({w.name(value)}.buffer, {site})")

    def free(self, buffer: str, w: Writer) -> None:
        w.line(f"{self._name}.remove({buffer})")

    def add(self, buffer: Buffer, site: int) -> None:
        """The running program has allocated `buffer`."""
        self._sites[buffer] = site
        self._made[site] += 1
        self._live[site] += 1
        self._bytes[site] += buffer.bytes.size

    def remove(self, buffer: Buffer | None) -> None:
        """It does not leak."""
        if buffer is not None and (site := self._sites.pop(buffer, None)) is not None:
            self._live[site] -= 1
            self._bytes[site] -= buffer.bytes.size

    def start(self, arguments: Sequence[Any]) -> None:
        for record in (self._sites, self._made, self._live, self._bytes):
            record.clear()

    def finish(self, results: Sequence[Any]) -> None:
        for result in results:
            if isinstance(result, MemRef):
                self.remove(result.buffer)
            elif result.__class__ is np.ndarray:
                self.remove(buffer_of(result))
        for site, count in (+self._live).items():
            self._reporter.fail(site, count, self._made[site], self._bytes[site])


def _describe(count: int, made: int, size: int) -> Finding:
    which = "its one allocation" if made == 1 else f"{count} of its {made} allocations"
    values = {"count": count, "allocations": made, "bytes": size}
    return Finding("leak", "memory is never freed", f"{size} bytes, in {which}", values)
