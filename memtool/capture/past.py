"""Finding the earlier conversations that were held in this repository."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from memtool.capture.formats import opencode
from memtool.capture.formats.records import Records
from memtool.capture.transcript import MAX_LINE
from memtool.clients import folders
from memtool.context import Context
from memtool.git.repo import Repo
from memtool.store import checkouts

_SPECSTORY = ".specstory/history/*.md"
_FIRST_LINES = 50  # one of which names the working folder


def conversations(ctx: Context) -> list[Path]:
    """The transcripts of this repository and its worktrees, or of this folder, newest first."""
    checkout = ctx.checkout()
    roots = {checkout.root, *(_worktrees(checkout.root) if checkout.is_repository else ())}

    def is_here(folder: Path) -> bool:
        return (checkouts.root_of(folder) if checkout.is_repository else folder) in roots

    def is_ours(file: Path) -> bool:
        if not (folder := _held_in(file)):
            return file.parent == folders.claude_project(checkout.root)
        return is_here(folder)

    exported = (file for file in checkout.root.glob(_SPECSTORY) if not file.is_symlink())
    found = [*filter(is_ours, folders.transcripts()), *opencode.copies(is_here), *exported]
    return sorted((file.resolve() for file in found), key=os.path.getmtime, reverse=True)


def _worktrees(root: Path) -> Iterator[Path]:
    for line in Repo(root).text("worktree", "list", "--porcelain", check=False).splitlines():
        if line.startswith("worktree "):
            yield Path(line.removeprefix("worktree ")).resolve()


def _held_in(file: Path) -> Path | None:
    """The name of a client's folder proves nothing, as two projects may share it."""
    log = Records(str(file))
    with suppress(OSError, ValueError), file.open("rb") as stream:
        for data in islice(iter(lambda: stream.readline(MAX_LINE), b""), _FIRST_LINES):
            if log.feed(data, 0, 0) and log.places:
                return Path(os.path.realpath(log.places[0].cwd))
    return None
