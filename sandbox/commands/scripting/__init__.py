"""`run` and `Session`, for scripts."""
