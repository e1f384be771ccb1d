"""Drawing the HUD in a context that belongs to the watched program."""
