"""Installing memtool in an assistant's own settings, and taking it out again."""
