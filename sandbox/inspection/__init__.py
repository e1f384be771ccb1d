"""Looking inside the fragment shaders of a running scene: their costs, values and NaNs."""
