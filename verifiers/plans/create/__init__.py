"""Planners: slots, offsets and arenas."""
