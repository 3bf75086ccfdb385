"""The commands. Each module is named after the feature that it calls."""
