"""What a scene is made of, as numpy arrays. No OpenGL."""
