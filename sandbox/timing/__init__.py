"""Time, pacing and the quality governor. Standard library only."""
