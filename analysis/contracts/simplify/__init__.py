"""Turns those formulas into a short list of plain conditions."""
