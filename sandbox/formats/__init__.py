"""Images and models, read into plain data. No OpenGL."""
