"""Scenes that show a shader or a model file."""
