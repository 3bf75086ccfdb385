"""Choose what to forget: by reference or by user, in any commit and in uncommitted files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from memtool import files
from memtool.errors import MemtoolError
from memtool.retrieval.library import MIN_PREFIX
from memtool.retrieval.scope import fold
from memtool.sharing import erasure, refs, tombstones
from memtool.sharing.notes import Note
from memtool.sharing.past import Past
from memtool.sharing.traces import Traces
from memtool.store import inbox, layout, trust
from memtool.store.git import Repo


class Search:
    """Everything in one store that could be forgotten."""

    def __init__(self, repo: Repo) -> None:
        self.repo, self.past = repo, Past(repo, refs.Refs(repo).tips)
        self._loose = [Note(path, data) for path, data in loose_files(repo)]
        self._loose = [n for n in self._loose if n.is_memory or n.path.startswith(layout.INBOX)]
        self._notes = [*self.past.notes.values(), *self._loose]

    def named(self, ref: str, reader: str | None) -> set[str]:
        """The memories that ever had this id, id prefix, name or path. Others' are not found."""
        ref = ref.strip().replace("\\", "/").removeprefix(f"{self.repo.root.as_posix()}/")
        name, prefix = fold(ref).removesuffix(".md"), len(ref) >= MIN_PREFIX and ref.lower()
        ids = {
            note.id
            for note in self._notes
            if note.path == ref
            or fold(note.name) == name
            or (prefix and note.id.startswith(prefix))
        }
        if (
            prefix
            and not ids
            and any(i.startswith(prefix) for i in tombstones.read(self.repo, "HEAD"))
        ):
            fix = "`memtool sync --rewrite-remote` erases it from the remote's history too"
            raise MemtoolError(f"{ref} is already forgotten here", fix)
        return ids - {n.id for n in self._notes if n.id in ids and not n.visible_to(reader)}

    def owned(self, user: str) -> set[str]:
        """The memories that were ever this user's, except those that HEAD gives to others."""
        now = filter(None, map(self.past.notes.get, self.repo.tree("HEAD")))
        ids = {note.id for note in self._notes if note.belongs_to(user)}
        return ids - {note.id for note in now if note.id in ids and not note.belongs_to(user)}

    def traces(self, ids: set[str]) -> Traces:
        """Only a memory that was committed needs a tombstone."""
        wanted = tombstones.read(self.repo, "HEAD")
        committed = ids.intersection(note.id for note in self.past.notes.values())
        wanted |= {memory_id: wanted.get(memory_id, 0) + 1 for memory_id in committed}
        traces = erasure.survey(self.repo, wanted, self.past)
        traces.loose = [note for note in self._loose if note.id in ids]
        return traces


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
    for path in dict.fromkeys([*repo.uncommitted(), *inbox.paths(repo)]):
        file = repo.root / path
        if path.lower().endswith(".md") and file.is_file() and not file.is_symlink():
            yield path, files.read(file) or b""


def only(found: Iterable[tuple[str, str]], ref: str) -> tuple[str, str]:
    """The one store and id that a reference means."""
    matches = sorted(found)
    if len(matches) > 1:
        listed = "".join(f"\n  {memory_id}  ({store})" for store, memory_id in matches[:20])
        raise MemtoolError(f"{ref!r} matches several memories:{listed}", "use the id")
    if not matches:
        raise MemtoolError(f"no memory matches {ref[:80]!r}", "`memtool list --all` shows them")
    return matches[0]
