"""One file a command, with its arguments and its printing, and the ways in from Python."""
