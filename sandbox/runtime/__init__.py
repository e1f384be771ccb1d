"""Running a scene: the session, the frame loop, the timeline and its sources."""
