"""Planners: slots, offsets and arenas.

They read the same live ranges as the validator, but share no rule with it. They place buffers
greedily, in several orders.
"""
