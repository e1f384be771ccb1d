"""Finding out by trial what a scene can give up unseen."""
