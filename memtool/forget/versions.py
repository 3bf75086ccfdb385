"""Read every version in a history, and work out which versions are the same memory.

The id is not enough. A hand-written file's id comes from its name, so it changes with a
rename, and two people who choose one name get one id.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from memtool.forget import tombstones
from memtool.format import refs, unchecked
from memtool.format.unchecked import RawFile
from memtool.git import log
from memtool.git.log import Commit
from memtool.git.repo import Entry, Repo


class Past:
    """The commits of `revisions` (as for `git rev-list`), parents first, and their files."""

    def __init__(self, repo: Repo, revisions: Iterable[str]) -> None:
        self.steps = log.walk(repo, revisions)
        entries = dict.fromkeys(e for s in self.steps for change in s.changes for e in change if e)
        texts = [entry for entry in entries if entry.path.lower().endswith(".md")]
        records = [entry for entry in entries if tombstones.id_of(entry.path)]
        self.content = repo.read(texts + records)
        self.texts = {entry: RawFile(entry.path, self.content[entry]) for entry in texts}
        self.notes = {entry: note for entry, note in self.texts.items() if note.is_memory}


class Versions:
    """Ties each version to those that it was made from, reading commits only as needed."""

    def __init__(self, past: Past) -> None:
        self._past = past
        self._steps: dict[Entry, list[Commit]] = defaultdict(list)
        self._by_id: dict[str, list[Entry]] = defaultdict(list)
        self._ties: dict[Entry, set[Entry]] = defaultdict(set)
        self._studied: set[str] = set()
        for step in past.steps:
            for entry in {entry for change in step.changes for entry in change}:
                if entry in past.notes:
                    self._steps[entry].append(step)
        for entry, note in past.notes.items():
            self._by_id[note.id].append(entry)
        for entry, note in past.notes.items():
            if note.links("copy_of"):
                self._study(self._steps[entry][0])

    def with_id(self, memory_id: str) -> list[Entry]:
        return self._by_id.get(memory_id, [])

    def around(self, entries: Iterable[Entry]) -> set[Entry]:
        """These versions, and every earlier or later version of the same memories."""

        def tied(entry: Entry) -> set[Entry]:
            for step in self._steps[entry]:
                self._study(step)
            return self._ties[entry]

        return set(refs.reach(entries, tied))

    def _study(self, step: Commit) -> None:
        if step.commit not in self._studied:
            self._studied.add(step.commit)
            for old, new in self._continuations(step):
                self._ties[old].add(new)
                self._ties[new].add(old)

    def _continuations(self, step: Commit) -> Iterator[tuple[Entry, Entry]]:
        """Pairs of an old version and the new one that this commit made from it."""
        read = self._past.notes
        before = {old for old, _ in step.changes if old in read}
        after = {new for _, new in step.changes if new in read}
        if len(step.parents) == 1:
            olds, news = ({e.path: e for e in sorted(side)} for side in (before, after))
            pairs = unchecked.pair(*([read[e] for e in side.values()] for side in (olds, news)))
            yield from ((olds[source], news[path]) for path, source in pairs.items())
            after -= {news[path] for path in pairs}
        for new in (entry for entry in after if self._steps[entry][0] is step):
            # A merge made it from one side or from both, or it is a copy from a conflict.
            originals = [old for i in read[new].links("copy_of") for old in self.with_id(i)]
            related = [*self.with_id(read[new].id), *originals]
            sources = [old for old in related if old in before] or originals
            same = [old for old in sources if read[old].body == read[new].body]
            yield from ((old, new) for old in same or sources)
