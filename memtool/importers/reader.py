"""Read each file of a survey once, with the reader for its kind."""

import stat
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memtool import workers
from memtool.clients.rule_files import MAX_INCLUDE_DEPTH
from memtool.errors import MemtoolError
from memtool.importers import exports, kinds, loading, notes, records, rules
from memtool.importers.entry import Entry
from memtool.importers.exports import ExportedMemory
from memtool.importers.kinds import Kind
from memtool.importers.report import Report
from memtool.importers.source import SourceFile
from memtool.importers.survey import Survey
from memtool.progress import Progress

_NOT_FOLLOWED = ("readme", "changelog")  # rule files often include these, but they hold no rules


@dataclass
class Contents:
    """All that was read. `sources` also has the documents that gave no entry."""

    entries: list[Entry] = field(default_factory=list)
    sources: list[SourceFile] = field(default_factory=list)
    exported: list[ExportedMemory] = field(default_factory=list)


class _NotARecord(MemtoolError):
    """A numbered document of a project is not a decision record."""


class _Include(NamedTuple):
    """A file that a rule file names with `@path`. Its rules apply to the same `paths`."""

    file: Path
    paths: list[str]
    depth: int


class _ReadNote(NamedTuple):
    """A note that a worker has read. Its remarks are in a report of its own, `source.report`."""

    source: SourceFile
    entries: list[Entry]


def read_all(survey: Survey, report: Report, progress: Progress) -> Contents:
    """Read the files. One that fails is skipped, unless the user asked for that very file."""
    location = survey.location
    note_files = [file for file, kind in survey.files.items() if kind is Kind.NOTES]
    reader = _Reader(survey, report, _read_notes_in_parallel(note_files, survey, progress))
    for done, (file, kind) in enumerate(survey.files.items(), 1):
        progress("Reading", max(done, len(note_files)), len(survey.files))
        if file == location.path:
            reader.read(file, kind)
        else:
            with report.skip_on_error(location.label(file)):
                try:
                    reader.read(file, kind)
                except _NotARecord as error:
                    report.pass_over(location.label(file), error.cause)
    # Includes come last, so that a file which is in the survey too is read as its own kind.
    reader.read_includes()
    return reader.contents


class _Reader:
    """Collects `contents`, and keeps track of which files were read and which are still to be."""

    def __init__(self, survey: Survey, report: Report, read_notes: dict[Path, _ReadNote]) -> None:
        self.contents = Contents()
        self._survey = survey
        self._location = survey.location
        self._report = report
        self._read_notes = read_notes
        self._loader = loading.Loader(survey.location, report)
        self._includes: deque[_Include] = deque()
        # The real path of each file that was read, with the globs that it was read for.
        self._seen: set[tuple[str, tuple[str, ...]]] = set()

    def read(self, file: Path, kind: Kind) -> None:
        """Add what a file holds to `contents`."""
        if kind is Kind.EXPORT:
            self.contents.exported += exports.read(file, self._report)
        elif kind is Kind.MEMORY:
            self._read_memory(file)
        else:
            self._read_document(file, kind)

    def read_includes(self) -> None:
        """Read the files that the rule files include, and those that they include in turn."""
        while self._includes:
            file, paths, depth = self._includes.popleft()
            if file.stem.lower() in _NOT_FOLLOWED or self._was_read(file, paths):
                continue
            label = self._location.label(file)
            self._report.unskip(label)
            with self._report.skip_on_error(label):
                skipped_before = len(self._report.skipped)
                source = self._loader.open(file)
                self._mark_read(source, paths)
                entries = self._read_rules(source, paths, depth)
                self._add(source, entries, skipped_before)

    def _read_memory(self, file: Path) -> None:
        path = file.relative_to(self._location.path).as_posix()
        data = self._loader.read_bytes(file, loading.MAX_TEXT_BYTES)
        exported = ExportedMemory(self._location.label(file), 0, path, data)
        self.contents.exported.append(exports.without_user_only_fields(exported, self._report))

    def _read_document(self, file: Path, kind: Kind) -> None:
        skipped_before = len(self._report.skipped)
        already_read = self._read_notes.get(file)
        if already_read:
            source = already_read.source
            self._take_over_remarks(source)
        else:
            source = self._loader.open(file)

        if kind is Kind.NUMBERED:
            kind = self._kind_of_numbered(source)
        paths = []
        if kind is Kind.RULES:
            paths = rules.globs(source, kinds.governed_folder(file, self._location.root))
        if self._was_read(file, paths):
            raise MemtoolError("the same file was read under another name")
        self._mark_read(source, paths)

        if already_read:
            entries = already_read.entries
        elif kind is Kind.RULES:
            entries = self._read_rules(source, paths, depth=0)
        elif kind is Kind.DECISIONS and not notes.is_basic_memory(source):
            entries = [records.read(source, self._location.first_commit)]
        else:
            entries = notes.read(source)
        self._add(source, entries, skipped_before)

    def _take_over_remarks(self, source: SourceFile) -> None:
        self._report.skipped += source.report.skipped
        self._report.warnings += source.report.warnings
        source.report = self._report

    def _kind_of_numbered(self, source: SourceFile) -> Kind:
        if records.is_record(source):
            return Kind.DECISIONS
        if self._survey.is_project_root:
            raise _NotARecord("numbered, but not a decision record")
        return Kind.NOTES

    def _read_rules(self, source: SourceFile, paths: list[str], depth: int) -> list[Entry]:
        """Return a file's rules, and queue the files that it includes."""
        rule_file = rules.read(source, paths)
        if depth < MAX_INCLUDE_DEPTH:
            for file in rule_file.includes:
                self._includes.append(_Include(file, paths, depth + 1))
        return rule_file.entries

    def _add(self, source: SourceFile, entries: list[Entry], skipped_before: int) -> None:
        """Keep a file's entries. If it has none, make sure that the report mentions the file.

        `skipped_before` is the number of skips in the report from before the file was opened.
        """
        self.contents.entries += entries
        has_remarks = len(self._report.skipped) > skipped_before
        if entries or has_remarks:
            return
        if source.is_rules:
            self._report.skip(source.label, "it is empty")
        else:
            self._report.skip(source.label, "it is empty, or only embeds other files")

    def _mark_read(self, source: SourceFile, paths: list[str]) -> None:
        self.contents.sources.append(source)
        self._seen.add((self._loader.real_path(source.file), tuple(paths)))

    def _was_read(self, file: Path, paths: Sequence[str]) -> bool:
        """Return whether a file was read for this part of the project, or for all of it."""
        real_path = self._loader.real_path(file)
        return (real_path, ()) in self._seen or (real_path, tuple(paths)) in self._seen


def _read_notes_in_parallel(
    files: list[Path], survey: Survey, progress: Progress
) -> dict[Path, _ReadNote]:
    """Read the notes on all cores, as a vault may have thousands."""
    jobs = [(file, survey.location.label(file)) for file in files]
    results = workers.parallel_map(
        _try_to_read_note, jobs, lambda done: progress("Reading", done, len(files))
    )
    return {result.source.file: result for result in results if result}


def _try_to_read_note(job: tuple[Path, str]) -> _ReadNote | None:
    """Read a note in a worker. A link, a large file or an error is left for `_Reader`."""
    file, label = job
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > loading.MAX_TEXT_BYTES:
            return None
        source = loading.decode(file, label, file.read_bytes(), Report())
        return _ReadNote(source, notes.read(source))
    except (MemtoolError, OSError):
        return None
