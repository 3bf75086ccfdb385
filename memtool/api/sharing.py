"""sync, team stores, trust and forget."""

from memtool.api.writing import Writing


class Sharing(Writing):
    pass
