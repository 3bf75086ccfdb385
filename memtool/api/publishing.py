"""The site."""

from memtool.api.base import Base


class Publishing(Base):
    pass
