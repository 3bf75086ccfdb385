"""Choose what to forget: by reference or by user, in any commit and in uncommitted files."""

from collections.abc import Iterator, Mapping

from memtool.errors import MemtoolError
from memtool.forget import erasure, tombstones
from memtool.forget.traces import Traces
from memtool.forget.versions import Past, Versions
from memtool.format import layout
from memtool.format.refs import Place, Ref, Target, choose, only
from memtool.format.unchecked import RawFile, is_derived
from memtool.git import references, remote
from memtool.git.repo import Entry, Repo
from memtool.store import location, trust


class Inventory:
    """Everything in one store that could be forgotten."""

    def __init__(self, repo: Repo) -> None:
        remote.deepen(repo)
        self._tips, self._head = references.Refs(repo).tips, repo.tree("HEAD")
        self.repo, self.past = repo, Past(repo, self._tips)
        self._loose = [RawFile(path, data) for path, data in loose_files(repo)]
        self._loose = [n for n in self._loose if n.is_memory or n.path.startswith(layout.INBOX)]
        self._now = [self.past.notes[entry] for entry in self._head if entry in self.past.notes]
        self._notes = [*self.past.notes.values(), *self._loose]

    def targets(self, store: str, reader: str | None) -> set[Target]:
        """Every path that the reader's memories ever had, each with its present project."""
        projects = {note.id: note.project for note in [*self._notes, *self._now]}
        hidden = {note.id for note in self._notes if not note.visible_to(reader)}
        return {
            Target(n.id, n.path, projects[n.id], store) for n in self._notes if n.id not in hidden
        }

    def owned(self, user: str) -> set[str]:
        """The memories that were ever this user's, except those that HEAD gives to others."""
        ids = {note.id for note in self._notes if note.belongs_to(user)}
        return ids - {note.id for note in self._now if not note.belongs_to(user)}

    def traces(self, ids: set[str]) -> Traces:
        """Find these memories in the history. Only those that were committed get a tombstone."""
        versions = Versions(self.past)
        chosen = versions.around(entry for i in ids for entry in self._meant(versions, i))
        recorded = tombstones.read(self.repo, *references.branches(self.repo))
        wanted = tombstones.extended(recorded, (self.past.notes[entry] for entry in chosen))
        return Traces(self.past, wanted, self._head, (n for n in self._loose if n.id in ids))

    def _meant(self, versions: Versions, memory_id: str) -> set[Entry]:
        """The versions with this id, except those of another living memory with the same name."""
        found = set(versions.with_id(memory_id))
        own = versions.around(found.intersection(self._head))
        if not (is_derived(memory_id) and own and found - own):
            return found
        at_tips = (entry for tip in self._tips for entry in self.repo.tree(tip))
        living = versions.around(found).intersection(at_tips)
        return found - versions.around(living - own)


def erase(repo: Repo, traces: Traces) -> None:
    """Rewrite the history. The caller holds the write lock, and then calls `cleanup.finish`."""
    trust.untrusted(repo)  # while the reflog still shows which edits are the user's own
    move = erasure.Erasure(repo, traces)
    target = tombstones.add(repo, move.start, traces.wanted)
    move.check(target)
    move.apply(target, "forget")
    erasure.note_swept(repo, traces.wanted, clean=True)


def loose_files(repo: Repo) -> Iterator[tuple[str, bytes]]:
    """The Markdown files that are not committed: edited files, new files and the inbox."""
    for path in dict.fromkeys([*repo.uncommitted(), *location.inbox_paths(repo)]):
        if path.lower().endswith(".md") and (data := erasure.read_regular(repo, path)) is not None:
            yield path, data


def find(
    ref: Ref, inventories: Mapping[str, Inventory], places: Mapping[str, Place], reader: str | None
) -> Target:
    """The one memory that a REF means, even if it is deleted, invalid or not committed."""
    targets = (t for store, each in inventories.items() for t in each.targets(store, reader))
    matches = {(t.store, t.id): t for t in choose(ref, targets, places)}
    recorded = (i for each in inventories.values() for i in tombstones.read(each.repo, "HEAD"))
    if ref.prefix and not matches and any(i.startswith(ref.prefix) for i in recorded):
        fix = "`memtool sync --rewrite-remote` erases it from the remote's history too"
        raise MemtoolError(f"{ref.text} is already forgotten here", fix)
    return only(ref, [matches[key] for key in sorted(matches)])
