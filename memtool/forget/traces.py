"""Where forgotten memories are in a history, and what each file and message becomes without them.

Every clone works this out for itself, from the tombstones alone. Equal histories give equal
results, so clones that erase separately still share their commits afterwards.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

from memtool.errors import MemtoolError
from memtool.forget import tombstones
from memtool.forget.tombstones import Line
from memtool.forget.versions import Past, Versions
from memtool.format import document, refs
from memtool.format.refs import UUID
from memtool.format.unchecked import BLANK, LINK, RawFile, is_derived
from memtool.git import log
from memtool.git.log import Commit
from memtool.git.repo import Entry

REPLACEMENTS = ("supersedes", "superseded_by")  # the links that a `reason` is about
MIN_TEXT_BYTES, MIN_TITLE_BYTES = 8, 20  # anything shorter turns up by chance


class Traces:
    """Where the memories with the tombstones `wanted` appear in a history.

    `erased` versions are removed, and `scrubbed` ones lose their links to them. `affected` commits
    hold either kind, or follow a commit that does. `loose` files are to be erased but are in no
    commit. `wanted` is extended by the other ids that the memories have had.
    """

    def __init__(
        self,
        past: Past,
        wanted: tombstones.Tombstones,
        head: Collection[Entry] = (),
        loose: Iterable[RawFile] = (),
    ) -> None:
        self.past, self.wanted, self.loose = past, wanted, list(loose)
        versions = Versions(past)
        while True:
            self._lines = {i: tombstones.lines(i, marks) for i, marks in self.wanted.items()}
            self._added_at: dict[Line, int] = {}
            self._known = self._knowledge()
            concurrent = list(self._concurrent())
            found = versions.around(entry for entry, covered in concurrent if covered)
            self.erased = {entry: note for entry, note in past.notes.items() if entry in found}
            if not (others := [n for n in self.erased.values() if n.id not in self.wanted]):
                break
            self.wanted = tombstones.extended(self.wanted, others)
        self.at_head = {entry.path: self.erased[entry] for entry in head if entry in self.erased}
        # A link that may mean a memory that stays is left alone.
        namesakes = {past.notes[entry].id for entry, _ in concurrent if entry not in self.erased}
        self._gone = {note.id for note in self.notes} - namesakes
        self._spared = [past.notes[e] for e in head if e in past.notes and e not in self.erased]
        self._labels = _labels(self.erased.values())
        if self._labels:
            self._labels -= _labels(self._spared)
        self.scrubbed = dict(self._find_scrubbed())
        self.affected: dict[str, Commit] = {}
        for step in past.steps:
            changed = (after in self.erased or after in self.scrubbed for _, after in step.changes)
            if any(parent in self.affected for parent in step.parents) or any(changed):
                self.affected[step.commit] = step

    @property
    def notes(self) -> list[RawFile]:
        return [*self.erased.values(), *self.loose]

    @cached_property
    def phrases(self) -> set[str]:
        """The titles and texts to look for in files that may quote these memories."""
        said = [(note.body, MIN_TEXT_BYTES) for note in self.notes]
        said += [(note.title, MIN_TITLE_BYTES) for note in self.notes]
        tidied = ((" ".join(text.casefold().split()).rstrip("….。"), least) for text, least in said)
        return {text for text, least in tidied if len(text.encode()) >= least}

    def _scrub(self, note: RawFile) -> bytes:
        """Another file's content, without its links to these memories and their `reason`."""
        data = note.data
        changes: dict[str, object] = {}
        for field in (*REPLACEMENTS, "conflicts_with"):
            kept = [link for link in note.links(field) if not self._is_dead(link, note)]
            if kept != note.links(field):
                changes[field] = kept or None
        if changes.keys() & REPLACEMENTS:
            changes["reason"] = None
        if changes:
            with suppress(MemtoolError):
                data = document.amend(note.path, data, changes)
        return LINK.sub(self._unlink, data) if self._labels else data

    def quoted_in(self, data: bytes) -> bool:
        text = " ".join(data.decode(errors="replace").casefold().split())
        return any(phrase in text for phrase in self.phrases)

    def message(self, step: Commit, text: str) -> str:
        """An affected commit's new message. If it changed an erased memory, little is kept."""
        text = LINK.sub(self._unlink, text.encode()).decode()
        trailers = log.trailers(text)
        if not any(entry in self.erased for change in step.changes for entry in change):
            return text if trailers else self.without_names(text)
        ids = {value for name, value in trailers if name == "Id"}
        about_others = ids and ids.isdisjoint(self.wanted)
        names = ("Action", "Id", "Supersedes", *("Source", "Session", "Actor") * bool(about_others))
        kept = [f"Memtool-{n}: {v}" for n, v in trailers if n in names and v not in self.wanted]
        action = dict(trailers).get("Action", "change").capitalize()
        subject = text.partition("\n")[0] if about_others else f"{action}: {BLANK}"
        return "\n".join([subject, "", *kept]).rstrip() + "\n"

    def without_names(self, text: str) -> str:
        return self._names.sub(BLANK, text)

    @cached_property
    def _names(self) -> re.Pattern[str]:
        names = {name for n in self.erased.values() for name in (n.title, f"{n.name}.md") if name}
        choices = "|".join(map(re.escape, sorted(names, key=lambda name: (-len(name), name))))
        return re.compile(rf"(?<!\w)(?:{choices or '(?!)'})(?!\w)", re.ASCII)

    def _unlink(self, link: re.Match[bytes]) -> bytes:
        target = unquote(link[1] or link[2]).strip().casefold().removesuffix(".md")
        named = "://" not in target and {target, target.rpartition("/")[2]} & self._labels
        return BLANK.encode() if named else link[0]

    def _is_dead(self, link: str, origin: RawFile) -> bool:
        ids = re.findall(UUID, link.lower()) or self._links.all([link], origin.target)
        return not self._gone.isdisjoint(ids)

    @cached_property
    def _links(self) -> refs.Links:
        return refs.Links(note.target for note in [*self.notes, *self._spared])

    def _knowledge(self) -> dict[str, frozenset[Line]]:
        """For each commit, the tombstone lines that it or one of its ancestors added."""
        known: dict[str, frozenset[Line]] = {}
        for step in self.past.steps:
            written = {new: tombstones.id_of(new.path) for _, new in step.changes if new}
            records = [(i, tombstones.parse(self.past.content[e])) for e, i in written.items() if i]
            added = frozenset(line for record in records for line in tombstones.lines(*record))
            for line in added:
                self._added_at.setdefault(line, step.authored)
            earlier = [known.get(parent, frozenset()) for parent in step.parents]
            unchanged = len(earlier) == 1 and not added
            known[step.commit] = earlier[0] if unchanged else added.union(*earlier)
        return known

    def _precedes(self, step: Commit, line: Line) -> bool:
        """Whether a commit was written without this line, even if a rebase has since moved it."""
        if line not in self._known[step.commit]:
            return True
        recognisable = bool(line.marks) or not is_derived(line.id)
        return recognisable and step.committed > step.authored <= self._added_at[line]

    def _concurrent(self) -> Iterator[tuple[Entry, bool]]:
        """Each version that is older than a tombstone of its id, and whether that covers it."""
        seen: set[Entry] = set()
        for step in self.past.steps:
            for _, after in step.changes:
                note = self.past.notes.get(after) if after else None
                inherited = len(step.parents) > 1 and after in seen
                if after and note and note.id in self.wanted and not inherited:
                    seen.add(after)
                    if lines := [n for n in self._lines[note.id] if self._precedes(step, n)]:
                        yield after, any(line.covers(note) for line in lines)

    def _find_scrubbed(self) -> Iterator[tuple[Entry, bytes]]:
        lines = {line for note in self.erased.values() for line in self._lines[note.id]}
        seen: set[Entry] = set(self.erased)
        for step in self.past.steps:
            if not any(self._precedes(step, line) for line in lines):
                continue
            for _, after in step.changes:
                if after and after not in seen and after in self.past.texts:
                    seen.add(after)
                    note = self.past.texts[after]
                    if (cleaned := self._scrub(note)) != note.data:
                        yield after, cleaned

    def _erases(self, note: RawFile, ids: Collection[str]) -> bool:
        """Whether an uncommitted file is one of the memories `ids`, and not just a namesake."""
        if not (note.is_memory and note.id in ids):
            return False
        same = (other.mark == note.mark for other in self.notes)
        return not is_derived(note.id) or note.path in self.at_head or any(same)

    def clean(self, path: str, data: bytes | None, ids: Collection[str]) -> bytes | None:
        """An uncommitted file's content after the erasure; None if it is to be deleted."""
        if data is None or not path.lower().endswith(".md"):
            return data
        note = RawFile(path, data)
        return None if self._erases(note, ids) else self._scrub(note)


def _labels(notes: Iterable[RawFile]) -> set[str]:
    """The names and titles by which a link may refer to these files."""
    return {label.casefold() for n in notes for label in (n.name, n.title)}
