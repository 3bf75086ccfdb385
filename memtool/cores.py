"""The former name of `workers`."""

from memtool.workers import parallel_map as spread

__all__ = ["spread"]
