"""Finding and importing a scene, and blaming its author's line for an error."""
