"""Conditions as text: those that we print, and those that users assume."""
