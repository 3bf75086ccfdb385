"""Bring a catalog and its keyword segments to a commit. The caller holds the index's lock."""

import os
import shutil
from array import array
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from memtool import workers
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.format.memory import Memory
from memtool.format.unchecked import RawFile
from memtool.git.repo import Entry, Repo
from memtool.index import catalog_writer, keyword_writer, passages, terms
from memtool.index.catalog import FACTS_PER_PASSAGE
from memtool.index.catalog_writer import Columns, Update
from memtool.progress import Progress
from memtool.store import project_file, validation
from memtool.store.checkouts import Identities
from memtool.text import is_chinese

# In passages: a segment this small is always merged with the next, but never beyond the ceiling.
_MERGE_FLOOR = 16
_MERGE_CEILING = 1024


class _Version(NamedTuple):
    """A valid memory file: its row in the catalog, and how many passages it has."""

    columns: Columns
    passages: int


class _Problem(NamedTuple):
    """An invalid file: why it is skipped, and the user that it names, if any."""

    error: MemtoolError
    user: str


_Parsed = _Version | _Problem | Identities  # the last is for a project's file


def apply(
    repo: Repo,
    folder: Path,
    changes: Mapping[str, Entry | None],
    head: str | None,
    progress: Progress,
    parsed_in: Path | None = None,
) -> list[int]:
    """Index the changed files and return their rows. With a `head`, they become the current ones.

    A path whose entry is None was deleted. Files that the index in the folder `parsed_in` has are
    copied from there.
    """
    changes = {path: entry for path, entry in changes.items() if validation.is_checked(path)}
    with closing(Update(folder)) as update:
        reader = _Reader(update)
        reader.read(repo, changes, progress, parsed_in)
        if reader.passages > update.meta.passages:
            _add_segment(update, folder, update.meta.passages, reader.passages, progress)

        meta = update.meta._replace(passages=reader.passages, has_users=reader.has_users)
        if head:
            replaced = update.make_current(changes, reader.rows)
            meta = meta._replace(
                head=head,
                spare=meta.spare + replaced,
                problems=reader.problems,
                owners=reader.owners,
                projects=_projects(update, reader.evidence),
            )
        segments_in_use = update.segments().values()
        update.commit(meta)
    for segment in folder.glob("keywords-*"):
        if segment.name not in segments_in_use:
            shutil.rmtree(segment, ignore_errors=True)
    return reader.rows


class _Reader:
    """Reads changed files into the catalog, and collects what they change in its `Meta`."""

    def __init__(self, update: Update) -> None:
        self._update = update
        self.rows: list[int] = []
        self.passages = update.meta.passages
        self.has_users = update.meta.has_users
        self.problems = dict(update.meta.problems)
        self.owners = dict(update.meta.owners)
        self.evidence = dict(update.meta.projects)

    def read(
        self,
        repo: Repo,
        changes: Mapping[str, Entry | None],
        progress: Progress,
        parsed_in: Path | None,
    ) -> None:
        unseen = {}
        for path, entry in changes.items():
            self.problems.pop(path, None)
            self.owners.pop(path, None)
            if layout.is_project_file(path):
                self.evidence.pop(_project_of_file(path), None)
            if entry is None or path == layout.CONFIG:
                continue
            row = self._update.row_of(entry)
            if row is None:
                unseen[path] = entry
            else:
                self.rows.append(row)

        parsed = _parse_all(repo, list(unseen.values()), progress, parsed_in)
        for path in unseen:
            self._add(path, parsed[path])

    def _add(self, path: str, parsed: _Parsed) -> None:
        if isinstance(parsed, _Version):
            self._update.insert(self.passages, parsed.columns)
            self.rows.append(self.passages)
            self.passages += parsed.passages
            if parsed.columns["user"]:
                self.has_users = True
        elif isinstance(parsed, _Problem):
            self.problems[path] = parsed.error.to_json()
            if parsed.user:
                self.owners[path] = parsed.user.casefold()
                self.has_users = True
        else:
            self.evidence[_project_of_file(path)] = parsed


def _parse_all(
    repo: Repo, entries: list[Entry], progress: Progress, parsed_in: Path | None
) -> dict[str, _Parsed]:
    """Return what each file holds, by its path. Many files are parsed on all cores."""
    earlier = catalog_writer.current_rows(parsed_in) if parsed_in else {}
    parsed: dict[str, _Parsed] = {}
    to_read = {}
    for entry in entries:
        known = earlier.get((entry.path, entry.blob))
        if known:
            parsed[entry.path] = _version(*known)
        else:
            to_read[entry.path] = entry

    contents = validation.read_entries(repo, list(to_read.values()))
    files = [(to_read[path], data) for path, data in contents]
    results = workers.parallel_map(
        _parse, files, lambda done: progress("Reading", done, len(files))
    )
    for (entry, _), result in zip(files, results, strict=True):
        parsed[entry.path] = result
    if files:
        progress("Reading", len(files), len(files))
    return parsed


def _parse(file: tuple[Entry, validation.Content]) -> _Parsed:
    entry, data = file
    try:
        # The default is filled in on reading, so that changing it needs no rebuild.
        memory = validation.check_stored(entry.path, data, importance_default="")
    except MemtoolError as error:
        return _Problem(error, RawFile(entry.path, data).field("user"))
    assert isinstance(data, bytes)
    if memory is None:  # the only other checked file is a project's
        return project_file.parse(entry.path, data)
    return _version(memory, catalog_writer.columns_of(memory, entry.blob, data))


def _version(memory: Memory, columns: Columns) -> _Version:
    return _Version(columns, len(passages.shown(memory)))


def _project_of_file(path: str) -> str:
    """Return NAME, from the path of a file in memories/projects/NAME/."""
    return path.split("/")[2]


def _projects(update: Update, evidence: Mapping[str, object]) -> dict[str, object]:
    """Return the evidence of each project that has memories or evidence."""
    projects: dict[str, object] = {name: {} for name in update.projects()}
    for name, recorded in evidence.items():
        if recorded:
            projects[name] = recorded
    return projects


def _add_segment(update: Update, folder: Path, first: int, end: int, progress: Progress) -> None:
    """Index new passages together with the small segments before them, so that few pile up."""
    for earlier in update.segments():
        earlier_size = first - earlier
        new_size = end - first
        if earlier_size > max(new_size, _MERGE_FLOOR) or earlier_size + new_size > _MERGE_CEILING:
            break
        first = earlier
    facts = array("i")

    def terms_by_passage() -> Iterator[list[str]]:
        """Yield the terms one passage at a time, to keep the memory use down."""
        for row, memory in update.from_passage(first):
            for text, cues in passages.indexed(memory):
                found = terms.of_text("\n".join([text, *cues]))
                facts.extend((row, len(found), is_chinese(text), bool(cues)))
                progress("Indexing keywords", len(facts) // FACTS_PER_PASSAGE, end - first)
                yield found

    name = f"keywords-{os.urandom(6).hex()}"
    keyword_writer.write(folder / name, terms_by_passage())
    update.replace_segments(first, name, facts.tobytes())
