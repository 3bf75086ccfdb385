"""Parse git's patches into files and numbered lines."""

import ast
import re
from typing import NamedTuple

ADDED = "+"
REMOVED = "-"
UNCHANGED = " "

_HUNK_HEADER = r"@@ -\S+ \+(\d+)\S* @@ ?(.*)"


class Line(NamedTuple):
    """A line of a patch. `number` counts in the new file; a removed line has that of the next."""

    kind: str
    number: int
    text: str


class Hunk(NamedTuple):
    """Consecutive lines. `heading` is git's guess at the definition in which they start."""

    heading: str
    lines: list[Line]


class FilePatch(NamedTuple):
    """One file's changes. A binary file, or one that was only renamed, has no hunks."""

    path: str
    old_path: str
    is_deleted: bool
    hunks: list[Hunk]

    def changed(self, *kinds: str) -> list[Line]:
        """Return the lines of these kinds."""
        lines = []
        for hunk in self.hunks:
            lines += [line for line in hunk.lines if line.kind in kinds]
        return lines


def parse(output: bytes) -> list[FilePatch]:
    """Parse the output of `git diff --no-prefix`, in which unusual file names are quoted."""
    # Each line of a file has a mark before it, so none can be taken for a header.
    text = "\n" + output.decode(errors="replace")
    patches = []
    for section in text.split("\ndiff --git ")[1:]:
        header, *hunks = re.split(r"\n(?=@@ )", section)
        old_path, path = _paths(header)
        is_deleted = "\ndeleted file mode " in header
        patches.append(FilePatch(path, old_path, is_deleted, [_hunk(hunk) for hunk in hunks]))
    return patches


def _paths(header: str) -> tuple[str, str]:
    """Return the file's path before and after the change."""
    renamed = re.search(r"\nrename from (.*)\nrename to (.*)", header)
    if renamed:
        return _unquoted(renamed[1]), _unquoted(renamed[2])
    # The first line has the same name twice, and the name itself may have spaces.
    twice = header.partition("\n")[0]
    path = _unquoted(twice[: len(twice) // 2])
    return path, path


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    data: bytes = ast.literal_eval(f"b{name}")  # git's escapes are also Python's
    return data.decode(errors="replace")


def _hunk(text: str) -> Hunk:
    header, *rows = text.split("\n")
    start, heading = re.findall(_HUNK_HEADER, header)[0]
    number = max(1, int(start))
    lines = []
    for row in rows:
        kind = row[:1]
        if kind not in (ADDED, REMOVED, UNCHANGED):  # such as "\ No newline at end of file"
            continue
        lines.append(Line(kind, number, row[1:].removesuffix("\r").removeprefix("\ufeff")))
        if kind != REMOVED:
            number += 1
    return Hunk(heading.rstrip(), lines)
