"""The window's frames, apart from the scene's: the overlay, slow frames and the pause."""
