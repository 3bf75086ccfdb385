"""The lines that a tool call adds to a file."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from memtool import files
from memtool.git.repo import Repo

_PATCH_START = "*** Begin Patch"
_PATCH_END = "*** End Patch"
_MAX_FILE = 4 * 2**20  # bytes that are read


class Edit(NamedTuple):
    """Text that replaces other text in a file. With `old` None, it replaces the whole file."""

    path: str
    new: str
    old: str | None = ""


class Line(NamedTuple):
    number: int  # in the file after the edit, or 0 if that is not known
    text: str


def split_patch(command: str) -> tuple[list[Edit], str]:
    """Return the edits of the `apply_patch` patch in a command, and the command without it."""
    before, _, rest = command.partition(_PATCH_START)
    patch, _, after = rest.partition(f"\n{_PATCH_END}")
    sections = re.split(r"(?m)^\*\*\* \w+ File: (.*\S)", patch)
    if len(sections) == 1:
        return [], command

    edits = []
    for path, section in zip(sections[1::2], sections[2::2], strict=True):
        moved = re.search(r"(?m)^\*\*\* Move to: (.*\S)", section)
        if moved:
            edits.append(Edit(path, ""))
            path = moved[1]
        added = re.findall(r"(?m)^\+(.*)", section)
        removed = re.findall(r"(?m)^-(.*)", section)
        # The final line ends mark these as whole lines.
        edits.append(Edit(path, "\n".join([*added, ""]), "\n".join([*removed, ""])))
    return edits, (before + after).strip()


def with_context(edit: Edit, *, has_run: bool) -> tuple[list[Line], str | None]:
    """Return the whole lines that an edit writes, and the text that they replace.

    That text is None if the edit has replaced the whole file already.
    """
    new = edit.new.replace("\r\n", "\n")
    content = _content(edit.path)
    if edit.old is None:
        return _numbered(new, 1), None if has_run and content == new else content

    old = edit.old.replace("\r\n", "\n")
    present = new if has_run else old
    if not present.strip() or content.count(present) != 1:
        return _numbered(new, 0), old
    # An edit may begin and end in the middle of a line.
    above, _, below = content.partition(present)
    start = above.rpartition("\n")[2]
    end = "" if present.endswith("\n") else below.partition("\n")[0]
    return _numbered(start + new + end, above.count("\n") + 1), start + old + end


def only_added(lines: list[Line], replaced: str) -> list[Line]:
    """Return the lines that the replaced text lacked. A change of indentation adds nothing."""
    before = Counter(line.strip() for line in replaced.split("\n"))
    added = []
    for line in lines:
        if before[line.text.strip()]:
            before[line.text.strip()] -= 1
        else:
            added.append(line)
    return added


def committed_text(path: str) -> str:
    """Return a file as its repository's HEAD has it, or nothing."""
    folder, name = os.path.split(path)
    data = Repo(Path(folder)).query("cat-file", "blob", f"HEAD:./{name}", check=False)
    return data.decode("utf-8-sig", "replace")


def _content(path: str) -> str:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    if os.path.getsize(path) > _MAX_FILE:
        return ""
    data = files.read(Path(path)) or b""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _numbered(text: str, first: int) -> list[Line]:
    """Return the text's lines, numbered from `first`. If that is 0, so is every number."""
    lines = []
    for offset, line in enumerate(text.removesuffix("\n").split("\n")):
        lines.append(Line(first + offset if first else 0, line))
    return lines
