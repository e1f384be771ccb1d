"""Meshes: their vertices, their geometry and the built-in shapes."""
