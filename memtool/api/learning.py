"""capture, review and import."""

from memtool.api.writing import Writing


class Learning(Writing):
    pass
