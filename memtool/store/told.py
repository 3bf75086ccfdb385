"""Up to which commit the user has been told of a store's changes, for each folder of memories.

These are refs, so that they stay right when `forget` rewrites the history. No sync sends them.
"""

from collections.abc import Iterable, Mapping

from memtool.git import references
from memtool.git.repo import Repo
from memtool.text import short_hash

_PREFIX = "refs/memtool/told/"
_FIRST = f"{_PREFIX}first"  # for a folder that no conversation has been told of yet


def begin(repo: Repo) -> None:
    """Count what the store has now as known, unless this has been done before."""
    if not repo.find_commit(_FIRST):
        references.update(repo, {_FIRST: "HEAD"})


def commits(repo: Repo, folders: Iterable[str]) -> Mapping[str, str]:
    """Return the commit for each folder. Before `begin` there are none."""
    listing = repo.text("for-each-ref", "--format=%(refname) %(objectname)", _PREFIX)
    by_ref = dict(row.split() for row in listing.splitlines())
    if _FIRST not in by_ref:
        return {}
    return {folder: by_ref.get(_ref(folder), by_ref[_FIRST]) for folder in folders}


def advance(repo: Repo, folders: Iterable[str], commit: str) -> None:
    """Record that the user knows of these folders' changes up to this commit."""
    references.update(repo, {_ref(folder): commit for folder in folders})


def _ref(folder: str) -> str:
    return _PREFIX + short_hash(folder)
