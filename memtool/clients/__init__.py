"""The assistants that memtool works with, and installing it in their settings."""
