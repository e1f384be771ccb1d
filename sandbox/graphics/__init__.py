"""Drawing and GPU timing, with moderngl."""
