"""Who changed each memory, and when, from the trailers of memtool's commits."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from memtool.store import git


class Change(NamedTuple):
    commit: str
    date: str
    action: str
    actor: str


def changes(repo: git.Repo, head: str) -> dict[str, list[Change]]:
    """By memory id, the latest first. Subjects are not read: one may name a private memory."""
    keys = ("Id", "Action", "Actor")
    trailers = [f"%(trailers:key=Memtool-{key},valueonly,separator=%x20)" for key in keys]
    form = "%x1f".join(["%h", "%as", *trailers])
    found = defaultdict(list)
    for row in git.fields(repo.query("log", "-z", "--no-show-signature", f"--format={form}", head)):
        commit, date, ids, action, actor = row.split("\x1f", 4)
        for memory_id in ids.split():
            found[memory_id].append(Change(commit, date, action, actor))
    return dict(found)
