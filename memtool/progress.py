"""The types of the functions through which work reports its remarks and its progress."""

from collections.abc import Callable

Notify = Callable[[str], None]
Progress = Callable[[str, int, int], None]  # what is being done, how much of it, out of how much
