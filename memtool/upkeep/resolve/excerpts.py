"""The few lines of a large change, and of today's code, that say most about a memory."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from memtool import secrets
from memtool.capture.language_model import tokens_of
from memtool.format.memory import Memory
from memtool.inject.ageing import signs
from memtool.inject.ageing.code import Code
from memtool.symbols.definitions import MAX_FILE_BYTES, is_prose
from memtool.upkeep.resolve.history import overlap, term_weights, terms_of

_MOST_FILES = 16
_WINDOW_LINES = 4
_LINE_CHARACTERS = 140
_CANDIDATES = 150  # windows, of which the best are chosen one by one
_WHOLE_FILE = "-U1000000"

_CHANGED_BOOST = 2.0
_REMOVED_BOOST = 1.3
_PROSE_PENALTY = 0.5  # a plan or a log repeats a memory's words, whatever the code does
_NAME_WEIGHT = 4.0  # on top of the weight of the name's words
_CHANGE_WEIGHT = 1.0  # a changed line is worth showing even if it shares no word
_REPEAT_PENALTY = 0.6  # for a word that an earlier window has shown


class Window(NamedTuple):
    """A few lines of a file's diff. Each starts with `+`, `-` or a space."""

    path: str
    position: int
    text: str

    def has_mark(self, mark: str) -> bool:
        return f"\n{mark}" in f"\n{self.text}"

    @property
    def is_changed(self) -> bool:
        return self.has_mark("+") or self.has_mark("-")


class Excerpts:
    """Cuts files into windows, and reads each of them once."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._windows: dict[tuple[str, str], list[Window]] = {}
        self._secrets: dict[tuple[str, str], list[str]] = {}

    def choose(
        self, memory: Memory, base: str, files: Mapping[str, float], tokens: int
    ) -> list[Window]:
        """Return the windows of these weighted files that fit in `tokens`, the best first."""
        windows = []
        for path in sorted(files, key=lambda path: (-files[path], path))[:_MOST_FILES]:
            windows += self._windows_of(base, path)
        weights = term_weights(memory, [window.text for window in windows])
        for name in signs.names_in(memory.full_text).identifiers:
            whole_name = max(sorted(terms_of(name)), key=len)
            weights[whole_name] = weights.get(whole_name, 0) + _NAME_WEIGHT

        removed_weight = _REMOVED_BOOST

        def worth(window: Window) -> float:
            # The root keeps one long line of many words from outweighing a short, exact one.
            score = overlap(window.text, weights) / math.sqrt(100 + len(window.text))
            if window.is_changed:
                score = _CHANGED_BOOST * (score + _CHANGE_WEIGHT / math.sqrt(len(windows)))
            if window.has_mark("-") and window.has_mark("+"):
                score *= _REMOVED_BOOST
            elif window.has_mark("-"):
                score *= removed_weight
            if is_prose(window.path):
                score *= _PROSE_PENALTY
            return score * math.sqrt(files[window.path])

        candidates = sorted(windows, key=worth, reverse=True)[:_CANDIDATES]
        chosen: list[Window] = []
        while candidates:
            best = max(candidates, key=worth)
            candidates.remove(best)
            if tokens_of(by_file([*chosen, best])) > tokens:
                continue
            chosen.append(best._replace(text=self._masked(base, best)))
            if not best.has_mark("+"):
                # Old code has the memory's words, and must leave room for what replaced it.
                removed_weight *= _REPEAT_PENALTY
            for term in terms_of(best.text) & weights.keys():
                weights[term] *= _REPEAT_PENALTY
        return chosen

    def _windows_of(self, base: str, path: str) -> list[Window]:
        if (base, path) not in self._windows:
            lines = [line for line in self._diff(base, path) if any(map(str.isalnum, line))]
            windows: list[Window] = []
            for start in range(0, len(lines), _WINDOW_LINES):
                text = "\n".join(lines[start : start + _WINDOW_LINES])
                windows.append(Window(path, len(windows), text))
            self._windows[base, path] = windows
        return self._windows[base, path]

    def _diff(self, base: str, path: str) -> list[str]:
        """Return all the lines of a file, old and new. A binary or huge file has none."""
        options = ["-p", "--no-renames", "--histogram", _WHOLE_FILE]
        output = self._code.repo.query("diff-tree", *options, base, self._code.head, "--", path)
        if len(output) > MAX_FILE_BYTES or b"\0" in output:
            return []
        hunk = output.decode(errors="replace").partition("\n@@")[2]
        return [line.rstrip() for line in hunk.split("\n")[1:] if line.startswith(("+", "-", " "))]

    def _masked(self, base: str, window: Window) -> str:
        """A window may hold only the middle of a key, so secrets are looked for in whole files."""
        key = (base, window.path)
        if key not in self._secrets:
            change = self._code.changes(base)[window.path]
            pieces: set[str] = set()
            for data in self._code.repo.read([change.before, change.after]).values():
                content = data.decode(errors="replace")
                for secret in secrets.find(content):
                    pieces.update(map(str.strip, content[secret.start : secret.end].splitlines()))
            self._secrets[key] = sorted(pieces - {""}, key=lambda piece: (-len(piece), piece))
        text = window.text
        for piece in self._secrets[key]:
            text = text.replace(piece, "[secret]")
        return secrets.mask(text)


def by_file(windows: Iterable[Window]) -> dict[str, str]:
    """Return the windows of each file in order, with `…` where lines were left out."""
    runs: dict[str, list[list[str]]] = {}
    previous = None
    for window in sorted(windows):
        of_file = runs.setdefault(window.path, [])
        if previous != (window.path, window.position - 1):
            of_file.append([])
        of_file[-1] += window.text.split("\n")
        previous = (window.path, window.position)
    return {path: "\n…\n".join(map(_compact, of_file)) for path, of_file in runs.items()}


def _compact(lines: Sequence[str]) -> str:
    """Return diff lines without their common indentation, and with long ones cut."""
    bodies = textwrap.dedent("\n".join(line[1:] for line in lines)).split("\n")
    compact = []
    for line, body in zip(lines, bodies, strict=True):
        compact.append(line[:1] + body.replace("    ", " ")[:_LINE_CHARACTERS])
    return "\n".join(compact)
