"""The private site: one store's HEAD as pages to browse and search."""
