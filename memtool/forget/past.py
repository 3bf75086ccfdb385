"""Every version of every memory that some commits hold."""

from collections.abc import Iterable

from memtool.forget import tombstones
from memtool.format.unchecked import RawFile
from memtool.git.log import walk
from memtool.git.repo import Repo


class Past:
    """`revisions` are as for `git rev-list`. The steps come parents first."""

    def __init__(self, repo: Repo, revisions: Iterable[str]) -> None:
        self.steps = walk(repo, revisions)
        entries = dict.fromkeys(e for s in self.steps for change in s.changes for e in change if e)
        texts = [entry for entry in entries if entry.path.lower().endswith(".md")]
        graves = [entry for entry in entries if tombstones.id_of(entry.path)]
        self.content = repo.read(texts + graves)
        self.texts = {entry: RawFile(entry.path, self.content[entry.blob]) for entry in texts}
        self.notes = {entry: note for entry, note in self.texts.items() if note.is_memory}
