"""Attaching an interface to an op class from outside."""

from ..analysis.attach import attach

__all__ = ["attach"]
