"""Sound, video, animations and volumes: reading them, and playing the sound. None uses GL."""
