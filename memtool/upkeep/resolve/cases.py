"""One memory as the model is shown it: with the commits and the code that bear on it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from memtool import secrets
from memtool.capture.language_model import tokens_of
from memtool.format.memory import Memory
from memtool.inject.ageing import signs
from memtool.inject.ageing.code import Code
from memtool.text import shorten
from memtool.upkeep.resolve import excerpts
from memtool.upkeep.resolve.excerpts import Excerpts, Window
from memtool.upkeep.resolve.history import Commit, History

_MEMORY_SHARE = 0.5  # of a case's tokens, at most
_COMMIT_SHARE = 0.25  # of the rest
_MOST_SIGNS = 3
_TRACED_WINDOWS = 2  # for which git is asked which commit made them
_MESSAGE_CHARACTERS = 300  # of the likeliest commit; the others show less
_SUBJECT_CHARACTERS = 100


class Case(NamedTuple):
    """`entry` is sent. `commits` has the full ids of those in it. `is_whole` is about the text."""

    memory: Memory
    entry: dict[str, Any]
    commits: list[str]
    is_whole: bool


class Cases:
    """Makes cases, sharing what was read from git among them."""

    def __init__(self, code: Code) -> None:
        self.history = History(code)
        self._code = code
        self._excerpts = Excerpts(code)

    def make(self, number: int, memory: Memory, base: str, tokens: int) -> Case:
        """Return the case for a memory that was true at `base`, in at most this many tokens."""
        text = memory.full_text
        while tokens_of(text) > tokens * _MEMORY_SHARE:
            text = text[: int(len(text) * 0.9)]
        entry: dict[str, Any] = {"id": str(number), memory.type: secrets.mask(text)}
        reasons = list(signs.reasons(self._code, base, memory))[:_MOST_SIGNS]
        if reasons:
            entry["hints"] = [reason._replace(commit="").sentence() for reason in reasons]

        files = self.history.likely_files(memory, base)
        room = tokens - tokens_of(entry | {"commits": [], "code": {}})
        subjects = [commit.message[:_MESSAGE_CHARACTERS] for commit in self.history.commits(base)]
        for_commits = min(int(room * _COMMIT_SHARE), tokens_of(subjects) + 10 * len(subjects))
        windows = self._excerpts.choose(memory, base, files, room - for_commits)
        code = excerpts.by_file(windows)

        suspects = [reason.commit for reason in reasons] + self._authors_of(base, windows)
        messages: list[str] = []
        shown = []
        for commit in self._ranked(memory, base, suspects, windows):
            message = secrets.mask(commit.message)
            limit = _SUBJECT_CHARACTERS if messages else _MESSAGE_CHARACTERS
            line = f"{commit.id[:7]} {shorten(message, limit)}"
            if messages and tokens_of([*messages, line]) + tokens_of(code) > room:
                break
            messages.append(line)
            shown.append(commit.id)
        entry |= {"commits": messages, "code": code}
        return Case(memory, entry, shown, is_whole=text == memory.full_text)

    def _authors_of(self, base: str, windows: Sequence[Window]) -> list[str]:
        """Return the commits that made the best of the changed windows."""
        commits = []
        for window in [window for window in windows if window.is_changed][:_TRACED_WINDOWS]:
            mark = "-" if window.has_mark("-") else "+"
            lines = [line[1:].strip() for line in window.text.split("\n") if line.startswith(mark)]
            commits.append(self._code.last_commit(base, window.path, max(lines, key=len)[:200]))
        return commits

    def _ranked(
        self, memory: Memory, base: str, suspects: Sequence[str], windows: Sequence[Window]
    ) -> list[Commit]:
        """Return the commits that may bear on the memory, the likeliest first."""
        scores = self.history.by_message(memory, base)
        paths = {window.path for window in windows}
        for commit in scores:
            if commit.id in suspects:
                scores[commit] += 1
            if commit.paths & paths:
                scores[commit] += 0.3
        related = [commit for commit in scores if scores[commit]]
        return sorted(related, key=scores.__getitem__, reverse=True)
