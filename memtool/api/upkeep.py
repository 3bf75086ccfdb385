"""prune, stats, export, backup and doctor."""

from memtool.api.writing import Writing


class Upkeep(Writing):
    pass
