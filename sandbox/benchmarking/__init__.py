"""How `bench`, `compare` and `profile` measure. The first two give each scene a process."""
