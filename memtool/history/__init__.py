"""A memory's past: following it through git, committing hand edits, and bringing it back."""
