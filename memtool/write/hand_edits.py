"""Turn files that were edited by hand into a change: checked, dated, identified and refiled."""

import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import document, layout, unchecked
from memtool.format.memory import Memory
from memtool.format.unchecked import RawFile
from memtool.store import lifecycle, transaction, validation
from memtool.store.transaction import Transaction

Contents = Mapping[str, bytes | None]  # by path; None stands for a deleted file


class Edit(NamedTuple):
    """One committed file. `action` is add, edit, rename, archive, restore or delete.

    There is no `memory` for a settings file, or for a deleted file that was invalid.
    """

    action: str
    path: str
    memory: Memory | None = None
    before: Memory | None = None

    def to_json(self) -> dict[str, Any]:
        memory = self.memory.to_json() if self.memory else {}
        return {"action": self.action, **memory, "path": self.path}


def stage(
    ctx: Context, tx: Transaction, store: str, contents: Contents, ids: Mapping[str, str]
) -> list[Edit]:
    """Put these files in the transaction, or raise. `ids` has the id at each path of HEAD."""
    return _Staging(ctx, tx, store, contents, ids).run()


class _Staging:
    """The edited files of one store, each beside its version at HEAD."""

    def __init__(
        self, ctx: Context, tx: Transaction, store: str, contents: Contents, ids: Mapping[str, str]
    ) -> None:
        self._tx = tx
        self._store = store
        self._user = ctx.user
        self._importance = ctx.settings["importance_default"]

        self._new = {path: data for path, data in contents.items() if data is not None}
        self._old = _at_head(tx, contents)
        self._old_files = _memory_files(self._old)
        self._new_files = _memory_files(self._new)
        # For each memory that HEAD has too, its path there.
        self._old_paths = unchecked.pair(self._old_files.values(), self._new_files.values())

        self._path_by_id = {}
        for path, memory_id in ids.items():
            if path not in contents:
                self._path_by_id[memory_id] = path
        self._taken_ids = set(self._path_by_id)
        self._taken_ids.update(file.id for file in self._new_files.values() if file.stated)
        self._taken_ids.update(self._old_files[path].id for path in self._old_paths.values())

    def run(self) -> list[Edit]:
        memories = self._validated()
        edits = []
        for path in sorted(self._old.keys() - self._new.keys()):
            self._tx.write(path, None)
            was_renamed = path in self._old_paths.values()
            if not was_renamed:
                edits.append(Edit("delete", path, self._memory_at_head(path)))

        for path, data in self._new.items():
            memory = memories[path]
            is_changed = not transaction.same_text(data, self._old.get(path))
            if memory and (is_changed or memory.misfiled):
                edits.append(self._stage_memory(memory, data))
            elif is_changed:  # a settings file
                self._tx.write(path, data)
                edits.append(Edit("edit" if path in self._old else "add", path))
        return edits

    def _validated(self) -> dict[str, Memory | None]:
        """Return the memory in each new file, or None for settings. Raise all errors at once."""
        memories = {}
        errors = []
        for path, data in self._new.items():
            try:
                memory = validation.check(path, data, self._importance)
            except MemtoolError as error:
                errors.append(error)
            else:
                memories[path] = memory._replace(store=self._store) if memory else None
        if errors:
            raise validation.combined(errors)
        return memories

    def _memory_at_head(self, path: str) -> Memory | None:
        return validation.memory_in(path, self._old[path], self._importance, self._store)

    def _stage_memory(self, memory: Memory, data: bytes) -> Edit:
        path = memory.path
        old_path = self._old_paths.get(path)
        before = self._memory_at_head(old_path) if old_path else None
        old_data = self._old[old_path] if old_path else None

        memory = memory._replace(id=self._id_for(memory, old_path))
        data = _completed(memory, data, before, old_data, self._user)
        status = document.parse(path, data).status
        memory = lifecycle.refile(self._tx, memory._replace(status=status), data)

        owner = self._path_by_id.setdefault(memory.id, path)
        if owner != path:
            fix = "remove the `id` line from the copy"
            raise MemtoolError(f"it has the same id as {owner}", fix, path, 1)
        return Edit(_action(before, memory, old_path), memory.path, memory, before)

    def _id_for(self, memory: Memory, old_path: str | None) -> str:
        """Return the id for an edited file. If it states none, it keeps the one that it had."""
        if self._new_files[memory.path].stated:
            return memory.id
        if old_path:
            return self._old_files[old_path].id
        if memory.id in self._taken_ids:  # another memory once had this file name
            return str(uuid.uuid4())
        return memory.id


def _memory_files(contents: Mapping[str, bytes]) -> dict[str, RawFile]:
    return {path: RawFile(path, data) for path, data in contents.items() if layout.is_memory(path)}


def _at_head(tx: Transaction, contents: Contents) -> dict[str, bytes]:
    """Return HEAD's version of these files. One that cannot be read counts as empty."""
    asked = list(contents) if len(contents) < lifecycle.MAX_PATH_ARGUMENTS else []
    entries = [entry for entry in tx.repo.tree("HEAD", *asked) if entry.path in contents]
    found = {}
    for path, data in validation.read_entries(tx.repo, entries):
        found[path] = data if isinstance(data, bytes) else b""
    return found


def _completed(
    memory: Memory, data: bytes, before: Memory | None, old_data: bytes | None, user: str | None
) -> bytes:
    """Return the file with the `status`, `user`, `updated` and `id` that the edit calls for."""
    changes: dict[str, Any] = {}
    status_was_edited = before is not None and before.status != memory.status
    if memory.misfiled and not status_was_edited:  # the file was moved, so the status follows
        if memory.in_archive:
            changes["status"] = "archived"
        elif before and before.in_archive:
            changes["status"] = "active"
    if old_data is None and user and not memory.user:
        changes["user"] = user

    reworded = old_data is not None and not transaction.same_text(data, old_data)
    dated_by_hand = before is not None and memory.updated not in (before.updated, memory.created)
    if "status" in changes or (reworded and not dated_by_hand):
        return lifecycle.revised(memory, data, changes)

    # A new file stays exactly as it was typed, unless its name would give it the wrong id.
    file = RawFile(memory.path, data)
    if not file.stated and (changes or reworded or file.id != memory.id):
        changes["id"] = memory.id
    if not changes:
        return data
    return document.amend(memory.path, data, changes)


def _action(before: Memory | None, after: Memory, old_path: str | None) -> str:
    if not old_path:
        return "add"
    if before and before.folder != after.folder:
        return "archive" if after.in_archive else "restore"
    return "edit" if old_path == after.path else "rename"
