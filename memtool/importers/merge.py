"""Write entries into a store: add the new ones, and update the memories of those seen before."""

from collections import defaultdict
from collections.abc import Mapping, Set
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NamedTuple

from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.memory import RETIRED, Memory
from memtool.importers import (
    ids,
    line_merge,
    markdown,
    matching,
    pins,
    replacements,
    stored,
    updates,
)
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


class Constraints(NamedTuple):
    """What an import of a repository's own files must respect, besides what the store holds."""

    # The ids of the memories that another branch or worktree still has as they are.
    held_elsewhere: Set[str] = frozenset()
    # The ids of memories whose files are gone, or are no longer read.
    orphans: Set[str] = frozenset()
    # The `content` hashes and the ids for which the user has undone a change.
    undone: Set[str] = frozenset()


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
        constraints: Constraints,
    ) -> None:
        self._constraints = constraints
        # For each entry, the ids of the memories that stand for it, in any store.
        self.held: dict[Entry, list[str]] = defaultdict(list)
        # The memories whose source is gone, and that stay because the user has changed them.
        self.kept: list[Memory] = []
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
        matches, earlier_versions = self._match(entry_keys, contents)
        self._leave_to_teams(entry_keys, matches)

        matched_ids = {imported.memory.id for imported in matches.matched()}
        matched_ids.update(imported.memory.id for imported in earlier_versions.values())
        unrelated = [memory for memory in self._existing.visible if memory.id not in matched_ids]
        pins.unpin_excess(entry_keys, unrelated)
        for entry, key in entry_keys.items():
            entry_keys[entry] = key._replace(pinned=entry.pinned)

        for entry, imported in earlier_versions.items():
            if entry in entry_keys:
                entry_keys[entry] = self._inherit(entry, entry_keys[entry], imported)
        self._write_entries(entry_keys, matches, unrelated, progress)

        orphans = []
        for imported in self._existing.imported:
            memory_id = imported.memory.id
            if memory_id in self._constraints.orphans and memory_id not in matched_ids:
                orphans.append(imported)
        for imported in matches.dropped + orphans:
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

    def _match(
        self, entry_keys: dict[Entry, ImportKey], contents: Contents
    ) -> tuple[matching.Matches, dict[Entry, ImportedMemory]]:
        """Return the matches, and the other branches' memories of which entries are new versions.

        A memory that another branch holds is paired only with an entry that is just like it.
        """
        contents_here = {key.content for key in entry_keys.values()}
        free = []
        reserved = []
        for imported in self._existing.imported:
            if self._is_held_elsewhere(imported) and imported.key.content not in contents_here:
                reserved.append(imported)
            else:
                free.append(imported)
        repo = self._tx.repo
        matches = matching.match(entry_keys, contents.sources, free, self._keys, repo)
        new_keys = {entry: key for entry, key in entry_keys.items() if entry not in matches.pairs}
        versions = matching.match(new_keys, contents.sources, reserved, self._keys, repo)
        return matches, versions.pairs

    def _leave_to_teams(
        self, entry_keys: dict[Entry, ImportKey], matches: matching.Matches
    ) -> None:
        """Take out of `entry_keys` the new entries that a team's store has already."""
        by_teams = self._existing.imported_by_teams
        for entry, parts in matching.held_by_teams(entry_keys, by_teams, self._keys).items():
            self.held[entry] += [part.memory.id for part in parts]
            if entry not in matches.pairs:
                del entry_keys[entry]
                self._skip(entry, f"the team store {parts[0].memory.store} has it already")

    def _inherit(self, entry: Entry, key: ImportKey, earlier: ImportedMemory) -> ImportKey:
        """Give a rule's new version what the user added to the earlier one. Return its key."""
        memory = earlier.memory
        for name in (*field_rules.label_lists(), "guard", "expires", "importance"):
            if name != "paths" and getattr(memory, name):
                entry.fields[name] = getattr(memory, name)
        if memory.pinned and not updates.was_pinned_by_import(entry, earlier):
            entry.fields["pinned"] = True
        if memory.status != earlier.key.status and not memory.active:
            entry.fields["status"] = "archived"  # the user has retired this rule
        if self._keys.has_content(memory, earlier.key.content) or not entry.source.is_rules:
            return key
        key = key._replace(lines=line_merge.line_hashes(entry.text))
        entry.body = updates.merged_text(entry, earlier, self._tx.repo).text
        entry.context = ""
        return key

    def _is_held_elsewhere(self, imported: ImportedMemory) -> bool:
        return imported.memory.id in self._constraints.held_elsewhere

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
            held = self.held[entry]
            was_undone = key.content in self._constraints.undone
            with self._skip_on_error(entry):
                if entry in new_memories:
                    if not was_undone:
                        self._add(entry, new_memories[entry], by_text)
                        held.append(self._memories[entry].id)
                    continue
                paired = matches.pairs[entry]
                if self._is_held_elsewhere(paired):
                    # Of two branches that differ only in a record's status, the first one counts.
                    self._memories[entry] = paired.memory
                    if key.status == "active" or paired.key.status != "active":
                        held.append(paired.memory.id)
                    continue
                parts = matches.absorbed.get(entry, [])
                if was_undone:
                    held += [imported.memory.id for imported in (paired, *parts)]
                    continue
                self._update(entry, key, paired, origins)
                held += [imported.memory.id for imported in (paired, *parts)]
                if entry in self._updated:
                    self._absorb_all(entry, key, parts)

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
            self.held[entry].append(same.id)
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
        update = updates.decide(entry, key, imported, self._keys, origins, self._tx.repo)
        if update.has_conflict:
            reason = f"it changed, but so did {memory.short_id} in the store, which is kept"
            self._skip(entry, reason)
            self._report.conflicts.append(self._report.skipped[-1])
        if update.text is not None:
            # A text that is not valid is refused here, where it cannot stop the whole commit.
            lifecycle.draft(update.text, {"title": entry.fields.get("title"), "paths": entry.paths})
        if update.fields:
            memory = self._amend(memory, update.fields, update.text)
            self._updated.add(entry)
        self._memories[entry] = memory

    def _absorb_all(self, entry: Entry, key: ImportKey, parts: list[ImportedMemory]) -> None:
        """Absorb the parts. The bullet of one that the user reworded or retired is left out."""
        overruled = []
        for part in parts:
            self._absorb(entry, part)
            is_retired = part.memory.status != part.key.status
            if is_retired or not self._keys.has_content(part.memory, part.key.content):
                overruled.append(comparable(stored.text_as_imported(self._tx.repo, part)))
        if not overruled:
            return

        def is_overruled(item: markdown.Block) -> bool:
            return any(f" {text}".endswith(f" {comparable(item.text)}") for text in overruled)

        whole = self._memories[entry]
        text = markdown.without_bullets(whole.text, is_overruled)
        merged_key = key._replace(lines=line_merge.line_hashes(entry.text))
        self._memories[entry] = self._amend(whole, {"import_key": str(merged_key)}, text)

    def _absorb(self, entry: Entry, part: ImportedMemory) -> None:
        """Supersede a memory that is now a part of an entry, whose own memory takes its labels."""
        whole = self._memories[entry]
        memory = part.memory
        pinned_by_user = memory.pinned and not updates.was_pinned_by_import(entry, part)
        if not matching.is_untouched(part, self._keys):
            reason = f"this now includes the source of {memory.short_id}, which you changed"
            entry.source.warn(f"{reason} and which is kept", entry.line)
            own: dict[str, Any] = {"import_key": None}  # from now on it is the user's own
            if memory.pinned and not pinned_by_user and not entry.pinned:
                own["pinned"] = None
            self._other_updates.append(self._amend(memory, own))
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
        """Archive a memory that its source no longer gives, unless the user has changed it."""
        memory = imported.memory
        if memory.status in RETIRED or self._is_held_elsewhere(imported):
            return
        if memory.id in self._constraints.undone:
            self.kept.append(memory)
            return
        users_lines = self._users_lines(imported)
        if self._has_users_work(imported, users_lines) and not self._has_heir(memory, users_lines):
            self._keep_for_user(memory, users_lines)
            return
        changes = {
            "status": "archived",
            "import_key": str(imported.key._replace(status="archived")),
            "reason": f"No longer in {memory.source or 'its source'}.",
        }
        self._other_updates.append(self._amend(imported.memory, changes))

    def _users_lines(self, imported: ImportedMemory) -> list[str]:
        if self._keys.has_content(imported.memory, imported.key.content):
            return []
        return updates.users_lines(imported, self._tx.repo)

    def _has_users_work(self, imported: ImportedMemory, users_lines: list[str]) -> bool:
        """Return whether the user has written in a memory, made it a guard, or restored it."""
        memory = imported.memory
        was_restored = imported.key.status in RETIRED
        return bool(users_lines or field_rules.protected("import", memory)) or was_restored

    def _has_heir(self, old: Memory, users_lines: list[str]) -> bool:
        """Return whether a version made for another branch has all of the user's work."""
        protected = field_rules.protected("import", old)
        for memory in self._memories.values():
            has_lines = set(users_lines) <= set(memory.text.split("\n"))
            has_fields = field_rules.protected("import", memory) == protected
            has_work = bool(users_lines or protected) and has_lines and has_fields
            if has_work and memory.source == old.source:
                return True
        return False

    def _keep_for_user(self, memory: Memory, users_lines: list[str]) -> None:
        """Make a memory the user's own, without the bullets that only its source had."""

        def is_from_source(item: markdown.Block) -> bool:
            return set(markdown.plain_lines(item.text)).isdisjoint(own_lines)

        own_lines = markdown.plain_lines("\n".join(users_lines))
        text = markdown.without_bullets(memory.text, is_from_source) if users_lines else None
        # Without its source, a client that reads that file by itself is given the memory too.
        kept = self._amend(memory, {"import_key": None, "source": None}, text)
        self.kept.append(kept)
        self._other_updates.append(kept)
        reason = f"it no longer has {memory.short_id}, which you changed and which is kept"
        self._report.warn(memory.source or memory.path, reason)
        self._report.conflicts.append(self._report.warnings[-1])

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
