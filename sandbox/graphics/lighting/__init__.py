"""A scene's own lights, their shadows, and its sky."""
