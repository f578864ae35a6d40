"""What a comparison found, for people and for scripts."""
