"""A suite of scenes, each in a process of its own."""
