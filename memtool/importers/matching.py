"""Pair each entry with the memory that an earlier import made of it.

The source may have been edited or renamed since, or be cut into rules differently. So these are
tried in turn, each on what is still unpaired:

1. The content is the same, wherever the file is.
2. The file is the same, and the entry is the whole file, contains the memory, or is much like it.
3. The memory's file is gone, and an entry of another file is very much like it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field

from memtool import likeness
from memtool.format import field_rules
from memtool.git.repo import Repo
from memtool.importers import markdown, stored
from memtool.importers.entry import Entry
from memtool.importers.keys import ImportKey, Keys, comparable
from memtool.importers.source import SourceFile
from memtool.importers.stored import ImportedMemory

# How alike an entry must be to a memory that has gone from its file, to count as its rewording.
_SAME_FILE_THRESHOLD = 0.7
_RENAMED_FILE_THRESHOLD = 0.8
_MAX_COMPARISONS = 10_000
_COMPARED_CHARACTERS = 400
_TELLING_LINE_BYTES = 16  # a shorter line, such as a code fence, is in many sections


@dataclass
class Matches:
    # The memory that stands for each entry. A new entry has none.
    pairs: dict[Entry, ImportedMemory] = field(default_factory=dict)
    # Any further memories whose texts are now a part of an entry.
    absorbed: dict[Entry, list[ImportedMemory]] = field(default_factory=dict)
    # Memories that their file no longer gives: deleted rules, and what is no longer read as one.
    dropped: list[ImportedMemory] = field(default_factory=list)

    def matched(self) -> set[ImportedMemory]:
        """Return every memory that is accounted for in one of the three ways."""
        memories = {*self.pairs.values(), *self.dropped}
        for parts in self.absorbed.values():
            memories.update(parts)
        return memories


def match(
    entry_keys: Mapping[Entry, ImportKey],
    sources: list[SourceFile],
    imported: list[ImportedMemory],
    keys: Keys,
    store: Repo,
) -> Matches:
    """Match the entries that were read from `sources` with a store's imported memories."""
    matcher = _Matcher(entry_keys, keys, store)
    unpaired = matcher.pair_by_content(imported)
    if unpaired:
        from_other_files = matcher.pair_within_files(sources, unpaired)
        matcher.pair_across_renames(from_other_files)
        matcher.drop_deleted_rules()
    return matcher.matches


def held_by_teams(
    entries: Iterable[Entry], by_teams: list[ImportedMemory], keys: Keys
) -> dict[Entry, list[ImportedMemory]]:
    """Return, for each entry that a team has imported already, the team's memories of it."""
    if not by_teams:
        return {}
    by_content = {imported.key.content: imported for imported in by_teams}
    by_text = {comparable(one.memory.text, one.memory.paths): one for one in by_teams}
    # A team may have another name for the project, which goes into the hashes.
    keys_by_project = {one.memory.project: keys.for_memory(one.memory) for one in by_teams}

    held = {}
    others = []
    for entry in entries:
        same = by_text.get(comparable(entry.text, entry.paths))
        for team_keys in keys_by_project.values():
            same = by_content.get(team_keys.key_of(entry).content, same)
        if same:
            held[entry] = [same]
        else:
            others.append(entry)

    # An earlier release made a memory of each bullet.
    texts = {imported: imported.memory.text for imported in by_teams}
    for entry, parts in _parts_by_entry(others, texts).items():
        written = comparable(" ".join(texts[part] for part in parts))
        if all(line.rstrip(":：.。") in written for line in entry.plain_lines):
            held[entry] = parts
    return held


def is_untouched(imported: ImportedMemory, keys: Keys) -> bool:
    """Return whether the user would lose nothing if another memory took this one's place."""
    memory = imported.memory
    if field_rules.protected("import", memory) or memory.commands or memory.expires:
        return False
    return memory.status == imported.key.status and _has_imported_content(imported, keys)


def _has_imported_content(imported: ImportedMemory, keys: Keys) -> bool:
    return keys.has_content(imported.memory, imported.key.content)


