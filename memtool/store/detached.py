"""Start a memtool command that outlives its caller. The command bounds its own time."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from memtool.store import git


def start(home: Path, *args: str, cwd: Path | str | None = None) -> None:
    subprocess.Popen(
        [sys.executable, "-P", "-m", "memtool", *args],
        env=git.environment() | {"MEMTOOL_HOME": str(home)},
        cwd=cwd or home,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
