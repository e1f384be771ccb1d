"""Two scenes in turns, each in a process of its own."""
