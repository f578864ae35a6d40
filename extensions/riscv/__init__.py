"""xDSL's `riscv` runs on xDSL's interpreter. An instruction that it lacks cannot be run."""

from ...semantics import NeverOpaque
from ...verifiers import attach

attach("riscv.", NeverOpaque())
