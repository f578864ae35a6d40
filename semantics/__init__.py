"""What ops mean: the table of rules, and the interfaces that every later layer reads."""
