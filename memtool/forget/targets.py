"""Choose what to forget: by reference or by user, in any commit and in uncommitted files."""

from collections.abc import Iterator, Mapping

from memtool import files
from memtool.errors import MemtoolError
from memtool.forget import erasure, tombstones
from memtool.forget.past import Past
from memtool.forget.traces import Traces
from memtool.forget.versions import Versions
from memtool.format import layout
from memtool.format.refs import Place, Ref, Target, choose, only
from memtool.format.unchecked import RawFile, is_derived
from memtool.git import references, remote
from memtool.git.repo import Entry, Repo
from memtool.store import location, trust


class Search:
    """Everything in one store that could be forgotten."""

    def __init__(self, repo: Repo) -> None:
        remote.deepen(repo)
        self._tips, self._head = references.Refs(repo).tips, repo.tree("HEAD")
        self.repo, self.past = repo, Past(repo, self._tips)
        self._loose = [RawFile(path, data) for path, data in loose_files(repo)]
        self._loose = [n for n in self._loose if n.is_memory or n.path.startswith(layout.INBOX)]
        self._notes = [*self.past.notes.values(), *self._loose]

    def targets(self, store: str, reader: str | None) -> set[Target]:
        """Each path that the reader's memories ever had, with the project that they are in now."""
        now = filter(None, map(self.past.notes.get, self._head))
        projects = {note.id: note.project for note in [*self._notes, *now]}
        hidden = {note.id for note in self._notes if not note.visible_to(reader)}
        return {
            Target(n.id, n.path, projects[n.id], store) for n in self._notes if n.id not in hidden
        }

    def owned(self, user: str) -> set[str]:
        """The memories that were ever this user's, except those that HEAD gives to others."""
        now = filter(None, map(self.past.notes.get, self._head))
        ids = {note.id for note in self._notes if note.belongs_to(user)}
        return ids - {note.id for note in now if note.id in ids and not note.belongs_to(user)}

    def traces(self, ids: set[str]) -> Traces:
        """Only a memory that was committed needs a tombstone."""
        versions = Versions(self.past)
        chosen = versions.around(entry for i in ids for entry in self._meant(versions, i))
        buried = tombstones.read(self.repo, *references.branches(self.repo))
        wanted = tombstones.extended(buried, (self.past.notes[entry] for entry in chosen))
        return Traces(self.past, wanted, self._head, (n for n in self._loose if n.id in ids))

    def _meant(self, versions: Versions, memory_id: str) -> set[Entry]:
        """The versions with this id, less those of a namesake that lives beside HEAD's memory."""
        found = set(versions.with_id(memory_id))
        own = versions.around(found.intersection(self._head))
        if not (is_derived(memory_id) and own and found - own):
            return found
        living = versions.around(found).intersection(
            e for t in self._tips for e in self.repo.tree(t)
        )
        return found - versions.around(living - own)


def erase(repo: Repo, traces: Traces) -> None:
    """The caller holds the write lock, and sweeps afterwards."""
    trust.untrusted(repo)  # while the reflog still shows which edits are the user's own
    move = erasure.Erasure(repo, traces)
    target = tombstones.add(repo, move.start, traces.wanted)
    move.check(target)
    move.land(target, "forget")
    move.note_clean()


def loose_files(repo: Repo) -> Iterator[tuple[str, bytes]]:
    """Markdown that git does not have as it stands: edits, new files and the inbox."""
    for path in dict.fromkeys([*repo.uncommitted(), *location.inbox_paths(repo)]):
        file = repo.root / path
        if path.lower().endswith(".md") and file.is_file() and not file.is_symlink():
            yield path, files.read(file) or b""


def find(
    ref: Ref, searches: Mapping[str, Search], places: Mapping[str, Place], reader: str | None
) -> Target:
    """The one memory that a REF means, be it deleted, invalid, uncommitted or in the inbox."""
    targets = (t for store, search in searches.items() for t in search.targets(store, reader))
    matches = {(t.store, t.id): t for t in choose(ref, targets, places)}
    buried = (i for search in searches.values() for i in tombstones.read(search.repo, "HEAD"))
    if ref.prefix and not matches and any(i.startswith(ref.prefix) for i in buried):
        fix = "`memtool sync --rewrite-remote` erases it from the remote's history too"
        raise MemtoolError(f"{ref.text} is already forgotten here", fix)
    return only(ref, [matches[key] for key in sorted(matches)])
