"""MLIR's `gpu` dialect, run on the CPU: blocks and threads are parallel loops."""

from . import host as host
from . import kernels as kernels
from . import launch as launch
