"""One queue of stamped events, and the state that a scene reads from it."""
