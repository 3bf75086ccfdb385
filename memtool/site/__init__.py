"""The private site: one store's HEAD as pages to browse and search."""

from memtool.site.folder import erase

__all__ = ["erase"]
