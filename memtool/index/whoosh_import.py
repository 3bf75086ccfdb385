"""Importing Whoosh 2.7.4, its last release, to which memtool is pinned."""

import sys
import threading
import types
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lean() -> Iterator[None]:
    """Within this block, Whoosh is imported without its warnings and without `urllib.request`.

    Whoosh takes one function from that module and never calls it. Loading it, with TLS and email,
    would be a seventh of a cold prompt's time.
    """
    warnings.filterwarnings("ignore", category=SyntaxWarning, module=r".*whoosh.*")
    # Another thread might import the placeholder by accident.
    if "urllib.request" in sys.modules or threading.active_count() > 1:
        yield
        return
    placeholder = types.ModuleType("urllib.request")
    vars(placeholder)["urlretrieve"] = None
    sys.modules["urllib.request"] = placeholder
    try:
        yield
    finally:
        del sys.modules["urllib.request"]
