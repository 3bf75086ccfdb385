"""How long work tells the user what it is doing."""

from collections.abc import Callable

Notify = Callable[[str], None]
Progress = Callable[[str, int, int], None]  # what is being done, how much of it, out of how much
