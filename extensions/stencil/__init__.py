"""xDSL's `stencil`. Fields and temporaries become memrefs, so each access is checked as a load."""

from . import ops as ops
