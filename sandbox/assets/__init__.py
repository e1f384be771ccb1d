"""Images, models, sound and video, read into plain data. No OpenGL."""
