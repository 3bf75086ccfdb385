"""Globs start at a repository's root, but people type them from the folder that they are in."""

import posixpath
import re
from pathlib import Path

from memtool.progress import Notify


def from_root(glob: str, cwd: Path, root: Path, notify: Notify) -> str:
    """The glob as typed, unless it can only mean something in the working folder."""
    folder = cwd.resolve()
    if root not in folder.parents:
        return glob
    sign, text = "!" * glob.startswith("!"), glob.removeprefix("!").replace("\\", "/")
    local = posixpath.normpath(f"{folder.relative_to(root).as_posix()}/{text}")
    if text.split("/")[0] in (".", ".."):
        return glob if local.startswith("..") else sign + "/" * ("/" not in local) + local
    start = re.sub(r"[^/]*[*?{].*", "", text)  # the folders before the first wildcard
    if "/" not in text.rstrip("/") or not start.strip("/") or text.startswith("/"):
        return glob  # it matches in any folder, or names the root
    if not (folder / start).exists():
        return glob
    if not (root / start).exists():
        return sign + local
    notify(f"{glob} is taken from the repository's root; for this folder's, write ./{text}")
    return glob
