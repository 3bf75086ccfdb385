"""Bring a catalog and its keyword segments to a commit. The caller holds the index's lock."""

import os
import shutil
from array import array
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.format.unchecked import RawFile
from memtool.git.repo import Entry, Repo
from memtool.index import keyword_writer, passages, terms
from memtool.index.catalog import FACTS_PER_PASSAGE
from memtool.index.catalog_writer import Update
from memtool.progress import Progress
from memtool.store import project_file, validation
from memtool.text import is_chinese

# In passages: a segment this small is always merged with the next, but never beyond the ceiling.
_MERGE_FLOOR = 16
_MERGE_CEILING = 1024


def apply(
    repo: Repo,
    folder: Path,
    changes: Mapping[str, Entry | None],
    head: str | None,
    progress: Progress,
) -> list[int]:
    """Index the changed files and return their rows. With a `head`, they become the current ones.

    A path whose entry is None was deleted.
    """
    changes = {path: entry for path, entry in changes.items() if validation.is_checked(path)}
    with closing(Update(folder)) as update:
        reader = _Reader(update)
        reader.read(repo, changes, progress)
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

    def read(self, repo: Repo, changes: Mapping[str, Entry | None], progress: Progress) -> None:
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

        contents = validation.read_entries(repo, list(unseen.values()))
        for done, (path, data) in enumerate(contents, 1):
            progress("Reading", done, len(unseen))
            self._read_file(unseen[path], data)

    def _read_file(self, entry: Entry, data: bytes | MemtoolError) -> None:
        path = entry.path
        try:
            # The default is filled in on reading, so that changing it needs no rebuild.
            memory = validation.check_stored(path, data, importance_default="")
        except MemtoolError as error:
            self.problems[path] = error.to_json()
            user = RawFile(path, data).field("user")
            if user:
                self.owners[path] = user.casefold()
                self.has_users = True
            return
        assert isinstance(data, bytes)
        if memory is None:  # the only other checked file is a project's
            self.evidence[_project_of_file(path)] = project_file.parse(path, data)
            return
        self._update.insert(self.passages, memory, entry.blob, data)
        self.rows.append(self.passages)
        self.passages += len(passages.indexed(memory))
        if memory.user:
            self.has_users = True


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
