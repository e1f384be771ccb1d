"""Drawing with moderngl: passes, views, targets and programs. It has never heard of a Scene."""
