"""Finding memories in HEAD: the catalog, keywords, vectors and ranking."""
