"""How `profile` finds what a frame costs."""
