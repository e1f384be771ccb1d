"""GLSL as text: includes, the preprocessor, and the dialects of other tools."""
