"""Images, models and GLSL files, read into plain data. No OpenGL."""
