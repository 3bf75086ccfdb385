"""The files and their history: format, validation, git and lifecycle."""
