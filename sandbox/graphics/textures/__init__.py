"""Textures, still and moving."""
