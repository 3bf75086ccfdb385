"""The caches that follow HEAD: the catalog, keywords, vectors and the log of changes."""
