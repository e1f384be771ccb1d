"""Captures, statistics, verdicts and reports. No OpenGL."""
