"""From the lines of a shader to its tree."""
