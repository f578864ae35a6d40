"""One module for each subcommand of `xdsl-verify`."""
