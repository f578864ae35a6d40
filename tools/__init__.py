"""The command line, the xDSL plugin, and the callback that watches a pipeline."""
