"""Where forgotten memories are in a history, and what each file and message becomes without them.

Every clone works this out for itself, from the ids alone. Equal histories give equal results, so
clones that erase separately still share their commits afterwards.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

from memtool.errors import MemtoolError
from memtool.sharing import tombstones
from memtool.sharing.notes import Note
from memtool.sharing.past import Past, Step
from memtool.store import document
from memtool.store.git import Entry

BLANK = "(forgotten)"
LINKS = ("supersedes", "superseded_by")
MIN_TEXT_BYTES, MIN_TITLE_BYTES = 8, 20  # anything shorter turns up by chance
_LINK = re.compile(
    rb"\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]|\[[^\[\]\n]*\]\(<?([^()<>#\n]+\.md)[^()\n]*\)"
)


class Traces:
    """`wanted` grows by the other ids that these memories have had; `alive` are HEAD's ids.

    `doomed` versions are erased, and `scrubbed` ones replaced. `tainted` commits hold one of
    either, or follow one that does. `loose` are doomed notes that are in no commit.
    """

    def __init__(self, past: Past, wanted: tombstones.Tombstones, alive: Collection[str]) -> None:
        self.past, self.wanted = past, dict(wanted)
        self.doomed: dict[Entry, Note] = {}
        self.loose: list[Note] = []
        while True:
            self._known = self._knowledge()
            self._find_doomed()
            if not (others := set(self._other_ids(alive)) - set(self.wanted)):
                break
            self.wanted |= dict.fromkeys(others, 1)
        spared = (note for entry, note in past.notes.items() if entry not in self.doomed)
        self._labels = _labels(self.doomed.values())
        if self._labels:  # a link that may mean a memory that stays is left alone
            self._labels -= _labels(note for note in spared if note.id in alive)
        self.scrubbed = dict(self._find_scrubbed())
        self.tainted: dict[str, Step] = {}
        for step in past.steps:
            changed = (after in self.doomed or after in self.scrubbed for _, after in step.changes)
            if any(parent in self.tainted for parent in step.parents) or any(changed):
                self.tainted[step.commit] = step

    @property
    def notes(self) -> list[Note]:
        return [*self.doomed.values(), *self.loose]

    @cached_property
    def phrases(self) -> set[str]:
        """The titles and texts, by which a quotation is known."""
        said = [(note.body, MIN_TEXT_BYTES) for note in self.notes]
        said += [(note.title, MIN_TITLE_BYTES) for note in self.notes]
        tidied = ((" ".join(text.casefold().split()).rstrip("….。"), least) for text, least in said)
        return {text for text, least in tidied if len(text.encode()) >= least}

    def scrub(self, note: Note, data: bytes) -> bytes:
        """Another file, without its links to the forgotten, or the reason given for such a link."""
        changes: dict[str, object] = {}
        for field in LINKS:
            kept = [link for link in note.links(field) if link not in self.wanted]
            if kept != note.links(field):
                changes |= {field: kept or None, "reason": None}
        if changes:
            with suppress(MemtoolError):
                data = document.amend(note.path, data, changes)
        return _LINK.sub(self._unlink, data) if self._labels else data

    def quoted_in(self, data: bytes) -> bool:
        text = " ".join(data.decode(errors="replace").casefold().split())
        return any(phrase in text for phrase in self.phrases)

    def message(self, step: Step, text: str) -> str:
        """A tainted commit's message. One that changed a forgotten memory keeps the bare facts."""
        text = _LINK.sub(self._unlink, text.encode()).decode()
        trailers = re.findall(r"(?m)^Memtool-(\w+): (.*)$", text)
        if not any(entry in self.doomed for change in step.changes for entry in change):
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
        names = {name for n in self.doomed.values() for name in (n.title, f"{n.name}.md") if name}
        choices = "|".join(map(re.escape, sorted(names, key=lambda name: (-len(name), name))))
        return re.compile(rf"(?<!\w)(?:{choices or '(?!)'})(?!\w)", re.ASCII)

    def _unlink(self, link: re.Match[bytes]) -> bytes:
        target = unquote(link[1] or link[2]).strip().casefold().removesuffix(".md")
        named = "://" not in target and {target, target.rpartition("/")[2]} & self._labels
        return BLANK.encode() if named else link[0]

    def _knowledge(self) -> dict[str, frozenset[str]]:
        """For each commit, the wanted tombstones that it comes after."""
        known: dict[str, frozenset[str]] = {}
        for step in self.past.steps:
            laid = frozenset(
                memory_id
                for _, after in step.changes
                if after
                and (memory_id := tombstones.id_of(after.path)) in self.wanted
                and tombstones.times(self.past.content[after.blob]) >= self.wanted[memory_id]
            )
            earlier = [known.get(parent, frozenset()) for parent in step.parents]
            known[step.commit] = (
                earlier[0] if len(earlier) == 1 and not laid else laid.union(*earlier)
            )
        return known

    def _find_doomed(self) -> None:
        """Versions from before the tombstone, and whatever was made from those."""
        seen: set[Entry] = set()
        for step in self.past.steps:
            carried = {self.doomed[old].id for old, _ in step.changes if old in self.doomed}
            for _, after in step.changes:
                note = self.past.notes.get(after) if after else None
                inherited = len(step.parents) > 1 and after in seen
                if after and note and note.id in self.wanted and not inherited:
                    seen.add(after)
                    if note.id in carried or note.id not in self._known[step.commit]:
                        self.doomed[after] = note

    def _other_ids(self, alive: Collection[str]) -> Iterator[str]:
        """A hand-written file's id changes with its name, and a conflict gives a copy another."""
        ids = {note.id for note in self.doomed.values()}
        for entry, note in self.past.notes.items():
            for original in note.links("copy_of"):
                if entry in self.doomed or original in ids:
                    yield from (note.id, original)
        for step in self.past.steps:
            touched = any(entry in self.doomed for change in step.changes for entry in change)
            if touched and len(step.parents) == 1:
                for old, new in self.past.renames(step):
                    if old in ids or new in ids:
                        yield from (new,) if old in alive else (new, old)

    def _find_scrubbed(self) -> Iterator[tuple[Entry, bytes]]:
        ids = {note.id for note in self.doomed.values()}
        seen: set[Entry] = set(self.doomed)
        for step in self.past.steps:
            if not ids or ids <= self._known[step.commit]:
                continue
            for _, after in step.changes:
                if after and after not in seen and after in self.past.texts:
                    seen.add(after)
                    data = self.past.content[after.blob]
                    if (cleaned := self.scrub(self.past.texts[after], data)) != data:
                        yield after, cleaned

    def clean(self, path: str, data: bytes | None, ids: Collection[str]) -> bytes | None:
        """What becomes of an uncommitted file: None if it is one of the memories `ids`."""
        if data is None or not path.lower().endswith(".md"):
            return data
        note = Note(path, data)
        return None if note.is_memory and note.id in ids else self.scrub(note, data)


def _labels(notes: Iterable[Note]) -> set[str]:
    """What a link may call these."""
    return {label.casefold() for n in notes for label in (n.name, n.title)}
