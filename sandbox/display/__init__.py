"""The GLFW window, its headless twin, and input."""
