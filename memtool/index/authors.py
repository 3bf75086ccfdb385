"""Who added each memory of a team store, in a cache that follows HEAD."""

import os
from typing import NamedTuple

from memtool import files, state
from memtool.format import layout
from memtool.git import revisions
from memtool.git.repo import Repo, nul_split
from memtool.text import shorten

_LONGEST_NAME = 40
_NOBODY = "memtool"  # the author of commits by someone who has given git no name
_CACHE_VERSION = 1


class _Commit(NamedTuple):
    author: str
    deleted: list[str]  # the paths of memories
    added: list[str]


def by_path(repo: Repo, *, blocking: bool = True) -> dict[str, str]:
    """Return each memory's author, by its path.

    Git is asked only about new commits. The whole history is read only if `blocking`.
    """
    head = str(repo.head())
    file = state.AUTHORS.of(repo)
    authors: dict[str, str]
    cached_head, authors = files.read_json(file, _CACHE_VERSION) or (None, {})
    if cached_head == head:
        return authors
    if cached_head and revisions.is_ancestor(repo, cached_head, head):
        span = f"{cached_head}..{head}"
    elif blocking:
        span = head
        authors = {}
    else:
        return {}
    for commit in _commits(repo, span):
        _apply(commit, authors)
    files.write_json(file, _CACHE_VERSION, [head, authors])
    return authors


def catch_up(repo: Repo) -> None:
    """Read the new commits now, so that no prompt has to."""
    if repo.is_team:
        by_path(repo)


def _apply(commit: _Commit, authors: dict[str, str]) -> None:
    """Update the authors for one commit. A file that is moved or renamed keeps its author."""
    author_by_name = {}
    for path in commit.deleted:
        author_by_name[os.path.basename(path)] = authors.pop(path, commit.author)
    default = commit.author
    if len(commit.deleted) == 1 and len(commit.added) == 1:  # taken for a rename
        default = author_by_name[os.path.basename(commit.deleted[0])]
    for path in commit.added:
        authors[path] = author_by_name.get(os.path.basename(path), default)


def _commits(repo: Repo, span: str) -> list[_Commit]:
    """Return the commits that deleted or added files, oldest first."""
    order = ("--reverse", "--topo-order", "--no-merges", "--no-show-signature", "--format=>%aN")
    listing = ("-z", "--root", "--name-status", "--no-renames", "--diff-filter=AD")
    # A commit is a row ">AUTHOR", and then two rows for each file: A or D, and the path.
    rows = iter(nul_split(repo.query("log", *order, *listing, span, "--", check=False)))
    commits: list[_Commit] = []
    for row in rows:
        if row.startswith(">"):
            commits.append(_Commit(_display_name(row[1:]), [], []))
            continue
        path = next(rows, "")
        if not layout.is_memory(path):
            continue
        if row.strip() == "D":
            commits[-1].deleted.append(path)
        else:
            commits[-1].added.append(path)
    return commits


def _display_name(author: str) -> str:
    # Some people give git their email address as their name.
    name = " ".join(word.partition("@")[0] for word in author.split())
    if name == _NOBODY:
        return ""
    return shorten(name, _LONGEST_NAME)
