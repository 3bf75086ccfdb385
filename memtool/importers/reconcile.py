"""Bring notes into a store: add the new, follow changed sources, and respect the user's changes."""

import difflib
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from memtool import secrets
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.importers import replacements
from memtool.importers.holdings import ERASED, MARK, Earlier, Holdings, Key, marks_in
from memtool.importers.report import Report
from memtool.importers.source import Note
from memtool.progress import Progress
from memtool.store import lifecycle
from memtool.store.transaction import Transaction

_REWORDED = 0.7  # the likeness at which a new rule is taken for one that has gone from its file
_MAX_COMPARISONS = 10_000  # for one file


class Merge:
    """`fields` are those that every new memory gets, among them its project and user."""

    def __init__(
        self,
        tx: Transaction,
        held: Holdings,
        fields: Mapping[str, Any],
        origin: Callable[[Path], str],
        report: Report,
    ) -> None:
        self._tx, self._held, self._report = tx, held, report
        self._fields, self._origin = fields, origin
        self._memories: dict[Note, Memory] = {}
        self._added: set[Note] = set()
        self._updated: set[Note] = set()

    def run(self, notes: list[Note], progress: Progress) -> None:
        replaced = replacements.resolve(notes)
        keys, repeats = self._keys(notes)
        matches = self._match(keys)
        claimed = {earlier.memory.id for earlier in matches.values()}
        stored = {_wording(m.text, m.paths): m for m in self._held.visible if m.id not in claimed}
        erased = {mark for memory_id in self._held.forgotten for mark in marks_in(memory_id)}
        for done, (note, key) in enumerate(keys.items(), 1):
            progress("Importing", done, len(keys))
            with self._report.skipping(note.source.label, note.line):
                new_id = key.new_id(self._hash(_wording(note.text, ())), whole_file=not note.line)
                changed = note not in matches or matches[note].key.content != key.content
                if changed and self._held.settled.mostly_forgotten(note.text):
                    raise MemtoolError(ERASED)
                if note in matches:
                    self._follow(note, key, matches[note])
                elif erased.intersection(marks_in(new_id)):
                    raise MemtoolError(ERASED)
                elif same := stored.get(_wording(note.text, note.paths)):
                    raise MemtoolError(f"already stored as {same.short_id}")
                else:
                    self._add(note, key, new_id)
        for old, new in replaced:
            with self._report.skipping(old.source.label, old.line):
                self._link(repeats.get(old, old), repeats.get(new, new))
        for note, memory in self._memories.items():
            if note in self._added:
                self._report.added.append(memory)
            elif note in self._updated:
                self._report.updated.append(memory)
            else:
                self._report.unchanged += 1

    def _keys(self, notes: list[Note]) -> tuple[dict[Note, Key], dict[Note, Note]]:
        """The key of each distinct note, and for each repeat the note that it repeats."""
        keys, repeats = {}, {}
        firsts: dict[str, Note] = {}
        for note in notes:
            content = self._content(note.title, note.text, note.paths)
            if (first := firsts.setdefault(content, note)) is note:
                origin = self._hash(self._origin(note.source.file), bool(note.line))[:MARK]
                keys[note] = Key(origin, content, note.status)
            else:
                repeats[note] = first
                self._report.skip(note.source.label, f"it repeats {first.source.label}", note.line)
        return keys, repeats

    def _match(self, keys: Mapping[Note, Key]) -> dict[Note, Earlier]:
        """Pair notes with earlier imports: by content, else by file and likeness."""
        by_content = {earlier.key.content: earlier for earlier in self._held.earlier}
        matches = {n: by_content.pop(k.content) for n, k in keys.items() if k.content in by_content}
        gone: dict[str, list[Earlier]] = defaultdict(list)
        for earlier in by_content.values():
            gone[earlier.key.origin].append(earlier)
        fresh: dict[str, list[Note]] = defaultdict(list)
        for note, key in keys.items():
            if note not in matches and key.origin in gone:
                fresh[key.origin].append(note)
        for origin, notes in fresh.items():
            matches |= _pair(notes, gone[origin])
        return matches

    def _add(self, note: Note, key: Key, new_id: str) -> None:
        fields = {**self._fields, **{name: value for name, value in note.fields.items() if value}}
        if not note.paths:
            fields.pop("verified_at", None)
        fields |= {"source": secrets.mask(note.source.label), "import_key": "-".join(key)}
        fields["id"] = new_id
        memory = lifecycle.create(self._tx, note.text, fields, self._held.paths.__contains__)
        self._memories[note] = memory._replace(store=self._report.store)
        self._added.add(note)

    def _follow(self, note: Note, key: Key, earlier: Earlier) -> None:
        """Take over what changed in the source, unless the user changed the same thing."""
        before, memory = earlier
        self._memories[note] = memory
        changes: dict[str, Any] = {}
        after, text = before, None
        if key.content != before.content:
            present = self._content(memory.title, memory.text, memory.paths)
            if present in (before.content, key.content):
                lifecycle.draft(note.text, {"title": note.title, "paths": note.paths})
                changes = {"title": note.fields.get("title"), "paths": note.paths or None}
                after, text = after._replace(content=key.content), note.text
            else:
                reason = f"it changed, but so did {memory.short_id} in the store, which is kept"
                self._report.skip(note.source.label, reason, note.line)
        # A record read without its successor looks current, so a link is never undone.
        if before.status == memory.status != key.status and not memory.superseded_by:
            changes["status"] = key.status
            after = after._replace(status=key.status)
        if changes:
            self._amend(note, changes | {"import_key": "-".join(after)}, text)

    def _link(self, old: Note, new: Note) -> None:
        both = old in self._memories and new in self._memories and old is not new
        if not both or not any(n in self._added or n in self._updated for n in (old, new)):
            return
        if self._memories[old].status != "superseded":
            return
        for note, field, other in ((old, "superseded_by", new), (new, "supersedes", old)):
            memory, other_id = self._memories[note], self._memories[other].id
            if other_id not in (ids := getattr(memory, field)):
                self._amend(note, {field: [*ids, other_id], "updated": memory.updated})

    def _amend(self, note: Note, changes: Mapping[str, Any], text: str | None = None) -> None:
        memory = self._memories[note]
        if memory.path in self._uncommitted:
            raise MemtoolError(f"{memory.path} has uncommitted edits; run `memtool commit` first")
        self._tx.read(memory.path, edited=True)  # or git would be asked again for each file
        self._memories[note] = lifecycle.amend(self._tx, memory, changes, text)
        self._updated.add(note)

    @cached_property
    def _uncommitted(self) -> set[str]:
        return set(self._tx.repo.uncommitted())

    def _content(self, title: str, text: str, paths: Sequence[str]) -> str:
        return self._hash(title, _wording(text, paths))[:16]

    def _hash(self, *parts: object) -> str:
        """Each project and user has keys of their own, which stay when a memory is moved."""
        scope = [self._fields.get("project"), (self._fields.get("user") or "").casefold()]
        return hashlib.sha256(json.dumps([*scope, *parts]).encode()).hexdigest()


