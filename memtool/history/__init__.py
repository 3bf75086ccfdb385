"""A memory's past: following it through git, and bringing it back."""
