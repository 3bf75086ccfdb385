"""edit, commit, update, archive, restore and history."""

from memtool.api.writing import Writing


class Recovering(Writing):
    pass
