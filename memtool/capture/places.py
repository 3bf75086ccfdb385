"""Where the work of each part of a conversation was done."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memtool.capture.formats.base import Whereabouts
from memtool.capture.transcript import Batch
from memtool.capture.turns import USER, Turn
from memtool.context import Context
from memtool.store import checkouts


class Exchange(NamedTuple):
    """A prompt and its replies. `places` has where it began, then each move that it made."""

    turns: list[Turn]
    places: list[Whereabouts]


def with_first_place(batch: Batch) -> Batch:
    """Return the batch with a place for its first turn, which may be named before the cursor."""
    if not batch.turns or not batch.turns[0].folder:
        return batch
    first = batch.turns[0]
    if batch.places and batch.places[0].line <= first.line:
        return batch
    return batch._replace(places=[Whereabouts(first.line, first.folder, ""), *batch.places])


def exchanges(batch: Batch) -> list[Exchange]:
    """Split a batch at each prompt."""
    groups: list[list[Turn]] = []
    for turn in batch.turns:
        if turn.role == USER or not groups:
            groups.append([])
        groups[-1].append(turn)

    lines = [place.line for place in batch.places]
    found = []
    for number, turns in enumerate(groups):
        first = max(0, bisect_right(lines, turns[0].line) - 1)
        end = len(lines)
        if number + 1 < len(groups):
            next_prompt = groups[number + 1][0]
            end = bisect_right(lines, next_prompt.line - 1)
        found.append(Exchange(turns, batch.places[first : max(end, first + 1)]))
    return found


class ProjectFinder:
    """Finds the project that each line of a batch was worked in, as the server's tools do."""

    def __init__(self, ctx: Context, batch: Batch) -> None:
        self._ctx = ctx
        self._places = [place for place in batch.places if "\0" not in place.cwd]
        self._place_lines = [place.line for place in self._places]
        self._prompt_lines = [turn.line for turn in batch.turns if turn.role == USER]
        self._contexts: dict[tuple[str, str], Context | None] = {}

    def at(self, line: int) -> Context | None:
        """Return the store as seen from there, or None if the transcript names no project."""
        if not self._places:
            return None
        index = max(0, bisect_right(self._place_lines, line) - 1)
        key = self._places[index].cwd, self._file_worked_on(index, line)
        if key not in self._contexts:
            there = self._ctx.working_in(Path(key[0]), key[1])
            self._contexts[key] = None
            if there.is_in_project():
                self._contexts[key] = there
        return self._contexts[key]

    def leading_turns(self, turns: Sequence[Turn]) -> tuple[Context, Sequence[Turn]]:
        """Return the project of the first of these turns, and the turns until it was left."""
        first: Context | None = None
        for number, turn in enumerate(turns):
            if number > 0 and turn.role != USER:
                continue
            there = self.at(turn.line)
            if there is None:
                continue
            if first is None:
                first = there
            elif there.checkout().identities != first.checkout().identities:
                return first, turns[:number]
        return first or self._ctx, turns

    def _file_worked_on(self, index: int, line: int) -> str:
        """In a folder above several repositories, return a file of the one that a line is about.

        A prompt is about what the assistant then works on. Otherwise it is the last one touched.
        """
        here = self._places[index]
        folder = Path(here.cwd)
        if checkouts.root_of(folder) is not None:
            return ""
        nearest_first = [*self._moves_after_prompt(line), *reversed(self._places[: index + 1])]
        for place in nearest_first:
            if place.cwd == here.cwd and checkouts.repository_below(folder, place.file):
                return place.file
        return ""

    def _moves_after_prompt(self, line: int) -> list[Whereabouts]:
        """Return the moves that were made in answer to the prompt on this line, if there is one."""
        following = bisect_right(self._prompt_lines, line)
        if following == 0 or self._prompt_lines[following - 1] != line:
            return []
        first = bisect_right(self._place_lines, line)
        if following == len(self._prompt_lines):
            return self._places[first:]
        end = bisect_right(self._place_lines, self._prompt_lines[following] - 1)
        return self._places[first:end]


def handoff_folder(batch: Batch) -> Path | None:
    """Return the folder in which the next conversation would go on with this one's work."""
    if not batch.places:
        return None
    first = Path(batch.places[0].cwd)
    last = Path(batch.places[-1].cwd)
    if last.is_relative_to(first):  # the user will start there again
        return first
    return last
