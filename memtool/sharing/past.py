"""Every version of every memory that some commits hold."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from memtool.sharing import objects, tombstones
from memtool.sharing.notes import Note
from memtool.sharing.objects import Change
from memtool.store import git
from memtool.store.git import Entry, Repo


class Step(NamedTuple):
    """A commit. A merge lists its changes against each parent."""

    commit: str
    parents: list[str]
    changes: list[Change]
    authored: int
    committed: int


class Past:
    """`revisions` are as for `git rev-list`. The steps come parents first."""

    def __init__(self, repo: Repo, revisions: Iterable[str]) -> None:
        self.steps = walk(repo, revisions)
        entries = dict.fromkeys(e for s in self.steps for change in s.changes for e in change if e)
        texts = [entry for entry in entries if entry.path.lower().endswith(".md")]
        graves = [entry for entry in entries if tombstones.id_of(entry.path)]
        self.content = objects.read(repo, texts + graves)
        self.texts = {entry: Note(entry.path, self.content[entry.blob]) for entry in texts}
        self.notes = {entry: note for entry, note in self.texts.items() if note.is_memory}


def walk(repo: Repo, revisions: Iterable[str]) -> list[Step]:
    options = ("--ignore-missing", "--parents", "--topo-order", "--reverse", "--format=%at %ct")
    stdin = "\n".join([*revisions, ""]).encode()
    rows = repo.query("rev-list", *options, "--stdin", stdin=stdin).decode().splitlines()
    steps = {}
    for names, times in zip(rows[::2], rows[1::2], strict=True):
        _, commit, *parents = names.split()
        authored, committed = (int(time or 0) for time in times.split(" "))
        steps[commit] = Step(commit, parents, [], authored, committed)
    graph = "".join(f"{names.removeprefix('commit ')}\n" for names in rows[::2]).encode()
    diff = ("diff-tree", "--stdin", "-r", "-z", "-m", "--root", "--no-renames")
    output = iter(git.fields(repo.query(*diff, stdin=graph)))
    changes: list[Change] = []
    for field in output:
        if field.startswith(":"):
            words, path = field[1:].split(), next(output)
            sides = zip(words[2:4], words[:2], strict=True)
            changes.append(Change(*(Entry(path, b, m) if b.strip("0") else None for b, m in sides)))
        else:
            changes = steps[field].changes
    return list(steps.values())
