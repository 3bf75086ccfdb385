"""Cut a file's patch into excerpts: changed lines, with the lines that are needed to read them."""

from typing import NamedTuple

from memtool.check.patch import UNCHANGED, FilePatch, Hunk, Line

_CONTEXT_LINES = 8
_MAX_LINES = 150  # from an excerpt's first change to its last


class Excerpt(NamedTuple):
    """Changes that are near each other. `start` and `end` are positions in the hunk's lines.

    `enclosing` has the positions of the lines that open the blocks around the changes, such as a
    function's first line. `heading` is git's, if the outermost block opens before the hunk.
    """

    file: FilePatch
    hunk: Hunk
    start: int
    end: int
    enclosing: list[int]
    heading: str

    @property
    def lines(self) -> list[Line]:
        return self.hunk.lines[self.start : self.end]

    @property
    def changed(self) -> list[Line]:
        return [line for line in self.lines if line.kind != UNCHANGED]

    @property
    def code(self) -> str:
        """The changed lines, after those that enclose them."""
        texts = [self.heading]
        texts += [self.hunk.lines[position].text for position in self.enclosing]
        texts += [line.text for line in self.changed]
        return "\n".join(texts)


def of(file: FilePatch) -> list[Excerpt]:
    """Return the excerpts that together hold every changed line of the file."""
    excerpts = []
    for hunk in file.hunks:
        for positions in _nearby_changes(hunk):
            start = max(0, positions[0] - _CONTEXT_LINES)
            end = positions[-1] + _CONTEXT_LINES + 1
            enclosing, is_complete = _enclosing(hunk, positions)
            heading = "" if is_complete else hunk.heading
            excerpts.append(Excerpt(file, hunk, start, end, enclosing, heading))
    return excerpts


def _nearby_changes(hunk: Hunk) -> list[list[int]]:
    """Return the positions of the changed lines, in groups that each fit one excerpt."""
    groups: list[list[int]] = []
    for position, line in enumerate(hunk.lines):
        if line.kind == UNCHANGED:
            continue
        if groups and _continues(groups[-1], position):
            groups[-1].append(position)
        else:
            groups.append([position])
    return groups


def _continues(group: list[int], position: int) -> bool:
    return position - group[-1] <= 2 * _CONTEXT_LINES and position - group[0] < _MAX_LINES


def _enclosing(hunk: Hunk, changes: list[int]) -> tuple[list[int], bool]:
    """Return the positions of the lines that enclose the changes, going by indentation.

    The second value says whether the outermost block was found within the hunk.
    """
    changed = set(changes)
    enclosing = []
    depth = 0  # a line that is indented less than this encloses a change below it
    for position in range(changes[-1], -1, -1):
        if depth == 0 and position < changes[0]:
            break
        text = hunk.lines[position].text
        content = text.lstrip()
        indentation = len(text) - len(content)
        # A closing bracket, as after a long list of parameters, opens no block.
        if not content or content[0] in ")]}{":
            continue
        if position in changed:
            depth = indentation
        elif indentation < depth:
            enclosing.append(position)
            depth = indentation
    return enclosing[::-1], depth == 0
