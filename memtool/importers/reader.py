"""Read each surveyed file once, with the reader for its kind."""

import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from memtool import cores, files
from memtool.clients.folders import MAX_INCLUDE_DEPTH
from memtool.errors import MemtoolError
from memtool.format import document
from memtool.importers import cleaning, decisions, exports, instructions, notes
from memtool.importers.exports import Exported
from memtool.importers.report import Report
from memtool.importers.source import Note, SourceFile
from memtool.importers.survey import Survey
from memtool.progress import Progress

MAX_FILE_BYTES = 1024 * 1024
MAX_BYTES_WITH_PICTURES = 32 * MAX_FILE_BYTES
_LOCAL = re.compile(r"(?i)\.(local|override)\.")


class Reader:
    """Collects `notes` to be made into memories, and `exported` ones that are memories already."""

    def __init__(self, survey: Survey, progress: Progress) -> None:
        self.notes: list[Note] = []
        self.sources: list[SourceFile] = []
        self.exported: list[Exported] = []
        self._survey, self._report = survey, survey.report
        self._seen: set[tuple[str, tuple[str, ...]]] = set()
        self._real_folder = cache(os.path.realpath)
        self._included: list[tuple[Path, list[str], int]] = []
        plain = {file: survey.label(file) for file, kind in survey.files if kind == "notes"}
        read = cores.spread(
            _read_ahead, [*plain.items()], lambda n: progress("Reading", n, len(plain))
        )
        self._ahead = dict(zip(plain, read, strict=True))
        for done, (file, kind) in enumerate(survey.files, 1):
            progress("Reading", max(done, len(plain)), len(survey.files))
            if kind == "export":
                self.exported += exports.read(file, self._report)
            elif file == survey.path:  # the one file that was asked for must be readable
                self._read(file, kind)
            else:
                with self._report.skipping(survey.label(file)):
                    self._read(file, kind)
        self._follow_includes()

    def keep_personal_out(self) -> None:
        """For a team: skip what is the user's own, unless that very file was asked for."""
        survey = self._survey
        sources = {note.source for note in self.notes if note.source.file != survey.path}
        ignored = survey.ignored_files([source.file for source in sources])
        private = {s for s in sources if s.file in ignored or _LOCAL.search(s.file.name)}
        for source in sorted(private, key=lambda source: source.label):
            self._report.skip(source.label, "it is kept out of git; import it by name to share it")
        self.notes = [note for note in self.notes if note.source not in private]
        self.sources = [source for source in self.sources if source not in private]
        for exported in list(self.exported):
            with suppress(MemtoolError):
                if document.parse(exported.path, exported.data).is_private:
                    self.exported.remove(exported)
                    reason = "it is personal; `memtool add --store NAME TEXT` shares it"
                    self._report.skip(exported.label, reason, exported.line)

    def _read(self, file: Path, kind: str) -> None:
        if kind == "memory":
            path = file.relative_to(self._survey.path).as_posix()
            found = Exported(self._survey.label(file), 0, path, self._bytes(file, MAX_FILE_BYTES))
            self.exported.append(exports.unguarded(found, self._report))
            return
        skipped = len(self._report.skipped)
        ahead = self._ahead.pop(file, None)
        source = ahead[0] if ahead else self._source(file)
        if ahead:
            self._report.skipped += source.report.skipped
            self._report.warnings += source.report.warnings
            source.report = self._report
        if kind == "numbered":
            kind = "decisions" if decisions.looks_like(source) else "notes"
            if kind == "notes" and self._survey.is_repository:
                raise MemtoolError("numbered, but not a decision record")
        paths = instructions.globs(source, self._survey.scope_of(file)) if kind == "rules" else []
        if self._was_read(file, paths):
            raise MemtoolError("the same file was read under another name")
        if kind == "rules":
            self._read_rules(source, paths, 0, skipped)
            return
        self.sources.append(source)
        self._seen.add((self._real(file), ()))
        if kind == "decisions" and not notes.is_basic_memory(source):
            self.notes.append(decisions.read(source, self._survey.first_commit))
        elif own := ahead[1] if ahead else notes.read(source):
            self.notes += own
        elif skipped == len(self._report.skipped):
            self._report.skip(source.label, "it is empty, or only embeds other files")

    def _read_rules(self, source: SourceFile, paths: list[str], depth: int, skipped: int) -> None:
        """`skipped` is the number of remarks from before the file was opened."""
        self._seen.add((self._real(source.file), tuple(paths)))
        self.sources.append(source)
        found, included = instructions.read(source, paths)
        self.notes += found
        if depth < MAX_INCLUDE_DEPTH:
            self._included += [(file, paths, depth + 1) for file in included]
        if not found and skipped == len(self._report.skipped):
            self._report.skip(source.label, "it is empty")

    def _follow_includes(self) -> None:
        """Last, so that a file which was surveyed too is read as what it is."""
        for file, paths, depth in self._included:  # it grows on the way
            label = self._survey.label(file)
            if file.stem.lower() in ("readme", "changelog") or self._was_read(file, paths):
                continue
            self._report.unskip(label)
            with self._report.skipping(label):
                skipped = len(self._report.skipped)
                self._read_rules(self._source(file), paths, depth, skipped)

    def _was_read(self, file: Path, paths: Sequence[str] = ()) -> bool:
        """Whether a file was read for this part of the project, or for all of it."""
        real = self._real(file)
        return (real, ()) in self._seen or (real, tuple(paths)) in self._seen

    def _real(self, file: Path) -> str:
        """The path without links. Many files share a folder, which is looked up only once."""
        if os.path.islink(file):
            return os.path.realpath(file)
        return os.path.join(self._real_folder(os.path.dirname(file)), file.name)

    def _source(self, file: Path) -> SourceFile:
        data = self._bytes(file, MAX_BYTES_WITH_PICTURES)
        return _decoded(file, self._survey.label(file), data, self._report)

    def _bytes(self, file: Path, most: int) -> bytes:
        label = self._survey.label(file)
        if not os.path.isfile(file):
            raise MemtoolError("it is missing, or not a regular file", "", label)
        inside = self._real(file).startswith(os.path.join(self._survey.root, ""))
        if file != self._survey.path and not inside:
            raise MemtoolError("it leads outside the imported folder; import it by name", "", label)
        if file.stat().st_size > most:
            raise _too_large(label)
        return file.read_bytes()


def _read_ahead(found: tuple[Path, str]) -> tuple[SourceFile, list[Note]] | None:
    """A file of notes, with a report of its own. Anything unusual is left to the `Reader`."""
    file, label = found
    with suppress(MemtoolError, OSError):
        facts = file.lstat()
        if stat.S_ISREG(facts.st_mode) and facts.st_size <= MAX_FILE_BYTES:
            source = _decoded(file, label, file.read_bytes(), Report())
            return source, notes.read(source)
    return None


def _decoded(file: Path, label: str, data: bytes, report: Report) -> SourceFile:
    text = cleaning.without_pictures(files.decode(data, label), label, report)
    if len(text.encode()) > MAX_FILE_BYTES:
        raise _too_large(label)
    if "\0" in text:
        raise MemtoolError("the text holds NUL bytes", "save it as UTF-8", label)
    return SourceFile(file, label, text, report)


def _too_large(label: str) -> MemtoolError:
    cause = "a file to import may hold at most 1 MiB of text, and 32 MiB with its pictures"
    return MemtoolError(cause, "split it", label)
