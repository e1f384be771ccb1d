"""Mistakes that would otherwise do nothing at all, named with what was probably meant."""
