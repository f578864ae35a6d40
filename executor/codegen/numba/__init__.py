"""Compiles loop nests and chains to machine code."""
