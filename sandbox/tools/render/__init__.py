"""Pictures for files: samples, motion blur, transparency and floats, and the writers."""
