"""Take memories from one store to another, under the same ids. `move` and `share` both do this."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import document, layout, unchecked
from memtool.format.memory import PERSONAL, Memory
from memtool.git.log import Message
from memtool.git.repo import Repo
from memtool.store import followed, lifecycle, project_file, projects
from memtool.store.checkouts import Checkout
from memtool.store.transaction import Transaction
from memtool.text import count
from memtool.write import destination


class Copy(NamedTuple):
    """A memory as the new store gets it. `file` is the whole content of its file there."""

    original: Memory
    memory: Memory
    file: str


class Transfer:
    """Collects the copies in the new store's transaction. Nothing changes until `commit`."""

    def __init__(self, ctx: Context, source: Transaction, target: Transaction, store: str) -> None:
        self._ctx = ctx
        self._source = source
        self._target = target
        self._store = store
        self._projects: dict[tuple[str | None, str | None], str | None] = {}
        self.copies: list[Copy] = []

    def add(self, original: Memory, to: str | None = None) -> Copy:
        """Copy a memory into the same project, or into the project `to` ("global" for none)."""
        data = self._source.read(original.path)
        if data is None:
            fix = f"`memtool restore {original.short_id}` brings it back"
            raise MemtoolError("this memory's file is gone", fix, original.path)
        memory = self._copied_before(original)
        if memory is None:
            project = self._project(original, to)
            if self._store == PERSONAL:
                memory = self._write_whole(original, data, project)
            else:
                memory = self._write_for_team(original, data, project)
        copy = Copy(original, memory, (self._target.read(memory.path) or b"").decode())
        self.copies.append(copy)
        return copy

    def commit(self, reason: str | None = None) -> None:
        """Add the copies, then remove the originals.

        In that order, a kill leaves a memory in both stores. Moving it again finishes the move.
        """
        title = count(len(self.copies), "memory", "memories")
        if len(self.copies) == 1:
            title = self.copies[0].memory.title
        ids = [copy.memory.id for copy in self.copies]
        message = Message("move", title, ids, reason=reason, actor=self._ctx.author)
        if self._target.changes:
            self._target.commit(message)
        for copy in self.copies:
            self._source.write(copy.original.path, None)
        self._source.commit(message)

    def _in_new_store(self, ids: Sequence[str]) -> list[Memory]:
        if not ids:
            return []
        return self._ctx.read(lambda library: library.only(self._store).whole_store().with_ids(ids))

    def _copied_before(self, original: Memory) -> Memory | None:
        """The copy that an interrupted move has already made."""
        found = self._in_new_store([original.id])
        if not found:
            return None
        if found[0].text != original.text:
            cause = f"{self._store} has a different memory with the id {original.short_id}"
            path = self._source.repo.root / original.path
            fix = f"give {path} a new `id`, or delete it, and run `memtool commit`"
            raise MemtoolError(cause, fix)
        return found[0]

    def _write_whole(self, original: Memory, data: bytes, project: str | None) -> Memory:
        changes = lifecycle.differences(original, {"project": project})
        data = lifecycle.revised(original, data, {**changes, "updated": original.updated})
        memory = original._replace(project=project, store=self._store)
        return lifecycle.refile(self._target, memory, data, present=False)

    def _write_for_team(self, original: Memory, old_data: bytes, project: str | None) -> Memory:
        """Write a new file that holds only the text and the fields that may be shared."""
        links = [*original.supersedes, *original.superseded_by, *original.conflicts_with]
        team_ids = {linked.id for linked in self._in_new_store(links)}
        memory = original._replace(project=project, store=self._store)
        data = document.compose_for_team(memory, team_ids)
        import_key = unchecked.RawFile(original.path, old_data).field("import_key")
        if import_key and self._is_from_tracked_file(original):
            # The team can read that file already, and with these two its copy follows the file.
            origin = {"source": original.source, "import_key": import_key}
            data = document.amend(memory.path, data, origin)
        # The old name may come from an earlier, private title. It stays only if the id is
        # derived from it, since a teammate's new file of that name would get the same id.
        if not unchecked.is_derived(memory.id):
            name = layout.free_name(memory.title, memory.id, lambda name: False)
            memory = memory._replace(path=layout.memory_path(project, name, memory.status))
        return lifecycle.refile(self._target, memory, data, present=False)

    def _is_from_tracked_file(self, memory: Memory) -> bool:
        """Whether a memory follows a rule file that git tracks in the working repository."""
        root = self._ctx.checkout().root
        record = followed.load(self._ctx.repo, root, self._ctx.user)
        if not record or not memory.source:
            return False
        if memory.id not in record["held"].get(memory.source, []):
            return False
        return bool(Repo(root).query("ls-files", "--", memory.source))

    def _project(self, original: Memory, to: str | None) -> str | None:
        key = (original.project, to)
        if key not in self._projects:
            if to or not original.project:
                named = to or "global"
                project = destination.project_for(self._ctx, self._target, self._store, named)
            else:
                project = self._same_project(original.store, original.project)
            self._projects[key] = project
        return self._projects[key]

    def _same_project(self, old_store: str, name: str) -> str | None:
        """The new store's project for the same repository, which may have another name there."""
        ctx = self._ctx
        library = ctx.library()
        if name == library.view(old_store).scope.project and not ctx.named_project:
            return destination.project_for(ctx, self._target, self._store, None)
        evidence = library.projects[old_store].get(name, {})
        if not projects.is_identified(evidence):
            return destination.project_for(ctx, self._target, self._store, name)

        # The user is working elsewhere, so the recorded evidence stands in for the repository.
        identities = {kind: evidence[kind] for kind in projects.KINDS if evidence.get(kind)}
        folders = identities.get("folders") or ["."]
        there = ctx.using(origin=Checkout(Path(folders[0]), name, identities), named_project="")
        project = destination.project_for(there, self._target, self._store, None)
        hashes = identities.get("remote_hashes")
        if project and hashes:
            project_file.record(self._target, project, {"remote_hashes": hashes}, verified=False)
        return project


def as_shown(copies: Sequence[Copy]) -> str:
    """For a message: each copy's path and whole file, as the new store gets them."""
    lines = []
    for copy in copies:
        lines.append(f"{copy.memory.store}: {copy.memory.path}")
        for line in copy.file.splitlines():
            lines.append(f"  | {line}")
    return "\n".join(lines)
