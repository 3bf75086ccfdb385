"""Open the files to import. One that is too large, or outside the imported folder, is refused."""

import os
from functools import cache
from pathlib import Path

from memtool import files
from memtool.errors import MemtoolError
from memtool.importers import cleaning
from memtool.importers.location import Location
from memtool.importers.report import Report
from memtool.importers.source import SourceFile

MAX_TEXT_BYTES = 1024 * 1024
MAX_BYTES_WITH_PICTURES = 32 * MAX_TEXT_BYTES


class Loader:
    """Opens the files of one import."""

    def __init__(self, location: Location, report: Report) -> None:
        self._location = location
        self._report = report
        self._real_folder = cache(os.path.realpath)

    def open(self, file: Path) -> SourceFile:
        data = self.read_bytes(file, MAX_BYTES_WITH_PICTURES)
        return decode(file, self._location.label(file), data, self._report)

    def read_bytes(self, file: Path, limit: int) -> bytes:
        label = self._location.label(file)
        if not os.path.isfile(file):
            raise MemtoolError("it is missing, or not a regular file", "", label)
        # A stranger's repository could link to, or include, any file of the user's.
        root_with_separator = os.path.join(self._location.root, "")
        is_inside = self.real_path(file).startswith(root_with_separator)
        if not is_inside and file != self._location.path:
            raise MemtoolError("it leads outside the imported folder; import it by name", "", label)
        if file.stat().st_size > limit:
            raise _too_large(label)
        return file.read_bytes()

    def real_path(self, file: Path) -> str:
        """Return the path without links. Many files share a folder, which is resolved only once."""
        if os.path.islink(file):
            return os.path.realpath(file)
        return os.path.join(self._real_folder(os.path.dirname(file)), file.name)


def decode(file: Path, label: str, data: bytes, report: Report) -> SourceFile:
    """Make a `SourceFile` from a file's bytes."""
    text = cleaning.without_pictures(files.decode(data, label), label, report)
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise _too_large(label)
    if "\0" in text:
        raise MemtoolError("the text holds NUL bytes", "save it as UTF-8", label)
    return SourceFile(file, label, text, report)


def _too_large(label: str) -> MemtoolError:
    cause = "a file to import may hold at most 1 MiB of text, and 32 MiB with its pictures"
    return MemtoolError(cause, "split it", label)
