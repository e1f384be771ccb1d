"""Clocks, scene time, the refresh rate and the pacer. Standard library only."""