def _wording(text: str, paths: Sequence[str]) -> str:
    return "\n".join([" ".join(text.split()), *paths])


def _pair(notes: list[Note], gone: list[Earlier]) -> dict[Note, Earlier]:
    """Which of one file's new notes are rewordings of those that have left it."""
    if not notes[0].line:
        return {notes[0]: gone[0]}
    if len(notes) * len(gone) > _MAX_COMPARISONS:
        return {}
    scored = [
        (_likeness(note, earlier.memory), note, earlier) for note in notes for earlier in gone
    ]
    pairs: dict[Note, Earlier] = {}
    for likeness, note, earlier in sorted(scored, key=lambda entry: -entry[0]):
        if likeness >= _REWORDED and note not in pairs and earlier not in pairs.values():
            pairs[note] = earlier
    return pairs


def _likeness(note: Note, memory: Memory) -> float:
    """Shared headings do not count, and a rule under a renamed heading is the same rule."""
    if memory.text == note.body or memory.text.endswith((f": {note.body}", f"\n{note.body}")):
        return 1
    old, new = memory.text.removeprefix(note.context), note.body
    matcher = difflib.SequenceMatcher(None, old[:400].lower(), new[:400].lower(), autojunk=False)
    return matcher.ratio() if matcher.quick_ratio() >= _REWORDED else 0
