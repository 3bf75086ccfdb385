"""Erasing a memory from the files, the history and every cache."""
