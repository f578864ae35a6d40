"""Tries input after input, until one shows a difference."""
