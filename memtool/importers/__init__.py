"""Import: find what other tools wrote, read it into notes, and merge those into a store."""
