"""The calls, by subject. Each is written once: see `_faces`."""
