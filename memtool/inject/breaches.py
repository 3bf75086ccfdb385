"""Find the commands and added lines that match memories' `forbid` patterns."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memtool.format import patterns
from memtool.inject import edits, globs, shell
from memtool.inject.checksums import name_for
from memtool.inject.moment import Moment

# By project root and then by pattern: the id and the `paths` of each memory that forbids it.
Forbidden = Mapping[str, Mapping[str, Sequence[tuple[str, Sequence[str]]]]]
# Gives the roots of the projects whose memories apply in a folder.
RootsOf = Callable[[str], Sequence[str]]


class Breach(NamedTuple):
    """A line of a file, or with no `path` a command, that breaks a memory."""

    id: str
    pattern: str
    text: str
    path: str = ""  # from the project's root, if the file is below that
    line: int = 0  # 0 if it is not known

    @property
    def key(self) -> str:
        """A name that is the same before and after the tool has run."""
        return name_for(self.id, self.path, self.text.strip())


class Findings(NamedTuple):
    breaches: list[Breach]
    has_match: bool  # a pattern matches, if only in a line that was there before


def find(forbidden: Forbidden, roots_of: RootsOf, moment: Moment, folder: str) -> Findings:
    """Return the breaches of a moment whose command and paths start in `folder`, each once."""
    finder = _Finder(forbidden, roots_of, moment)
    found = []
    if moment.command:
        found += finder.in_command(folder)
    for edit in moment.edits:
        if edit.new and "\0" not in edit.path:
            path = os.path.realpath(os.path.join(folder, edit.path))
            found += finder.in_edit(edit._replace(path=path))

    by_place: dict[tuple[str, int], Breach] = {}
    for breach in found:
        by_place.setdefault((breach.key, breach.line), breach)
    return Findings(list(by_place.values()), bool(found) or finder.matched_a_line)


class _Finder:
    def __init__(self, forbidden: Forbidden, roots_of: RootsOf, moment: Moment) -> None:
        self._forbidden = forbidden
        self._roots_of = roots_of
        self._moment = moment
        self.matched_a_line = False

    def in_command(self, folder: str) -> list[Breach]:
        """Match each line of the command, and each simple command in it where that may differ."""
        command = self._moment.command
        roots: set[str] = set()
        for its_folder in shell.folders_in(command, folder):
            roots.update(self._roots_of(its_folder))

        found = []
        for root in sorted(roots & self._forbidden.keys()):
            by_pattern = self._forbidden[root]
            lines = command.replace("\\\n", "").splitlines()
            hits = [(hit.pattern, lines[hit.line]) for hit in patterns.search(by_pattern, lines)]
            is_anchored = any(_has_anchor(pattern) for pattern in by_pattern)
            if is_anchored or (hits and len(roots) > 1):
                hits = self._by_simple_command(folder, root, hits)
            for pattern, text in hits:
                found += [Breach(memory_id, pattern, text) for memory_id, _ in by_pattern[pattern]]
        return found

    def _by_simple_command(
        self, folder: str, root: str, line_hits: list[tuple[str, str]]
    ) -> list[tuple[str, str]]:
        """Return the patterns and texts that match in this project, given those of whole lines."""
        commands = shell.commands_in(self._moment.command, folder)
        texts = [command.text for command in commands]
        hits = []
        placed = set()
        for hit in patterns.search(self._forbidden[root], texts):
            placed.add(hit.pattern)
            if root in self._roots_of(commands[hit.line].folder):
                hits.append((hit.pattern, texts[hit.line]))
        # A pattern such as `&&` matches no simple command.
        return hits + [(pattern, text) for pattern, text in line_hits if pattern not in placed]

    def in_edit(self, edit: edits.Edit) -> list[Breach]:
        found = []
        for root in self._roots_of(os.path.dirname(edit.path)):
            path = Path(edit.path)
            is_inside = path.is_relative_to(root)
            name = path.relative_to(root).as_posix() if is_inside else path.as_posix()
            ids_by_pattern: dict[str, list[str]] = {}
            for pattern, memories in self._forbidden.get(root, {}).items():
                for memory_id, paths in memories:
                    if not paths or (is_inside and globs.covers(paths, name, root)):
                        ids_by_pattern.setdefault(pattern, []).append(memory_id)
            if ids_by_pattern:
                found += self._in_added_lines(edit, name, ids_by_pattern)
        return found

    def _in_added_lines(
        self, edit: edits.Edit, name: str, ids_by_pattern: Mapping[str, Sequence[str]]
    ) -> list[Breach]:
        lines, replaced = edits.with_context(edit, has_run=self._moment.has_run)
        hits = patterns.search(ids_by_pattern, [line.text for line in lines])
        if not hits:
            return []
        self.matched_a_line = True
        if replaced is None:
            replaced = edits.committed_text(edit.path)
        added = set(edits.only_added(lines, replaced))

        found = []
        for hit in hits:
            line = lines[hit.line]
            if line in added:
                for memory_id in ids_by_pattern[hit.pattern]:
                    found.append(Breach(memory_id, hit.pattern, line.text, name, line.number))
        return found


def _has_anchor(pattern: str) -> bool:
    return "^" in pattern.replace("[^", "") or "$" in pattern or r"\A" in pattern
