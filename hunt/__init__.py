"""Finds the bugs of a pass with programs that it makes up."""
