"""Drawing nodes: their order, buffers, built-in shaders and poses."""
