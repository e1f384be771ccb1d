"""What each frame took, and why. It knows nothing of `Scene`."""
