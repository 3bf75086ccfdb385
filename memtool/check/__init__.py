"""`check`: which memories a diff breaks, and which bear on it."""
