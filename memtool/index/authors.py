"""Who added each memory of a team store, in a cache that follows HEAD."""

import os
from collections.abc import Iterator
from itertools import islice

from memtool import files, state
from memtool.format import layout
from memtool.git.repo import Repo, nul_split
from memtool.text import shorten

_LONGEST_NAME = 40
_NOBODY = "memtool"  # the author of commits by someone who has given git no name


def by_path(repo: Repo, *, patient: bool = True) -> dict[str, str]:
    """Git is asked only about new commits. The whole history is read only if `patient`."""
    head, file = str(repo.head()), state.AUTHORS.of(repo)
    authors: dict[str, str]
    known, authors = files.recall(file, 1) or (None, {})
    if known == head:
        return authors
    if known and repo.text("merge-base", known, head, check=False) != known:
        known, authors = None, {}
    if known or patient:
        for name, deleted, added in _commits(repo, f"{known}..{head}" if known else head):
            gone = {os.path.basename(path): authors.pop(path, name) for path in deleted}
            renamer = next(iter(gone.values())) if len(deleted) == len(added) == 1 else name
            authors |= {path: gone.get(os.path.basename(path), renamer) for path in added}
        files.remember(file, 1, [head, authors])
    return authors


def catch_up(repo: Repo) -> None:
    """Read the new commits now, so that no prompt has to."""
    if repo.is_team:
        by_path(repo)


def _commits(repo: Repo, span: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each commit's author, and the memories that it deleted and added, oldest first."""
    order = ("--reverse", "--topo-order", "--no-merges", "--no-show-signature", "--format=>%aN")
    listing = ("-z", "--root", "--name-status", "--no-renames", "--diff-filter=AD")
    rows = iter(nul_split(repo.query("log", *order, *listing, span, "--", check=False)))
    commits: list[tuple[str, dict[str, list[str]]]] = []
    for row in rows:
        if row.startswith(">"):
            commits.append((_name(row[1:]), {"D": [], "A": []}))
        else:
            commits[-1][1][row.strip()] += filter(layout.is_memory, islice(rows, 1))
    return ((name, paths["D"], paths["A"]) for name, paths in commits)


def _name(author: str) -> str:
    """Some people give git their email address as their name."""
    name = " ".join(word.partition("@")[0] for word in author.split())
    return "" if name == _NOBODY else shorten(name, _LONGEST_NAME)
