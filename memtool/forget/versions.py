"""Read every version in a history, and work out which versions are the same memory.

The id is not enough. A hand-written file's id is derived from its name, so it changes with a
rename, and two people who choose one name get one id. Versions are therefore tied together by the
commits that made one from another.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from memtool.forget import tombstones
from memtool.format import refs, unchecked
from memtool.format.unchecked import RawFile, is_derived
from memtool.git import log
from memtool.git.log import Commit
from memtool.git.repo import Entry, Repo


class Past:
    """The commits of some revisions (as for `git rev-list`), and the files that they changed.

    `commits` has parents before their children. `markdown` has every version of every Markdown
    file, and `memories` those among them that are memories.
    """

    def __init__(self, repo: Repo, revisions: Iterable[str]) -> None:
        self.commits = log.walk(repo, revisions)
        wanted = []
        for commit in self.commits:
            for entry in changed_entries(commit):
                if is_markdown(entry.path) or tombstones.id_of(entry.path):
                    wanted.append(entry)

        self.markdown: dict[Entry, RawFile] = {}
        self.memories: dict[Entry, RawFile] = {}
        self.tombstones: dict[Entry, bytes] = {}
        for entry, data in repo.read(wanted).items():
            if not is_markdown(entry.path):
                self.tombstones[entry] = data
                continue
            file = RawFile(entry.path, data)
            self.markdown[entry] = file
            if file.is_memory:
                self.memories[entry] = file

    def memories_among(self, entries: Iterable[Entry | None]) -> dict[Entry, RawFile]:
        """Return those of the entries that are memories, each with its content."""
        found = {}
        for entry in entries:
            if entry is not None and entry in self.memories:
                found[entry] = self.memories[entry]
        return found


class Versions:
    """Ties each version to those that it was made from. A commit is examined only when needed."""

    def __init__(self, past: Past) -> None:
        self._past = past
        self._commits: dict[Entry, list[Commit]] = defaultdict(list)  # that add or remove it
        self._by_id: dict[str, list[Entry]] = defaultdict(list)
        self._ties: dict[Entry, set[Entry]] = defaultdict(set)
        self._examined: set[str] = set()
        for commit in past.commits:
            for entry in past.memories_among(changed_entries(commit)):
                self._commits[entry].append(commit)
        for entry, version in past.memories.items():
            self._by_id[version.id].append(entry)
        # The commit that makes a copy need not touch the original, so a search from the original
        # would never examine it.
        for entry, version in past.memories.items():
            if version.links("copy_of"):
                self._examine(self._commits[entry][0])

    def with_id(self, memory_id: str) -> list[Entry]:
        """Return the versions that have this id, oldest first."""
        return self._by_id.get(memory_id, [])

    def related(self, entries: Iterable[Entry]) -> set[Entry]:
        """Return these versions, and every earlier or later version of the same memories."""
        return set(refs.reach(entries, self._tied_to))

    def _tied_to(self, entry: Entry) -> set[Entry]:
        for commit in self._commits[entry]:
            self._examine(commit)
        return self._ties[entry]

    def _examine(self, commit: Commit) -> None:
        if commit.commit in self._examined:
            return
        self._examined.add(commit.commit)
        for old, new in self._successions(commit):
            self._ties[old].add(new)
            self._ties[new].add(old)

    def _successions(self, commit: Commit) -> Iterator[tuple[Entry, Entry]]:
        """Yield each old version with the new one that this commit made from it."""
        before = self._past.memories_among(change.before for change in commit.changes)
        after = self._past.memories_among(change.after for change in commit.changes)
        if len(commit.parents) == 1:
            old_entries = {entry.path: entry for entry in sorted(before)}
            new_entries = {entry.path: entry for entry in sorted(after)}
            old_files = [before[entry] for entry in old_entries.values()]
            new_files = [after[entry] for entry in new_entries.values()]
            for new_path, old_path in unchecked.pair(old_files, new_files).items():
                yield old_entries[old_path], new_entries[new_path]
                del after[new_entries[new_path]]

        # What is left was made by a merge, or is a copy from a conflict, or is a new memory.
        for entry, version in after.items():
            if self._commits[entry][0] is commit:
                for source in self._sources(version, before):
                    yield source, entry

    def _sources(self, version: RawFile, replaced: dict[Entry, RawFile]) -> list[Entry]:
        """Return what a merged or copied version was made from, given what its commit replaced."""
        originals = []
        for memory_id in version.links("copy_of"):
            originals += self.with_id(memory_id)
        sources = [old for old in self.with_id(version.id) + originals if old in replaced]

        memories = self._past.memories
        same_text = [old for old in sources or originals if memories[old].body == version.body]
        if same_text:
            return same_text
        if sources:
            return sources
        return [old for old in originals if not is_derived(memories[old].id)]


def changed_entries(commit: Commit) -> Iterator[Entry]:
    """Yield both sides of each change of a commit."""
    for before, after in commit.changes:
        if before:
            yield before
        if after:
            yield after


def written_entries(commit: Commit) -> Iterator[Entry]:
    """Yield the files that a commit added or changed, as it left them."""
    for change in commit.changes:
        if change.after:
            yield change.after


def is_markdown(path: str) -> bool:
    return path.lower().endswith(".md")
