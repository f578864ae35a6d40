"""Makes up the inputs of a function."""
