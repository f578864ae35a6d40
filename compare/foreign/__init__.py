"""Makes a program comparable whatever its dialects: unknown ops, types and functions included."""
