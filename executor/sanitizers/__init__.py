"""The checks that need a run's own record of memory, a file for each. They hook the writer."""
