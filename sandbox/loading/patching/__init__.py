"""Taking in a save without setting the scene up again, where `setup` would not notice it."""
