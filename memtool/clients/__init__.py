"""Installing memtool in an assistant's own settings, and taking it out again."""

from memtool.clients.wiring import setup, status

__all__ = ["setup", "status"]
