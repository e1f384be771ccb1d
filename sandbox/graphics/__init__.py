"""Drawing with moderngl: passes, views, targets and programs. It does not depend on `Scene`."""
