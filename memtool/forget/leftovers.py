"""Find what still has forgotten text after an erasure, so that the user can be told.

These places are named and not erased, because each also holds something that was not forgotten.
"""

import re
from collections.abc import Iterator

from memtool import files, state
from memtool.forget import worktree
from memtool.forget.lookalikes import Lookalikes
from memtool.forget.traces import MIN_TITLE_BYTES, Traces
from memtool.forget.versions import Past
from memtool.format import layout, refs
from memtool.format.unchecked import RawFile
from memtool.git import references
from memtool.git.repo import Repo
from memtool.store import location
from memtool.store.forgotten import Forgotten

_LABEL_FIELDS = ("cues", "tags")
_MIN_PHRASE_BYTES = 12  # a shorter file name or cue is part of a text by chance
_REBUILT = (state.INDEX.name, state.VECTORS.name)  # from HEAD, whose files are searched already


def mentions(home: Repo, repo: Repo, traces: Traces, reader: str | None) -> list[str]:
    """Return the reader's files that still repeat what was erased from `repo`.

    Every store is searched, with its history, since a memory may have been moved or copied. The
    paths are relative to the personal store.
    """
    if not traces.versions:
        return []
    matcher = _Matcher(traces)
    files_here = list(worktree.every_file(home))
    found = _heirs(home, repo, traces, matcher)
    for store in _stores(home):
        files_here += _versions_in_history(home, store)
        for record in _records(home, store):
            if traces.is_quoted_in(record_as_text(record.data)):
                found.append(record)

    distinct = {(file.path, file.data): file for file in files_here}
    found += [file for file in distinct.values() if matcher.repeats(file)]
    return sorted({file.path for file in found if file.visible_to(reader)})


def returned(home: Repo, repo: Repo, since: str, reader: str | None) -> list[str]:
    """Return the memories that arrived after the commit `since` and repeat text forgotten here."""
    forgotten = Forgotten(home)
    if forgotten.is_empty():
        return []
    arrived = []
    for path, entry in repo.changes(since, "HEAD").items():
        if layout.is_memory(path):
            arrived.append(entry)
    paths = []
    for entry, data in repo.read(arrived).items():
        file = RawFile(entry.path, data)
        if file.visible_to(reader) and forgotten.found_in(file):
            paths.append(_from_home(home, repo, entry.path))
    return paths


def quoting_commits(repo: Repo, traces: Traces) -> list[str]:
    """Return the short ids of the commits whose messages still quote a forgotten text."""
    listing = repo.text("log", "--all", "-z", "--no-show-signature", "--format=%h %B")
    found = []
    for row in listing.split("\0"):
        short_id, _, message = row.partition(" ")
        if traces.is_quoted_in(message):
            found.append(short_id)
    return found


class _Matcher:
    """Recognises the forgotten memories in another file's content, name or labels."""

    def __init__(self, traces: Traces) -> None:
        self._traces = traces
        self._lookalikes = Lookalikes(traces.texts)
        self._long_names = set()
        self._labels: set[str] = set()
        self._wordings = set()
        for version in traces.versions:
            if len(version.name.encode()) >= MIN_TITLE_BYTES:
                self._long_names.add(version.name)
            self._labels |= _labels(version)
            self._wordings.add(_as_words(version.body))

    def repeats(self, file: RawFile) -> bool:
        """Return whether the file's content or its name repeats a forgotten text, or nearly."""
        text = file.data.decode(errors="replace")
        if self._traces.is_quoted_in(text) or self._lookalikes.found_in(text):
            return True
        if any(name in file.path for name in self._long_names):
            return True
        name = _as_words(file.name)
        return self._is_phrase(name) or self._lookalikes.found_in(name)

    def shares_a_label(self, file: RawFile) -> bool:
        """Return whether a cue or tag of the file is a forgotten memory's, or quotes its text."""
        return any(label in self._labels or self._is_phrase(label) for label in _labels(file))

    def _is_phrase(self, words: str) -> bool:
        """Return whether these are several words in a row from a forgotten text."""
        is_one_word = words.isascii() and " " not in words
        if is_one_word or len(words.encode()) < _MIN_PHRASE_BYTES:
            return False
        return any(words in wording for wording in self._wordings)


def _heirs(home: Repo, repo: Repo, traces: Traces, matcher: _Matcher) -> list[RawFile]:
    """Return the successors of the forgotten memories that still carry their cues or tags."""
    survivors = [v for entry, v in traces.past.memories.items() if entry not in traces.erased]
    resolver = refs.Links([version.target for version in survivors + traces.versions])
    successors: dict[str, list[str]] = {}
    for version in survivors:
        for replaced_id in resolver.all(version.links("supersedes"), version.target):
            successors.setdefault(replaced_id, []).append(version.id)
    heir_ids = set(refs.reach(traces.ids, lambda memory_id: successors.get(memory_id, ())))

    latest_paths = {version.id: version.path for version in survivors}
    heirs = []
    for version in survivors:
        if version.id in heir_ids - traces.ids and matcher.shares_a_label(version):
            heirs.append(RawFile(_from_home(home, repo, latest_paths[version.id]), version.data))
    return heirs


def _stores(home: Repo) -> list[Repo]:
    return [home, *location.teams(home.root).values()]


def _versions_in_history(home: Repo, store: Repo) -> list[RawFile]:
    """Return every committed Markdown file. A memory's versions all get its present path."""
    past = Past(store, references.Refs(store).tips)
    present_paths = {}
    for version in past.memories_among(store.tree("HEAD")).values():
        present_paths[version.id] = version.path

    versions = []
    for version in past.markdown.values():
        path = version.path
        if version.is_memory:
            path = present_paths.get(version.id, path)
        versions.append(RawFile(_from_home(home, store, path), version.data))
    return versions


def _records(home: Repo, store: Repo) -> Iterator[RawFile]:
    """Yield the files of a store's state folder, such as unfinished edits of other memories."""
    for item in store.state.iterdir() if store.state.is_dir() else ():
        if item.name in _REBUILT or item.match(state.LOCKS.name):
            continue
        for file in [item, *item.rglob("*")]:
            if not file.is_file():
                continue
            shown = file.relative_to(home.root) if file.is_relative_to(home.root) else file
            yield RawFile(shown.as_posix(), files.read(file) or b"")


def record_as_text(data: bytes) -> str:
    """Return a record as text, with JSON's escapes for line breaks and other scripts undone."""
    text = data.decode(errors="replace").replace("\\n", "\n").replace('\\"', '"')
    return re.sub(r"\\u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), text)


def _from_home(home: Repo, store: Repo, path: str) -> str:
    return (store.root.relative_to(home.root) / path).as_posix()


def _labels(file: RawFile) -> set[str]:
    labels: set[str] = set()
    for field in _LABEL_FIELDS:
        labels.update(_as_words(label) for label in file.links(field))
    return labels


def _as_words(text: str) -> str:
    """Return the text as its words alone, the way that a file name has them."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
