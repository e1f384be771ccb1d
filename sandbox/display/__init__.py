"""The GLFW window and its headless twin."""
