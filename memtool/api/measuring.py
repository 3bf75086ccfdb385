"""eval."""

from memtool.api.injecting import Injecting


class Measuring(Injecting):
    pass
