"""Who changed each memory, and when, from the trailers of memtool's commits."""

from collections import defaultdict
from typing import NamedTuple

from memtool.git import log
from memtool.git.repo import Repo


class Stamp(NamedTuple):
    commit: str
    date: str
    action: str
    actor: str


def changes(repo: Repo, head: str) -> dict[str, list[Stamp]]:
    """By memory id, the latest first. Subjects are not read: one may name a private memory."""
    found = defaultdict(list)
    for commit, details in log.details(repo, repo.text("rev-list", head).split()).items():
        named = dict(details.trailers)
        stamp = Stamp(
            commit[:7], details.date[:10], named.get("Action", ""), named.get("Actor", "")
        )
        for memory_id in (value for name, value in details.trailers if name == "Id"):
            found[memory_id].append(stamp)
    return dict(found)
