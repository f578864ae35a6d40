"""Runs a function of one stage, on the executor or a user's runner, and gathers what it shows."""
