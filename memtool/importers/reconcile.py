"""Bring notes into a store: add the new, follow changed sources, and respect the user's changes."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from memtool import secrets
from memtool.errors import MemtoolError
from memtool.format import document
from memtool.format.memory import Memory
from memtool.importers import pins, replacements
from memtool.importers.holdings import ERASED, MARK, Earlier, Holdings, Key, marks_in, words_mark
from memtool.importers.keys import Keys, wording
from memtool.importers.matching import Matches
from memtool.importers.reader import Reader
from memtool.importers.source import Note, plain_lines
from memtool.progress import Progress
from memtool.store import lifecycle
from memtool.store.transaction import Transaction


class Merge:
    """`fields` are those that every new memory gets, among them its project and user."""

    def __init__(
        self, tx: Transaction, held: Holdings, fields: Mapping[str, Any], keys: Keys
    ) -> None:
        self._tx, self._held, self._fields, self._keys = tx, held, fields, keys
        self._report = keys.survey.report
        self._erased = {mark for memory_id in held.forgotten for mark in marks_in(memory_id)}
        self._memories: dict[Note, Memory] = {}
        self._added: set[Note] = set()
        self._updated: set[Note] = set()
        self._origins: set[str] = set()

    def run(self, read: Reader, progress: Progress) -> None:
        notes = list(filter(self._outlasts_forgetting, read.notes))
        replaced = replacements.resolve(notes)
        keys, repeats = self._distinct(notes)
        self._origins = {key.origin for key in keys.values()}
        matches = Matches(keys, read.sources, self._held.earlier, self._keys, self._tx.repo)
        parts = [part for parts in matches.absorbed.values() for part in parts]
        claimed = {e.memory.id for e in (*matches.pairs.values(), *parts, *matches.dropped)}
        others = [memory for memory in self._held.visible if memory.id not in claimed]
        stored = {wording(memory.text, memory.paths): memory for memory in others}
        marked = {note for note in keys if note.fields.get("pinned")}
        pins.limit(keys, others)
        keys = {n: key._replace(pin=_pin(n.fields.get("pinned"))) for n, key in keys.items()}
        fresh = {n: self._fields_of(n, key) for n, key in keys.items() if n not in matches.pairs}
        wanted = [(note.text, fields) for note, fields in fresh.items()]
        drafts = lifecycle.drafts(wanted, lambda done: progress("Checking", done, len(fresh)))
        drafted = dict(zip(fresh, drafts, strict=True))
        for done, (note, key) in enumerate(keys.items(), 1):
            progress("Importing", done, len(keys))
            with self._report.skipping(note.source.label, note.line, note.last_line):
                if earlier := matches.pairs.get(note):
                    self._follow(note, key, earlier, marked=note in marked)
                    for part in matches.absorbed.get(note, ()) if note in self._updated else ():
                        self._absorb(note, part, matches, marked=note in marked)
                else:
                    self._add(note, fresh[note], drafted[note], stored)
        for earlier in matches.dropped:
            with self._report.skipping(earlier.memory.source or earlier.memory.path):
                self._retire(earlier, "archived", {"reason": "Its source makes no such memory."})
        for old, new in replaced:
            with self._report.skipping(old.source.label, old.line):
                self._link(repeats.get(old, old), repeats.get(new, new))
        self._report.added += [m for note, m in self._memories.items() if note in self._added]
        updated = self._updated - self._added
        self._report.updated[:0] = [m for note, m in self._memories.items() if note in updated]
        self._report.unchanged += len(self._memories) - len(self._added) - len(updated)

    def _distinct(self, notes: list[Note]) -> tuple[dict[Note, Key], dict[Note, Note]]:
        """The key of each distinct note, and for each repeat the note that it repeats."""
        keys, repeats = {}, {}
        firsts: dict[str, Note] = {}
        for note in notes:
            key = self._keys.of(note)
            if (first := firsts.setdefault(key.content, note)) is note:
                keys[note] = key
            else:
                repeats[note] = first
                reason = f"it repeats {first.source.label}"
                self._report.skip(note.source.label, reason, note.line, note.last_line)
        return keys, repeats

    def _outlasts_forgetting(self, note: Note) -> bool:
        """Cut out what was forgotten as a rule of its own, and say whether anything is left."""
        whole = note.body
        for alone, text in note.parts.items() if self._erased else ():
            content = self._keys.content(document.title_of(alone), alone, note.paths)
            if self._erased & {content[:MARK], words_mark(self._keys.words(alone))}:
                gone = set(plain_lines(text))
                kept = (x for x in note.body.split("\n") if gone.isdisjoint(plain_lines(x)))
                note.body = "\n".join(kept).strip()
                if (note.fields.get("title") or "").removeprefix(note.context)[:10] in text:
                    note.fields["title"] = None
        if note.body != whole:
            reason = "a part of it was erased with `memtool forget`" if note.body else ERASED
            self._report.skip(note.source.label, reason, note.line, note.last_line)
        return bool(note.body)

    def _refuse_forgotten(self, note: Note) -> None:
        if self._held.settled.mostly_forgotten(note.text):
            raise MemtoolError(ERASED)

    def _fields_of(self, note: Note, key: Key) -> dict[str, Any]:
        fields = {**self._fields, **{name: value for name, value in note.fields.items() if value}}
        if not note.paths:
            fields.pop("verified_at", None)
        new_id = key.new_id(self._keys.words(note.text), whole_file=not note.line)
        return fields | {"id": new_id, "source": self._keys.source(note), "import_key": str(key)}

    def _add(
        self,
        note: Note,
        fields: Mapping[str, Any],
        drafted: lifecycle.Draft | None,
        stored: Mapping[str, Memory],
    ) -> None:
        self._refuse_forgotten(note)
        if self._erased.intersection(marks_in(fields["id"])):
            raise MemtoolError(ERASED)
        if same := stored.get(wording(note.text, note.paths)):
            raise MemtoolError(f"already stored as {same.short_id}")
        taken = self._held.paths.__contains__
        memory = lifecycle.create(self._tx, note.text, fields, taken, drafted)
        self._memories[note] = memory._replace(store=self._report.store)
        self._added.add(note)

    def _follow(self, note: Note, key: Key, earlier: Earlier, *, marked: bool) -> None:
        """Take over what changed in the source, unless the user changed the same thing.

        `marked` says that the source asks for a pin, which the first release always gave.
        """
        before, memory = earlier.key, earlier.memory
        if key.content != before.content:
            self._refuse_forgotten(note)
        self._memories[note] = memory
        changes: dict[str, Any] = {}
        after, text = before._replace(pin=before.pin or _pin(marked)), None
        if key.content != before.content:
            present = self._keys.content(memory.title, memory.text, memory.paths)
            if present in (before.content, key.content):
                lifecycle.draft(note.text, {"title": note.title, "paths": note.paths})
                changes = {"title": note.fields.get("title"), "paths": note.paths or None}
                after, text = after._replace(content=key.content), note.text
            else:
                reason = f"it changed, but so did {memory.short_id} in the store, which is kept"
                self._report.skip(note.source.label, reason, note.line, note.last_line)
        # A record read without its successor looks current, so a link is never undone.
        if before.status == memory.status != key.status and not memory.superseded_by:
            changes["status"] = key.status
            after = after._replace(status=key.status)
        if after.pin == _pin(memory.pinned) != key.pin:
            changes["pinned"] = not memory.pinned or None
            after = after._replace(pin=key.pin)
        if key.origin != before.origin and (
            before.origin in self._origins or self._keys.has_moved(earlier, note)
        ):
            changes["source"] = self._keys.source(note)
            after = after._replace(origin=key.origin)
        if not before.pin:
            changes |= self._corrections(note, memory)
        if changes:
            self._amend(note, changes | {"import_key": str(after)}, text)

    def _corrections(self, note: Note, memory: Memory) -> dict[str, Any]:
        """The first release named no source that a client could be asked about.

        It also gave a record the time of its file, where the record or git has a date.
        """
        changes = {}
        if memory.source == secrets.mask(note.source.label):
            changes["source"] = self._keys.source(note)
        dated = note.fields["created"] != note.source.modified
        if dated and "T" in memory.created and note.fields["created"] < memory.created:
            changes["created"] = note.fields["created"]
        return lifecycle.differences(memory, changes)

    def _absorb(self, note: Note, part: Earlier, matches: Matches, *, marked: bool) -> None:
        """Replace a memory that is now a part of a note, whose memory takes over its fields."""
        whole, memory = self._memories[note], part.memory
        pinned_by_user = memory.pinned and (part.key.pin or _pin(marked)) != _pin(True)
        if not matches.is_untouched(part):
            reason = f"this now includes the source of {memory.short_id}, which you changed"
            self._report.warn(note.source.label, f"{reason} and which is kept", note.line)
            if memory.pinned and not (pinned_by_user or note.fields.get("pinned")):
                self._report.updated.append(self._changed(memory, {"pinned": None}))
            return
        self._retire(part, "superseded", {"superseded_by": [whole.id], "import_key": None})
        own = {"tags": memory.tags, "cues": memory.cues}
        changes = lifecycle.additions(whole, own | ({"pinned": True} if pinned_by_user else {}))
        self._amend(note, changes | {"supersedes": lifecycle.linked(whole.supersedes, memory.id)})

    def _retire(self, earlier: Earlier, status: str, changes: Mapping[str, Any]) -> None:
        if earlier.memory.status != status:
            key = str(earlier.key._replace(status=status))
            changes = {"status": status, "import_key": key, **changes}
            self._report.updated.append(self._changed(earlier.memory, changes))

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
        self._memories[note] = self._changed(self._memories[note], changes, text)
        self._updated.add(note)

    def _changed(
        self, memory: Memory, changes: Mapping[str, Any], text: str | None = None
    ) -> Memory:
        if memory.path in self._uncommitted:
            raise MemtoolError(f"{memory.path} has uncommitted edits; run `memtool commit` first")
        self._tx.read(memory.path, edited=True)  # or git would be asked again for each file
        return lifecycle.amend(self._tx, memory, changes, text)

    @cached_property
    def _uncommitted(self) -> set[str]:
        return set(self._tx.repo.uncommitted())


def _pin(pinned: object) -> str:
    return "pinned" if pinned else "unpinned"
