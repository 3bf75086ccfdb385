"""Running git, and reading what it says."""
