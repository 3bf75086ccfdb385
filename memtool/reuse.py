"""The former name of `caches`."""

from memtool.caches import Cache as Recent
from memtool.caches import connection, keep_files_open

__all__ = ["Recent", "connection", "keep_files_open"]
