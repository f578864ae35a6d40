"""Walks a function, and states each of its checks as a formula over the arguments."""
