"""Further dialects, a folder for each, written as a user would write them: through public names."""
