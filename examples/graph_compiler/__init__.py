"""A small graph compiler that gets its verifiers by attaching xdsl-verify's interfaces."""
