"""OpenGL below the drawing: plain calls, GPU timers and the profiler."""
