"""import."""

from memtool.api.writing import Writing


class Importing(Writing):
    pass
