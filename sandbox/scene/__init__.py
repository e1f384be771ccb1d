"""What a scene's author touches."""
