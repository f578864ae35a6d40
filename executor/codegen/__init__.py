"""Writes the Python source of a module, and compiles its loop nests."""
