"""Plans in files other than IR."""
