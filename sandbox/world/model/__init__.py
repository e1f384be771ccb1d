"""What a model file adds to a mesh: materials, a rig and its clips."""
