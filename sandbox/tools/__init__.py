"""How the commands do their work. The arguments and the printing are in `commands`."""
