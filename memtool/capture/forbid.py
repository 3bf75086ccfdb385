"""Testing the `forbid` patterns that a model proposes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from memtool.capture.turns import WORKED, Turn, safe
from memtool.format import patterns
from memtool.git.repo import Repo
from memtool.inject import globs

_MOST_PATTERNS = 3  # of one memory
_SAMPLE_FILES = 200
_SAMPLE_BYTES = 20_000  # from the start of each

# A new rule has often been broken already, so some matches in ordinary work are to be expected.
_HARMLESS_MATCHES = 3
_MOST_OF_LINES = 0.02
_MOST_OF_COMMANDS = 0.5


class PatternTests:
    """Judges patterns by their examples, the conversations' commands and the repository's lines."""

    def __init__(self, turns: Sequence[Turn], root: Path | None) -> None:
        self._commands = [turn.text for turn in turns if turn.role == WORKED]
        self._root = root

    def passing(self, proposals: Sequence[Mapping[str, str]], paths: Sequence[str]) -> list[str]:
        """Return the patterns that tell their two examples apart, and spare ordinary work."""
        kept = []
        for proposal in proposals[:_MOST_PATTERNS]:
            pattern = proposal["pattern"]
            if pattern in kept or not _fits_examples(proposal):
                continue
            if _matches_much(pattern, self._commands, _MOST_OF_COMMANDS):
                continue
            if not _matches_much(pattern, self._lines_under(paths), _MOST_OF_LINES):
                kept.append(pattern)
        return kept

    @cached_property
    def _tracked(self) -> list[str]:
        if self._root is None:
            return []
        return Repo(self._root).tracked(check=False)

    def _lines_under(self, paths: Sequence[str]) -> list[str]:
        """Return the lines of an even sample of the text files that these globs cover."""
        if self._root is None:
            return []
        names = self._tracked
        if paths:
            names = globs.matching(paths, names)
        lines = []
        for name in names[:: len(names) // _SAMPLE_FILES + 1]:
            lines += _first_lines(self._root / name)
        return lines


def _fits_examples(proposal: Mapping[str, str]) -> bool:
    pattern = proposal["pattern"]
    if patterns.problem_with(pattern) or safe(pattern) != pattern or not proposal["obeys"].strip():
        return False
    if patterns.matches(pattern, proposal["obeys"]):
        return False
    return patterns.matches(pattern, proposal["breaks"])


def _matches_much(pattern: str, lines: Sequence[str], share: float) -> bool:
    matches = len(patterns.search([pattern], lines))
    return matches > max(_HARMLESS_MATCHES, share * len(lines))


def _first_lines(file: Path) -> list[str]:
    """Return the lines at the start of a text file that are not blank."""
    if file.is_symlink() or not file.is_file():
        return []
    try:
        with file.open("rb") as stream:
            start = stream.read(_SAMPLE_BYTES)
    except OSError:
        return []
    if b"\0" in start:
        return []
    return [line for line in start.decode(errors="replace").splitlines() if line.strip()]
