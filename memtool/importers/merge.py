"""Write entries into a store: add the new ones, and update the memories of those seen before."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NamedTuple

from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.importers import ids, matching, pins, replacements, updates
from memtool.importers.entry import Entry
from memtool.importers.keys import ImportKey, Keys, comparable
from memtool.importers.reader import Contents
from memtool.importers.report import Report
from memtool.importers.stored import ImportedMemory, StoreContents
from memtool.progress import Progress
from memtool.store import lifecycle
from memtool.store.transaction import Transaction

_ERASED = "it was erased with `memtool forget`"


class _NewMemory(NamedTuple):
    """The fields for a new entry's memory, and its file. That is None if it is not valid."""

    fields: dict[str, Any]
    draft: lifecycle.Draft | None


class Merge:
    """One import's changes to a transaction.

    `common_fields` are those that every new memory gets, such as its project and its user.
    """

    def __init__(
        self,
        tx: Transaction,
        existing: StoreContents,
        keys: Keys,
        common_fields: Mapping[str, Any],
        report: Report,
    ) -> None:
        self._tx = tx
        self._existing = existing
        self._keys = keys
        self._common_fields = common_fields
        self._report = report
        self._erased = ids.ErasedIds(existing.forgotten_ids, keys)
        # Each entry's memory as it now stands, and the entries for which something was written.
        self._memories: dict[Entry, Memory] = {}
        self._added: set[Entry] = set()
        self._updated: set[Entry] = set()
        # The memories that were changed though they stand for no entry.
        self._other_updates: list[Memory] = []

    def run(self, contents: Contents, progress: Progress) -> None:
        """Write the entries to the transaction, and record the outcome in the report."""
        entries = self._without_erased_parts(contents.entries)
        replaced = replacements.mark_superseded(entries)
        entry_keys, originals = self._without_repeats(entries)
        matches = matching.match(
            entry_keys, contents.sources, self._existing.imported, self._keys, self._tx.repo
        )

        matched_ids = {imported.memory.id for imported in matches.matched()}
        unrelated = [memory for memory in self._existing.visible if memory.id not in matched_ids]
        pins.unpin_excess(entry_keys, unrelated)
        for entry, key in entry_keys.items():
            entry_keys[entry] = key._replace(pinned=entry.pinned)

        self._write_entries(entry_keys, matches, unrelated, progress)
        for imported in matches.dropped:
            with self._report.skip_on_error(imported.memory.source or imported.memory.path):
                self._archive(imported)
        for old, new in replaced:
            with self._report.skip_on_error(old.source.label, old.line):
                self._link(originals.get(old, old), originals.get(new, new))
        self._report_outcome()

    # Choosing the entries

    def _without_erased_parts(self, entries: list[Entry]) -> list[Entry]:
        """Cut what the user has forgotten out of the entries, and return those with text left."""
        remaining = []
        for entry in entries:
            whole_body = entry.body
            self._erased.cut_erased_parts(entry)
            if not entry.body:
                self._skip(entry, _ERASED)
                continue
            if entry.body != whole_body:
                self._skip(entry, "a part of it was erased with `memtool forget`")
            remaining.append(entry)
        return remaining

    def _without_repeats(
        self, entries: list[Entry]
    ) -> tuple[dict[Entry, ImportKey], dict[Entry, Entry]]:
        """Return the key of each distinct entry, and for each repeat the entry that it repeats."""
        entry_keys = {}
        originals = {}
        by_content: dict[str, Entry] = {}
        for entry in entries:
            key = self._keys.key_of(entry)
            if key.content in by_content:
                originals[entry] = by_content[key.content]
                self._skip(entry, f"it repeats {originals[entry].source.label}")
            else:
                by_content[key.content] = entry
                entry_keys[entry] = key
        return entry_keys, originals

    def _write_entries(
        self,
        entry_keys: dict[Entry, ImportKey],
        matches: matching.Matches,
        unrelated: list[Memory],
        progress: Progress,
    ) -> None:
        new_keys = {entry: key for entry, key in entry_keys.items() if entry not in matches.pairs}
        new_memories = self._draft_all(new_keys, progress)
        by_text = {comparable(memory.text, memory.paths): memory for memory in unrelated}
        origins = {key.origin for key in entry_keys.values()}
        for done, (entry, key) in enumerate(entry_keys.items(), 1):
            progress("Importing", done, len(entry_keys))
            with self._skip_on_error(entry):
                if entry in new_memories:
                    self._add(entry, new_memories[entry], by_text)
                    continue
                self._update(entry, key, matches.pairs[entry], origins)
                if entry in self._updated:
                    for part in matches.absorbed.get(entry, []):
                        self._absorb(entry, part)

    # New entries

    def _draft_all(
        self, entry_keys: dict[Entry, ImportKey], progress: Progress
    ) -> dict[Entry, _NewMemory]:
        """Compose and validate the new memories' files all at once, which uses every core."""
        wanted = [(entry.text, self._new_fields(entry, key)) for entry, key in entry_keys.items()]
        drafts = lifecycle.drafts(wanted, lambda done: progress("Checking", done, len(wanted)))
        new_memories = {}
        for entry, (_, fields), draft in zip(entry_keys, wanted, drafts, strict=True):
            new_memories[entry] = _NewMemory(fields, draft)
        return new_memories

    def _new_fields(self, entry: Entry, key: ImportKey) -> dict[str, Any]:
        fields = dict(self._common_fields)
        for name, value in entry.fields.items():
            if value:
                fields[name] = value
        if not entry.pinned:
            fields.pop("pinned", None)
        if not entry.paths:
            fields.pop("verified_at", None)  # there is no code that it could be checked against
        fields["id"] = ids.new_id(entry, key, self._keys)
        fields["source"] = self._keys.source_field(entry)
        fields["import_key"] = str(key)
        return fields

    def _add(self, entry: Entry, new: _NewMemory, stored_by_text: Mapping[str, Memory]) -> None:
        # The transaction refuses forgotten text too, but only on a machine that erased it.
        if self._erased.matches(new.fields["id"]):
            raise MemtoolError(_ERASED)
        same = stored_by_text.get(comparable(entry.text, entry.paths))
        if same:
            raise MemtoolError(f"already stored as {same.short_id}")
        # With no draft, `create` validates the memory again, and raises the reason for the skip.
        memory = lifecycle.create(
            self._tx, entry.text, new.fields, lambda path: path in self._existing.paths, new.draft
        )
        self._memories[entry] = memory._replace(store=self._report.store)
        self._added.add(entry)

    # Entries that were imported before

    def _update(
        self, entry: Entry, key: ImportKey, imported: ImportedMemory, origins: set[str]
    ) -> None:
        memory = imported.memory
        update = updates.decide(entry, key, imported, self._keys, origins)
        if update.has_conflict:
            reason = f"it changed, but so did {memory.short_id} in the store, which is kept"
            self._skip(entry, reason)
        if update.text is not None:
            # A text that is not valid is refused here, where it cannot stop the whole commit.
            lifecycle.draft(update.text, {"title": entry.fields.get("title"), "paths": entry.paths})
        if update.fields:
            memory = self._amend(memory, update.fields, update.text)
            self._updated.add(entry)
        self._memories[entry] = memory

    def _absorb(self, entry: Entry, part: ImportedMemory) -> None:
        """Supersede a memory that is now a part of an entry, whose own memory takes its labels."""
        whole = self._memories[entry]
        memory = part.memory
        pinned_by_user = memory.pinned and not updates.was_pinned_by_import(entry, part)
        if not matching.is_untouched(part, self._keys):
            reason = f"this now includes the source of {memory.short_id}, which you changed"
            entry.source.warn(f"{reason} and which is kept", entry.line)
            if memory.pinned and not pinned_by_user and not entry.pinned:
                self._other_updates.append(self._amend(memory, {"pinned": None}))
            return

        if memory.status != "superseded":
            # Without its key, no later import takes it for the entry's own memory.
            retired = {"status": "superseded", "import_key": None, "superseded_by": [whole.id]}
            self._other_updates.append(self._amend(memory, retired))
        labels: dict[str, Any] = {"tags": memory.tags, "cues": memory.cues}
        if pinned_by_user:
            labels["pinned"] = True
        changes = lifecycle.additions(whole, labels)
        changes["supersedes"] = lifecycle.linked(whole.supersedes, memory.id)
        self._amend_entry(entry, changes)

    def _archive(self, imported: ImportedMemory) -> None:
        """Archive a memory whose lines are no longer read as an entry."""
        if imported.memory.status == "archived":
            return
        changes = {
            "status": "archived",
            "import_key": str(imported.key._replace(status="archived")),
            "reason": "Its source makes no such memory.",
        }
        self._other_updates.append(self._amend(imported.memory, changes))

    # Replacements

    def _link(self, old: Entry, new: Entry) -> None:
        """Write in both memories that one replaced the other."""
        if old is new or old not in self._memories or new not in self._memories:
            return
        # If neither has changed, a link that is missing is one that the user removed.
        if not self._was_written(old) and not self._was_written(new):
            return
        if self._memories[old].status != "superseded":
            return
        self._add_link(old, "superseded_by", new)
        self._add_link(new, "supersedes", old)

    def _add_link(self, entry: Entry, field: str, other: Entry) -> None:
        memory = self._memories[entry]
        linked_ids = getattr(memory, field)
        other_id = self._memories[other].id
        if other_id not in linked_ids:
            # The memory keeps its date, which is the record's own.
            self._amend_entry(entry, {field: [*linked_ids, other_id], "updated": memory.updated})

    def _was_written(self, entry: Entry) -> bool:
        return entry in self._added or entry in self._updated

    # Writing and reporting

    def _amend_entry(self, entry: Entry, changes: Mapping[str, Any]) -> None:
        self._memories[entry] = self._amend(self._memories[entry], changes)
        self._updated.add(entry)

    def _amend(self, memory: Memory, changes: Mapping[str, Any], text: str | None = None) -> Memory:
        if memory.path in self._uncommitted:
            raise MemtoolError(f"{memory.path} has uncommitted edits; run `memtool commit` first")
        # That was just checked, so the transaction need not ask git again for each file.
        self._tx.read(memory.path, edited=True)
        return lifecycle.amend(self._tx, memory, changes, text)

    @cached_property
    def _uncommitted(self) -> set[str]:
        return set(self._tx.repo.uncommitted())

    def _skip(self, entry: Entry, reason: str) -> None:
        self._report.skip(entry.source.label, reason, entry.line, entry.last_line)

    def _skip_on_error(self, entry: Entry) -> AbstractContextManager[None]:
        return self._report.skip_on_error(entry.source.label, entry.line, entry.last_line)

    def _report_outcome(self) -> None:
        for entry, memory in self._memories.items():
            if entry in self._added:
                self._report.added.append(memory)
            elif entry in self._updated:
                self._report.updated.append(memory)
            else:
                self._report.unchanged += 1
        self._report.updated += self._other_updates
