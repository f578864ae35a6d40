"""The stages of a pipeline: where each program comes from, and which pass is at fault."""
