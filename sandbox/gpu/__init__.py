"""OpenGL below the drawing: the adapter over moderngl, and plain calls."""
