"""Runs several ops as one, and some ops only once."""
