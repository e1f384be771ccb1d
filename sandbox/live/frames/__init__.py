"""The window's frames, apart from the scene's: the presenter, slow frames and the pause."""
