"""The frame loop and the commands that consume it."""