class _Matcher:
    """Fills in `matches`. Each public method is one of the steps in the module's docstring."""

    def __init__(self, entry_keys: Mapping[Entry, ImportKey], keys: Keys, store: Repo) -> None:
        self.matches = Matches()
        self._entry_keys = entry_keys
        self._keys = keys
        self._store = store
        self._deleted_rules: list[ImportedMemory] = []
        self._original_texts: dict[ImportedMemory, str] = {}

    def pair_by_content(self, imported: list[ImportedMemory]) -> list[ImportedMemory]:
        """Pair the entries whose content was imported before, and return the other memories."""
        by_content = {memory.key.content: memory for memory in imported}
        for entry, key in self._entry_keys.items():
            if key.content in by_content:
                self.matches.pairs[entry] = by_content.pop(key.content)
        return list(by_content.values())

    def pair_within_files(
        self, sources: list[SourceFile], unpaired: list[ImportedMemory]
    ) -> list[ImportedMemory]:
        """Pair each file's entries with its own memories, and return those of other files."""
        memories_by_origin: dict[str, list[ImportedMemory]] = defaultdict(list)
        for memory in unpaired:
            memories_by_origin[memory.key.origin].append(memory)
        entries_by_origin: dict[str, list[Entry]] = defaultdict(list)
        for entry, key in self._entry_keys.items():
            entries_by_origin[key.origin].append(entry)
        files_with_entries = {entry.source.file for entry in self._entry_keys}

        for source in sources:
            for whole_file in (True, False):
                origin = self._keys.origin_hash(source.file, whole_file=whole_file)
                if origin not in memories_by_origin:
                    continue
                entries = entries_by_origin[origin]
                # A file that was read whole and is now cut up, or the reverse, keeps its memories.
                if not entries and source.file in files_with_entries:
                    continue
                self._match_one_file(source, entries, memories_by_origin.pop(origin))

        from_other_files = []
        for memories in memories_by_origin.values():
            from_other_files += memories
        return from_other_files

    def pair_across_renames(self, memories: list[ImportedMemory]) -> None:
        """Pair the new entries with like memories whose files are gone."""
        for whole_file in (True, False):
            entries = self._unpaired(list(self._entry_keys))
            entries = [entry for entry in entries if entry.is_whole_file == whole_file]
            if not entries:
                continue
            orphans = [memory for memory in memories if self._file_is_gone(memory, whole_file)]
            self._pair_reworded(entries, orphans, _RENAMED_FILE_THRESHOLD)

    def drop_deleted_rules(self) -> None:
        """Drop the memories of rules that are in their file no longer, in any wording."""
        self.matches.dropped += self._unmatched(self._deleted_rules)

    def _match_one_file(
        self, source: SourceFile, entries: list[Entry], memories: list[ImportedMemory]
    ) -> None:
        new_entries = self._unpaired(entries)
        if new_entries and new_entries[0].is_whole_file:
            self.matches.pairs[new_entries[0]] = memories[0]
            return
        if new_entries:
            self._pair_containing(new_entries, memories)
            remaining = self._unmatched(memories)
            self._pair_reworded(self._unpaired(entries), remaining, _SAME_FILE_THRESHOLD)
        if source.is_rules:
            self._deleted_rules += self._unmatched(memories)
        else:
            self._find_dropped(source, entries, self._unmatched(memories))

    def _pair_containing(self, entries: list[Entry], memories: list[ImportedMemory]) -> None:
        """Pair each entry with one of the memories that it contains. It absorbs the others."""

        def rank(part: ImportedMemory) -> int:
            # The first takes the entry's text, so the best is one that the user has not changed.
            if is_untouched(part, self._keys):
                return 0
            # Next is one with an edited text, which is then kept as the user wrote it.
            if not _has_imported_content(part, self._keys):
                return 1
            return 2

        for entry, parts in _parts_by_entry(entries, self._texts(memories)).items():
            parts.sort(key=rank)
            self.matches.pairs[entry] = parts[0]
            self.matches.absorbed[entry] = parts[1:]

    def _pair_reworded(
        self, entries: list[Entry], memories: list[ImportedMemory], threshold: float
    ) -> None:
        """Pair entries with the memories that are like them, the most alike first."""
        if len(entries) * len(memories) > _MAX_COMPARISONS:
            return
        texts = self._texts(memories)
        scores = {}
        for entry in entries:
            for memory, text in texts.items():
                score = _likeness(entry, text, threshold)
                if score >= threshold:
                    scores[entry, memory] = score
        taken = set()
        for entry, memory in sorted(scores, key=lambda pair: -scores[pair]):
            if entry not in self.matches.pairs and memory not in taken:
                self.matches.pairs[entry] = memory
                taken.add(memory)

    def _find_dropped(
        self, source: SourceFile, entries: list[Entry], memories: list[ImportedMemory]
    ) -> None:
        """Find the memories whose lines the file still has, but in none of its entries."""
        texts = {}
        for memory in memories:
            # Where a file gives no entry at all, only the first release's reading is corrected.
            may_drop = bool(entries) or memory.key.is_from_first_release
            if may_drop and is_untouched(memory, self._keys):
                texts[memory] = memory.memory.text
        in_an_entry = set()
        for parts in _parts_by_entry(entries, texts).values():
            in_an_entry.update(parts)
        file_lines = set(markdown.plain_lines(source.text))
        for memory, text in texts.items():
            if memory not in in_an_entry and _is_made_of(text, file_lines):
                self.matches.dropped.append(memory)

    def _file_is_gone(self, imported: ImportedMemory, whole_file: bool) -> bool:
        """Return whether a memory came from a file in this location, which is no longer there."""
        for file in self._keys.location.possible_files(imported.memory.source or ""):
            is_its_file = self._keys.origin_hash(file, whole_file=whole_file) == imported.key.origin
            if is_its_file and not os.path.lexists(file):
                return True
        return False

    def _unpaired(self, entries: list[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry not in self.matches.pairs]

    def _unmatched(self, memories: list[ImportedMemory]) -> list[ImportedMemory]:
        matched = self.matches.matched()
        return [memory for memory in memories if memory not in matched]

    def _texts(self, memories: list[ImportedMemory]) -> dict[ImportedMemory, str]:
        """Return the text that each memory was imported with."""
        for imported in memories:
            if imported in self._original_texts:
                continue
            if _has_imported_content(imported, self._keys):
                self._original_texts[imported] = imported.memory.text
            else:
                self._original_texts[imported] = stored.text_as_imported(self._store, imported)
        return {imported: self._original_texts[imported] for imported in memories}


def _parts_by_entry(
    entries: list[Entry], texts: dict[ImportedMemory, str]
) -> dict[Entry, list[ImportedMemory]]:
    """Return, for each entry that has any, the memories whose text is a part of it."""
    entries_by_line: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        for line in entry.plain_lines:
            entries_by_line[line].append(entry)

    parts: dict[Entry, list[ImportedMemory]] = defaultdict(list)
    for imported, text in texts.items():
        lines = markdown.plain_lines(text)
        if not lines:
            continue
        # Only an entry that has the memory's last line needs a closer look.
        containing = []
        for line in _without_context(lines[-1]):
            for entry in entries_by_line[line]:
                same_paths = entry.paths == list(imported.memory.paths)
                if same_paths and _is_made_of(text, entry.plain_lines):
                    containing.append(entry)
        if containing:
            same_context = [entry for entry in containing if text.startswith(entry.context)]
            best = (same_context or containing)[0]
            parts[best].append(imported)
    return parts


def _is_made_of(text: str, lines: Set[str]) -> bool:
    """Return whether each line of a memory's text, apart from its context, is among these."""
    first, *rest = markdown.plain_lines(text) or [""]
    if not lines >= set(rest):
        return False
    if rest and first.endswith(":"):  # the context has the first line to itself
        return True
    return not lines.isdisjoint(_without_context(first))


def _without_context(line: str) -> list[str]:
    """Return the line, and what follows each `: ` in it, as any of these may end the context."""
    choices = [line]
    for colon in re.finditer(": ", line[:2000]):
        choices.append(line[colon.end() :])
    return choices


def _likeness(entry: Entry, text: str, threshold: float) -> float:
    """Return how alike an entry and a memory's text are, leaving their headings aside."""
    if text == entry.body or text.endswith((f": {entry.body}", f"\n{entry.body}")):
        return 1  # it is the same rule under a renamed heading
    old = text.removeprefix(entry.context)[:_COMPARED_CHARACTERS]
    new = entry.body[:_COMPARED_CHARACTERS]
    ratio = likeness.character_ratio(old.lower(), new.lower(), threshold)
    if entry.source.is_rules and _is_same_section(entry, text):
        return max(ratio, _SAME_FILE_THRESHOLD)
    return ratio


def _is_same_section(entry: Entry, text: str) -> bool:
    """Return whether a memory's text has an entry's headings, or a whole line in common with it."""
    headings = entry.context.strip()
    if headings and text.startswith(headings):
        return True
    shared = entry.plain_lines.intersection(markdown.plain_lines(text))
    return any(len(line.encode()) >= _TELLING_LINE_BYTES for line in shared)
