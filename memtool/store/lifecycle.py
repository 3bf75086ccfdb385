"""The steps that changes are made of: create, amend, and replace a memory."""

import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from memtool import cores, dates, secrets
from memtool.errors import MemtoolError
from memtool.format import document, field_rules, layout, schema
from memtool.format.memory import Memory
from memtool.store.transaction import Transaction

Draft = tuple[Memory, bytes]
NEW = "new memory"


def tidy(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Fields from a flag or an API call, as they are written in a file. None means not given."""
    known = schema.definition("memory")["properties"]
    tidied = {}
    for name, value in fields.items():
        name = {"tag": "tags", "cue": "cues"}.get(name, name)  # as the flags may be spelled
        if name not in known:
            guess = schema.near_miss(name, known)
            fix = f"did you mean `{guess}`?" if guess else ""
            raise MemtoolError(f"unknown field `{name}`", fix)
        if value is None:
            continue
        if known[name].get("type") == "array":
            value = schema.split_list(name, value)
        elif known[name].get("format") == "when" and value:
            try:
                value = dates.resolve(str(value), direction=1 if name == "expires" else -1)
            except ValueError as error:
                fix = "write a date such as 2026-03-02, or a span such as 7d"
                raise MemtoolError(f"`{name}` is not valid: {error}", fix) from None
        elif isinstance(value, str):
            value = " ".join((value.lower() if "enum" in known[name] else value).split())
        tidied[name] = value
    return tidied


def draft(text: str, fields: Mapping[str, Any]) -> Draft:
    """A new memory and its file, validated before it has a name that could echo a secret."""
    document.check_size(NEW, len(text))
    if not fields.get("allow_secret"):
        secrets.refuse(text, NEW)
    now = dates.now()
    defaults = {"id": str(uuid.uuid4()), "status": "active", "created": now}
    data = document.compose(text, {**defaults, "updated": fields.get("created", now), **fields})
    try:
        return document.parse(f"{layout.INBOX}/new.md", data), data
    except MemtoolError as error:
        raise error.at(NEW, 0) from None


def drafts(
    wanted: Sequence[tuple[str, Mapping[str, Any]]], progress: Callable[[int], None]
) -> list[Draft | None]:
    """`draft` for many texts with their fields, on all cores. None stands for a refusal."""
    made = cores.spread(_try_draft, wanted, progress)
    with document.reading_once() as known:
        for _, readings in made:
            known.update(readings)
    return [drafted for drafted, _ in made]


def _try_draft(wanted: tuple[str, Mapping[str, Any]]) -> tuple[Draft | None, document.Readings]:
    with document.reading_once({}) as readings, suppress(MemtoolError):
        return draft(*wanted), readings
    return None, {}


def outline(text: str, fields: Mapping[str, Any]) -> Memory:
    """What a new memory will say and be found by, without the time that validation takes."""
    given, text = tidy(fields), text.strip()
    labels = {name: given.get(name, ()) for name in field_rules.label_lists()}
    return Memory("", "", given.get("title") or document.title_of(text), text, "", "", "", **labels)


def create(
    tx: Transaction,
    text: str,
    fields: Mapping[str, Any],
    committed: Callable[[str], bool] = lambda path: False,
    drafted: Draft | None = None,
) -> Memory:
    """Add a memory under a free name. `committed` knows files that only HEAD still has."""
    memory, data = drafted or draft(text, fields)
    project = fields.get("project")

    def taken(name: str) -> bool:
        paths = [layout.memory_path(project, name, status) for status in ("active", "archived")]
        return any(tx.exists(path) or committed(path) for path in paths)

    name = layout.free_name(secrets.mask(memory.title), memory.id, taken)
    path = layout.memory_path(project, name, memory.status)
    tx.write(path, data)
    return memory._replace(path=path, project=project)


def amend(
    tx: Transaction, memory: Memory, changes: Mapping[str, Any], text: str | None = None
) -> Memory:
    """Change fields (None removes one) or the text, and refile it by status and project."""
    data = tx.read(memory.path)
    if data is None:
        fix = f"`memtool restore {memory.short_id}` brings it back; `memtool commit` deletes it"
        raise MemtoolError("this memory's file is gone", fix, memory.path)
    place = {name: changes[name] for name in ("project", "status") if name in changes}
    return refile(tx, memory._replace(**place), revised(memory, data, changes, text))


def read_all(tx: Transaction, paths: Sequence[str]) -> None:
    """Read many files for `amend`, asking git only once which of them have uncommitted edits."""
    edited = set(tx.repo.uncommitted(*(paths if len(paths) < 100 else ())))
    for path in paths:
        tx.read(path, edited=path not in edited)


def differences(memory: Memory, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes that would alter the memory. A status also counts if the file is misfiled."""
    return {
        key: new
        for key, new in changes.items()
        if (new or None) != (getattr(memory, key) or None) or (key == "status" and memory.misfiled)
    }


def additions(memory: Memory, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The changes that a repeat of a memory brings. Its lists add to the memory's own."""
    return differences(memory, field_rules.merged(memory, fields))


def revised(
    memory: Memory, data: bytes, changes: Mapping[str, Any], text: str | None = None
) -> bytes:
    """The file with these changes, dated now, and with its id written down."""
    identity = {} if memory.id.encode() in data else {"id": memory.id}
    return document.amend(memory.path, data, {"updated": dates.now(), **changes, **identity}, text)


def refile(tx: Transaction, memory: Memory, data: bytes, *, present: bool = True) -> Memory:
    """Write a memory's file in the folder of its status and project, moving it if `present`."""

    def path_for(name: str) -> str:
        return layout.memory_path(memory.project, name, memory.status)

    path = memory.path
    if not present or os.path.dirname(path) != os.path.dirname(path_for(memory.name)):
        name = memory.name
        if tx.exists(path_for(name)):
            name = layout.free_name(name, memory.id, lambda other: tx.exists(path_for(other)))
        if present:
            tx.write(path, None)
        path = path_for(name)
    tx.write(path, data)
    return document.parse(path, data, memory.importance, data)._replace(store=memory.store)


def inheritance(old: Memory) -> dict[str, Any]:
    """The fields that a replacement starts from."""
    return field_rules.inherited(old)


def retire(tx: Transaction, old: Memory, successor: Memory, reason: str | None) -> Memory:
    """Archive a memory as replaced. The successor must list it in `supersedes`."""
    if old.status == "superseded":
        successors = ", ".join(name[:8] for name in old.superseded_by) or "another memory"
        fix = "supersede the current one instead"
        raise MemtoolError(f"this memory was already replaced by {successors}", fix, old.path)
    changes = {"status": "superseded", "superseded_by": linked(old.superseded_by, successor.id)}
    if successor.user and not old.user:  # the reason may reveal the private successor
        reason = None
    return amend(tx, old, changes | ({"reason": reason} if reason else {}))


def linked(ids: Sequence[str], another: str) -> list[str]:
    return list(dict.fromkeys([*ids, another]))
