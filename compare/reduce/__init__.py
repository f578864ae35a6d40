"""Makes a finding small: its input, and its program."""
