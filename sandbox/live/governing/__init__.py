"""The governor in a live run: a scene's knobs, what each loses, and the quality keys."""
