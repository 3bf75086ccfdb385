"""Putting a slip right: `undo` and `move`."""
