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
    importance = ctx.settings["importance_default"]
    written = {path: data for path, data in contents.items() if data is not None}
    parsed = _checked(written, importance, store)
    old = _committed(tx, contents)
    was, now = (
        {path: RawFile(path, data) for path, data in side.items() if layout.is_memory(path)}
        for side in (old, written)
    )
    pairs = unchecked.pair(was.values(), now.values())
    owners = {i: path for path, i in ids.items() if path not in contents}
    taken = {*owners, *(file.id for file in now.values() if file.stated)}
    taken |= {was[source].id for source in pairs.values()}

    edits = []
    for path in sorted(old.keys() - written.keys()):
        tx.write(path, None)
        if path not in pairs.values():
            edits.append(
                Edit("delete", path, validation.memory_in(path, old[path], importance, store))
            )
    for path, data in written.items():
        memory, source = parsed[path], pairs.get(path, "")
        untouched = transaction.same_text(data, old.get(path))
        if memory is None:
            if not untouched:
                tx.write(path, data)
                edits.append(Edit("edit" if path in old else "add", path))
            continue
        if untouched and not memory.misfiled:
            continue
        if not now[path].stated and (source or memory.id in taken):
            memory = memory._replace(id=was[source].id if source else str(uuid.uuid4()))
        before = validation.memory_in(source, old[source], importance, store) if source else None
        data = _completed(memory, data, before, old.get(source), ctx.user)
        status = document.parse(path, data).status
        memory = lifecycle.refile(tx, memory._replace(status=status), data)
        edits.append(Edit(_action(before, memory, source), memory.path, memory, before))
        if (owner := owners.setdefault(memory.id, path)) != path:
            fix = "remove the `id` line from the copy"
            raise MemtoolError(f"it has the same id as {owner}", fix, path, 1)
    return edits


def _checked(written: Mapping[str, bytes], importance: str, store: str) -> dict[str, Memory | None]:
    parsed, errors = {}, []
    for path, data in written.items():
        try:
            memory = validation.check(path, data, importance)
            parsed[path] = memory and memory._replace(store=store)
        except MemtoolError as error:
            errors.append(error)
    if errors:
        raise validation.combined(errors)
    return parsed


def _committed(tx: Transaction, contents: Contents) -> dict[str, bytes]:
    """HEAD's side of these files. One that cannot be read counts as empty."""
    listing = tx.repo.tree("HEAD", *(contents if len(contents) < 100 else ()))
    entries = [entry for entry in listing if entry.path in contents]
    found = validation.read_entries(tx.repo, entries)
    return {path: data if isinstance(data, bytes) else b"" for path, data in found}


def _completed(
    memory: Memory, data: bytes, before: Memory | None, old_data: bytes | None, user: str | None
) -> bytes:
    """The file with the `status`, `user`, `updated` and `id` lines that the edit calls for."""
    changes: dict[str, Any] = {}
    if memory.misfiled and not (before and before.status != memory.status):
        if memory.in_archive:  # the folder was chosen, rather than the status
            changes["status"] = "archived"
        elif before and before.in_archive:
            changes["status"] = "active"
    if old_data is None and user and not memory.user:
        changes["user"] = user
    reworded = old_data is not None and not transaction.same_text(data, old_data)
    dated_by_hand = before and memory.updated not in (before.updated, memory.created)
    if "status" in changes or (reworded and not dated_by_hand):
        return lifecycle.revised(memory, data, changes)
    as_filed = RawFile(memory.path, data)
    if not as_filed.stated and (changes or reworded or as_filed.id != memory.id):
        changes["id"] = memory.id
    return document.amend(memory.path, data, changes) if changes else data


def _action(before: Memory | None, after: Memory, source: str) -> str:
    if not source:
        return "add"
    if before and source.split("/")[-2] != after.path.split("/")[-2]:
        return "archive" if after.in_archive else "restore"
    return "edit" if source == after.path else "rename"
