"""GitPython's command runner, without the rest of its package.

The package also loads its own objects, refs, remotes and index, and runs git twice. memtool uses
none of that, and it would take a tenth of the time of each command that writes.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec


@contextmanager
def _bare_package() -> Iterator[None]:
    """Afterwards, a program that imports `git` itself gets all of it as usual."""
    spec = None if "git" in sys.modules or threading.active_count() > 1 else find_spec("git")
    if spec is None:
        yield
        return
    sys.modules["git"] = module_from_spec(spec)
    try:
        yield
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "git"]:
            del sys.modules[name]


with _bare_package():
    from git.cmd import Git as Git
