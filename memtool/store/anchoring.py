"""Globs start at a repository's root, but people type them from the folder that they are in."""

import posixpath
import re
from pathlib import Path

from memtool.progress import Notify


def from_root(glob: str, cwd: Path, root: Path, notify: Notify) -> str:
    """Return the glob as typed, unless it can only mean something in the working folder.

    In that case, return it with the path from the repository's `root` to that folder in front.
    """
    folder = cwd.resolve()
    if root not in folder.parents:
        return glob
    negation = "!" if glob.startswith("!") else ""
    pattern = glob.removeprefix("!").replace("\\", "/")
    anchored = posixpath.normpath(f"{folder.relative_to(root).as_posix()}/{pattern}")

    if pattern.split("/")[0] in (".", ".."):
        if anchored.startswith(".."):  # it leads out of the repository
            return glob
        if "/" not in anchored:  # without a slash, it would match in any folder
            anchored = f"/{anchored}"
        return negation + anchored

    fixed_start = re.sub(r"[^/]*[*?{].*", "", pattern)  # the folders before the first wildcard
    matches_anywhere = "/" not in pattern.rstrip("/") or not fixed_start.strip("/")
    if matches_anywhere or pattern.startswith("/"):
        return glob
    if not (folder / fixed_start).exists():
        return glob
    if not (root / fixed_start).exists():
        return negation + anchored
    notify(f"{glob} is taken from the repository's root; for this folder's, write ./{pattern}")
    return glob
