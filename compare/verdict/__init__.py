"""Whether one run refines another."""
