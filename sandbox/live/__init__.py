"""A live run: the controls, the governor and reloading around the frame loop."""
