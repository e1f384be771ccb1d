"""The passes between the scene's own and the screen."""
