"""Settings, and which repository is which project."""
