"""Which earlier memory stands for which note, after the source or the way of reading it changed."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cache

from memtool.git.repo import Repo
from memtool.importers import holdings
from memtool.importers.holdings import Earlier, Key
from memtool.importers.keys import Keys
from memtool.importers.source import Note, SourceFile, plain_lines

_REWORDED = 0.7  # the likeness at which a new rule is taken for one that has gone from its file
_REWORDED_ELSEWHERE = 0.8  # the same, where the file has another name too
_MAX_COMPARISONS = 10_000


class Matches:
    """`pairs` has the memory that stands for each note.

    `absorbed` has further memories that are now a part of a note. `dropped` are those whose lines
    are still in their file, but make no memory any more.
    """

    def __init__(
        self,
        notes: Mapping[Note, Key],
        sources: list[SourceFile],
        earlier: list[Earlier],
        keys: Keys,
        store: Repo,
    ) -> None:
        self._keys = keys
        self._imported = cache(
            lambda e: e.memory.text if keys.is_unedited(e) else holdings.imported_text(store, e)
        )
        by_content = {one.key.content: one for one in earlier}
        self.pairs = {
            n: by_content.pop(k.content) for n, k in notes.items() if k.content in by_content
        }
        self.absorbed: dict[Note, list[Earlier]] = {}
        self.dropped: list[Earlier] = []
        gone: dict[str, list[Earlier]] = defaultdict(list)
        for one in by_content.values():
            gone[one.key.origin].append(one)
        if not gone:
            return
        by_origin: dict[str, list[Note]] = defaultdict(list)
        for note, key in notes.items():
            by_origin[key.origin].append(note)
        fruitful = {note.source.file for note in notes}
        for source in sources:
            for whole_file in (True, False):
                origin = keys.origin(source.file, whole_file=whole_file)
                if origin in gone and (by_origin[origin] or source.file not in fruitful):
                    self._within_file(source, by_origin[origin], gone.pop(origin))
        self._across_renames(notes, [one for rest in gone.values() for one in rest])

    def is_untouched(self, earlier: Earlier) -> bool:
        """Whether the user would lose nothing if another memory took its place."""
        memory = earlier.memory
        same_status = memory.status == earlier.key.status
        own = memory.guard or memory.commands or memory.expires
        return same_status and not own and self._keys.is_unedited(earlier)

    def _within_file(self, source: SourceFile, notes: list[Note], gone: list[Earlier]) -> None:
        fresh = [note for note in notes if note not in self.pairs]
        if fresh and not fresh[0].line:
            self.pairs[fresh[0]] = gone[0]
            return
        if fresh:
            for note, parts in _containing(fresh, self._texts(gone)).items():
                parts.sort(
                    key=lambda part: (not self.is_untouched(part), self._keys.is_unedited(part))
                )
                self.pairs[note], *self.absorbed[note] = parts
            fresh = [note for note in fresh if note not in self.pairs]
            self.pairs |= _reworded(fresh, self._texts(self._unclaimed(gone)), _REWORDED)
        left = {one: one.memory.text for one in self._unclaimed(gone) if self.is_untouched(one)}
        # Where a file gives nothing now, only the first release's reading of it is corrected.
        left = {one: text for one, text in left.items() if notes or not one.key.pin}
        repeated = {one for parts in _containing(notes, left).values() for one in parts}
        lines = set(plain_lines(source.text))
        self.dropped += [
            e for e, text in left.items() if e not in repeated and _is_drawn_from(text, lines)
        ]

    def _across_renames(self, notes: Iterable[Note], gone: list[Earlier]) -> None:
        for whole_file in (True, False):
            if fresh := [n for n in notes if n not in self.pairs and whole_file == (not n.line)]:
                lost = [e for e in gone if self._keys.has_lost_file(e, whole_file=whole_file)]
                self.pairs |= _reworded(fresh, self._texts(lost), _REWORDED_ELSEWHERE)

    def _unclaimed(self, gone: list[Earlier]) -> list[Earlier]:
        claimed = {*self.pairs.values(), *(e for parts in self.absorbed.values() for e in parts)}
        return [one for one in gone if one not in claimed]

    def _texts(self, gone: list[Earlier]) -> dict[Earlier, str]:
        return {one: self._imported(one) for one in gone}


def _containing(notes: list[Note], gone: dict[Earlier, str]) -> dict[Note, list[Earlier]]:
    """The earlier memories that are now a part of each note. `gone` gives their imported texts."""
    by_line: dict[str, list[Note]] = defaultdict(list)
    for note in notes:
        for line in note.lines:
            by_line[line].append(note)
    found: dict[Note, list[Earlier]] = defaultdict(list)
    for earlier, text in gone.items():
        tails = _tails(plain_lines(text)[-1]) if plain_lines(text) else []
        holders = [
            (text.startswith(note.context), note)
            for tail in tails
            for note in by_line[tail]
            if note.paths == list(earlier.memory.paths) and _is_drawn_from(text, note.lines)
        ]
        if holders:
            found[max(holders, key=lambda holder: holder[0])[1]].append(earlier)
    return found


def _is_drawn_from(text: str, lines: Set[str]) -> bool:
    """Whether each line of a memory is one of these, leaving aside the headings that lead it."""
    first, *rest = plain_lines(text) or [""]
    only_headings = bool(rest) and first.endswith(":")
    return (only_headings or not lines.isdisjoint(_tails(first))) and lines >= set(rest)


def _reworded(notes: list[Note], gone: dict[Earlier, str], least: float) -> dict[Note, Earlier]:
    """Pair notes with the earlier memories that are most like them."""
    if len(notes) * len(gone) > _MAX_COMPARISONS:
        return {}
    scored = [(_likeness(n, text, least), n, e) for n in notes for e, text in gone.items()]
    pairs: dict[Note, Earlier] = {}
    for likeness, note, earlier in sorted(scored, key=lambda entry: -entry[0]):
        if likeness >= least and note not in pairs and earlier not in pairs.values():
            pairs[note] = earlier
    return pairs


def _tails(line: str) -> Iterable[str]:
    return [line, *(line[colon.end() :] for colon in re.finditer(": ", line[:2000]))]


def _likeness(note: Note, text: str, least: float) -> float:
    """Shared headings do not count, and a rule under a renamed heading is the same rule."""
    if text == note.body or text.endswith((f": {note.body}", f"\n{note.body}")):
        return 1
    old, new = text.removeprefix(note.context), note.body
    matcher = difflib.SequenceMatcher(None, old[:400].lower(), new[:400].lower(), autojunk=False)
    return matcher.ratio() if matcher.quick_ratio() >= least else 0
