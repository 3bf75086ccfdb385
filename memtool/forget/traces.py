"""Where forgotten memories are in a history, and what each file and message becomes without them.

Every clone works this out for itself, from the tombstones alone. Equal histories give equal
results, so clones that erase separately still share their commits afterwards.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from memtool.forget import tombstones
from memtool.forget.chronology import Chronology
from memtool.forget.links import Unlinker
from memtool.forget.tombstones import Line, Tombstones
from memtool.forget.versions import Past, Versions, changed_entries, is_markdown, written_entries
from memtool.format.unchecked import BLANK, RawFile, is_derived
from memtool.git import log
from memtool.git.log import Commit
from memtool.git.repo import Entry

# A shorter text or title turns up in other files by chance.
MIN_TEXT_BYTES = 8
MIN_TITLE_BYTES = 20


class Traces:
    """Where the memories that some tombstones name appear in a history.

    wanted       the tombstones, with one added for each other id that these memories have had
    erased       the committed versions that are to be removed
    at_head      those of them that HEAD has, by path
    uncommitted  the files to erase that are in no commit
    unlinked     the new content for each version of another file that links to the memories
    affected     the commits that have any of these versions, and all that follow them
    """

    def __init__(
        self,
        past: Past,
        wanted: Tombstones,
        head: Collection[Entry] = (),
        uncommitted: Iterable[RawFile] = (),
    ) -> None:
        self.past = past
        self.wanted = wanted
        self.uncommitted = list(uncommitted)
        self._chronology = Chronology(past)

        versions = Versions(past)
        while True:
            self.erased = self._find_erased(versions)
            # A rename changes a derived id, and a copy from a conflict has an id of its own.
            with_other_ids = [v for v in self.erased.values() if v.id not in self.wanted]
            if not with_other_ids:
                break
            self.wanted = tombstones.extended(self.wanted, with_other_ids)

        self.at_head: dict[str, RawFile] = {}
        survivors = []
        for entry, version in past.memories_among(head).items():
            if entry in self.erased:
                self.at_head[entry.path] = version
            else:
                survivors.append(version)

        shared_ids = self._shared_ids(survivors)
        self._unlinker = Unlinker(self.erased.values(), self.uncommitted, survivors, shared_ids)
        self.unlinked = self._find_unlinked()
        self.affected = self._find_affected()

    @property
    def versions(self) -> list[RawFile]:
        """Every version of the forgotten memories, committed or not."""
        return [*self.erased.values(), *self.uncommitted]

    @property
    def ids(self) -> set[str]:
        return {version.id for version in self.versions}

    @property
    def texts(self) -> set[str]:
        return {version.body for version in self.versions}

    def is_quoted_in(self, text: str) -> bool:
        """Return whether a text holds the whole body, or a long title, of a forgotten version."""
        text = _normalised(text)
        return any(phrase in text for phrase in self._phrases)

    def is_forgotten(self, file: RawFile, ids: Collection[str]) -> bool:
        """Return whether an uncommitted file is one of the memories `ids`, not just a namesake."""
        if file.id not in ids:
            return False
        if not is_derived(file.id) or file.path in self.at_head:
            return True
        return any(version.mark == file.mark for version in self.versions)

    def cleaned(self, path: str, data: bytes | None, ids: Collection[str]) -> bytes | None:
        """Return an uncommitted file's content after the erasure, or None if it must be deleted."""
        if data is None or not is_markdown(path):
            return data
        file = RawFile(path, data)
        if file.is_memory and self.is_forgotten(file, ids):
            return None
        return self._unlinker.file(file)

    def new_message(self, commit: Commit, message: str) -> str:
        """Return an affected commit's message without what it says of the forgotten memories."""
        message = self._unlinker.text(message.encode()).decode()
        if any(entry in self.erased for entry in changed_entries(commit)):
            return self._bare_message(message)
        if log.trailers(message):  # memtool wrote it, about another memory
            return message
        return self.without_names(message)

    def without_names(self, text: str) -> str:
        """Return the text with a placeholder for each erased memory's title or file name."""
        if not self.erased:
            return text
        return self._name_pattern.sub(BLANK, text)

    def _bare_message(self, message: str) -> str:
        """Return what may stay of the message of a commit that changed an erased memory."""
        trailers = log.trailers(message)
        ids = {value for name, value in trailers if name == "Id"}
        kept_names = ["Action", "Id", "Supersedes"]
        if ids and ids.isdisjoint(self.wanted):  # the subject is another memory's title
            subject = message.partition("\n")[0]
            kept_names += ["Source", "Session", "Actor"]
        else:
            action = dict(trailers).get("Action", "change")
            subject = f"{action.capitalize()}: {BLANK}"

        lines = [subject, ""]
        for name, value in trailers:
            if name in kept_names and value not in self.wanted:
                lines.append(f"Memtool-{name}: {value}")
        return "\n".join(lines).rstrip() + "\n"

    @cached_property
    def _name_pattern(self) -> re.Pattern[str]:
        names = set()
        for version in self.erased.values():
            names.add(f"{version.name}.md")
            if version.title:
                names.add(version.title)
        longest_first = sorted(names, key=lambda name: (-len(name), name))
        choices = "|".join(re.escape(name) for name in longest_first)
        return re.compile(rf"(?<!\w)(?:{choices})(?!\w)", re.ASCII)

    @cached_property
    def _phrases(self) -> set[str]:
        phrases = set()
        for version in self.versions:
            for text, minimum in ((version.body, MIN_TEXT_BYTES), (version.title, MIN_TITLE_BYTES)):
                phrase = _normalised(text).rstrip("….。")
                if len(phrase.encode()) >= minimum:
                    phrases.add(phrase)
        return phrases

    def _find_erased(self, versions: Versions) -> dict[Entry, RawFile]:
        """Return the versions that a tombstone means, and all others of the same memories."""
        named = []
        for entry, lines in self._older_than_a_tombstone():
            if any(line.covers(self.past.memories[entry]) for line in lines):
                named.append(entry)
        related = versions.related(named)
        return {entry: file for entry, file in self.past.memories.items() if entry in related}

    def _older_than_a_tombstone(self) -> Iterator[tuple[Entry, list[Line]]]:
        """Yield each version that has a forgotten id, with the tombstone lines that came later."""
        seen: set[Entry] = set()
        for commit in self.past.commits:
            is_merge = len(commit.parents) > 1
            for entry in written_entries(commit):
                version = self.past.memories.get(entry)
                if version is None or version.id not in self.wanted:
                    continue
                if is_merge and entry in seen:  # the merge only took it over from a parent
                    continue
                seen.add(entry)
                lines = self._lines(version.id)
                later = [line for line in lines if self._chronology.is_before(commit, line)]
                if later:
                    yield entry, later

    def _shared_ids(self, survivors: Iterable[RawFile]) -> set[str]:
        """Return the ids that a forgotten memory shares with one that stays."""
        shared = set()
        for entry, _ in self._older_than_a_tombstone():
            if entry not in self.erased:
                shared.add(self.past.memories[entry].id)
        for survivor in survivors:
            if survivor.id not in self.wanted:  # only an uncommitted namesake can be forgotten
                shared.add(survivor.id)
        return shared

    def _find_unlinked(self) -> dict[Entry, bytes]:
        lines: set[Line] = set()
        for version in self.erased.values():
            lines |= self._lines(version.id)

        unlinked = {}
        seen = set(self.erased)
        for commit in self.past.commits:
            if not any(self._chronology.is_before(commit, line) for line in lines):
                continue  # a link that was written afterwards means some other memory
            for entry in written_entries(commit):
                if entry in seen or entry not in self.past.markdown:
                    continue
                seen.add(entry)
                file = self.past.markdown[entry]
                content = self._unlinker.file(file)
                if content != file.data:
                    unlinked[entry] = content
        return unlinked

    def _find_affected(self) -> dict[str, Commit]:
        changing = self.erased.keys() | self.unlinked.keys()
        affected: dict[str, Commit] = {}
        for commit in self.past.commits:
            follows_one = any(parent in affected for parent in commit.parents)
            if follows_one or not changing.isdisjoint(written_entries(commit)):
                affected[commit.commit] = commit
        return affected

    def _lines(self, memory_id: str) -> set[Line]:
        return tombstones.lines(memory_id, self.wanted[memory_id])


def _normalised(text: str) -> str:
    return " ".join(text.casefold().split())
