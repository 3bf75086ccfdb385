"""The steps that changes are made of: create, amend, and replace a memory."""

import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from memtool import dates, secrets, workers
from memtool.errors import MemtoolError
from memtool.format import document, field_rules, layout, schema
from memtool.format.field_rules import Rule
from memtool.format.memory import Memory
from memtool.store.transaction import Transaction

Draft = tuple[Memory, bytes]  # a valid new memory that has no path yet, and its file
NEW = "new memory"  # what an error calls a memory that has no path yet
MAX_PATH_ARGUMENTS = 100  # with more, git is asked about all files, to keep its command line short


def tidy(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return fields from flags or an API call as they are written in a file.

    A value of None means "not given", and is left out. An unknown field is refused.
    """
    tidied = {}
    for name, value in fields.items():
        rule = rule_for(name)
        if value is not None:
            tidied[rule.name] = _tidy_value(rule, value)
    return tidied


def rule_for(name: str) -> Rule:
    """Return a field's rule, by its name or its flag's alias (`tag`). Refuse an unknown name."""
    rules = field_rules.rules()
    if name in rules:
        return rules[name]
    for rule in rules.values():
        if rule.flag and rule.flag.get("alias") == name:
            return rule
    guess = schema.near_miss(name, rules)
    fix = f"did you mean `{guess}`?" if guess else ""
    raise MemtoolError(f"unknown field `{name}`", fix)


def _tidy_value(rule: Rule, value: Any) -> Any:
    if rule.type == "array":
        return field_rules.split_list(rule.name, value)
    if rule.format == "when" and value:
        # A span such as 7d means the future for `expires`, and the past for the other dates.
        direction = 1 if rule.name == "expires" else -1
        try:
            return dates.resolve(str(value), direction=direction)
        except ValueError as error:
            fix = "write a date such as 2026-03-02, or a span such as 7d"
            raise MemtoolError(f"`{rule.name}` is not valid: {error}", fix) from None
    if not isinstance(value, str):
        return value
    if rule.choices:
        value = value.lower()
    return " ".join(value.split())


def draft(text: str, fields: Mapping[str, Any]) -> Draft:
    """Validate a new memory, and return it with its file.

    It has no name yet, since a name comes from the text and could put a secret in an error.
    """
    document.check_size(NEW, len(text))
    if not fields.get("allow_secret"):
        secrets.refuse(text, NEW)
    created = fields.get("created", dates.now())
    defaults = {"id": str(uuid.uuid4()), "status": "active", "created": created, "updated": created}
    data = document.compose(text, {**defaults, **fields})
    try:
        return document.parse(f"{layout.INBOX}/new.md", data), data
    except MemtoolError as error:
        raise error.at(NEW, 0) from None


def drafts(
    wanted: Sequence[tuple[str, Mapping[str, Any]]], progress: Callable[[int], None]
) -> list[Draft | None]:
    """Run `draft` in parallel for many texts with their fields. An invalid one gives None."""
    results = workers.parallel_map(_try_draft, wanted, progress)
    # Keep what the workers parsed, so that the commit and the index do not parse it again.
    with document.parse_cache() as cache:
        for _, readings in results:
            cache.update(readings)
    return [drafted for drafted, _ in results]


def _try_draft(wanted: tuple[str, Mapping[str, Any]]) -> tuple[Draft | None, document.Readings]:
    text, fields = wanted
    with document.parse_cache({}) as readings:
        try:
            return draft(text, fields), readings
        except MemtoolError:
            return None, {}


def create(
    tx: Transaction,
    text: str,
    fields: Mapping[str, Any],
    committed: Callable[[str], bool] = lambda path: False,
    drafted: Draft | None = None,
) -> Memory:
    """Add a memory under a free name.

    `committed` says whether HEAD has a path, which matters if its file was deleted by hand.
    """
    memory, data = drafted or draft(text, fields)
    project = fields.get("project")

    def is_taken(name: str) -> bool:
        for status in ("active", "archived"):
            path = layout.memory_path(project, name, status)
            if tx.exists(path) or committed(path):
                return True
        return False

    name = layout.free_name(secrets.mask(memory.title), memory.id, is_taken)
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
    data = revised(memory, data, changes, text)
    project = changes.get("project", memory.project)
    status = changes.get("status", memory.status)
    return refile(tx, memory._replace(project=project, status=status), data)


def read_all(tx: Transaction, paths: Sequence[str]) -> None:
    """Read many files for `amend`, asking git only once which of them have uncommitted edits."""
    asked = paths if len(paths) < MAX_PATH_ARGUMENTS else ()
    uncommitted = set(tx.repo.uncommitted(*asked))
    for path in paths:
        # `edited` skips the transaction's own check. It runs only where it will refuse the file.
        tx.read(path, edited=path not in uncommitted)


def differences(memory: Memory, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the changes that would alter the memory, or that would move a misfiled one."""
    different = {}
    for name, new in changes.items():
        old = getattr(memory, name)
        both_empty = not old and not new
        needs_refiling = name == "status" and memory.misfiled
        if needs_refiling or (new != old and not both_empty):
            different[name] = new
    return different


def additions(memory: Memory, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the changes that a repeat with these fields brings to the memory."""
    return differences(memory, field_rules.merged(memory, fields))


def revised(
    memory: Memory, data: bytes, changes: Mapping[str, Any], text: str | None = None
) -> bytes:
    """Return the file with these changes, dated now, and with its id written down."""
    changes = {"updated": dates.now(), **changes}
    if memory.id.encode() not in data:  # a derived id would change if the file were moved
        changes["id"] = memory.id
    return document.amend(memory.path, data, changes, text)


def refile(tx: Transaction, memory: Memory, data: bytes, *, present: bool = True) -> Memory:
    """Write a memory's file in the folder of its status and project.

    `present` says that the store has the file at `memory.path`, from where it is then moved.
    """

    def path_for(name: str) -> str:
        return layout.memory_path(memory.project, name, memory.status)

    path = path_for(memory.name)
    if present and os.path.dirname(path) == os.path.dirname(memory.path):
        path = memory.path
    elif tx.exists(path):
        name = layout.free_name(memory.name, memory.id, lambda other: tx.exists(path_for(other)))
        path = path_for(name)

    tx.write(path, data)  # first, so that if it is refused the old file is not deleted
    if present and path != memory.path:
        tx.write(memory.path, None)
    refiled = document.parse(path, data, memory.importance, stored=data)
    return refiled._replace(store=memory.store)


def retire(tx: Transaction, old: Memory, successor: Memory, reason: str | None) -> Memory:
    """Archive a memory as replaced. The successor must list it in `supersedes`."""
    if old.status == "superseded":
        successors = ", ".join(name[:8] for name in old.superseded_by) or "another memory"
        fix = "supersede the current one instead"
        raise MemtoolError(f"this memory was already replaced by {successors}", fix, old.path)
    changes = {"status": "superseded", "superseded_by": linked(old.superseded_by, successor.id)}
    # Everyone can read the old memory, and the reason might reveal a successor that is one user's.
    would_reveal = successor.user and not old.user
    if reason and not would_reveal:
        changes["reason"] = reason
    return amend(tx, old, changes)


def linked(ids: Sequence[str], another: str) -> list[str]:
    """Return a list of links with one more, unless it has that one already."""
    return field_rules.union(ids, [another])
