"""What the user has reviewed or forgotten, kept as digests so that it is not proposed again."""

import re
from collections.abc import Iterable, Iterator

from memtool import files, state
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.inbox.claims import gist, key
from memtool.text import digest

_OPENING = 3  # words, by which a forgotten sentence is known when it is cut short
_DISTINCT_BYTES = 12  # a shorter run of words turns up inside other sentences by chance
_REWORDED = range(5, 40)  # lengths at which a sentence is still known with one word changed
_SENTENCE_GAP = re.compile(r"(?<=[.!?] )|(?<=[。！？\n])")
_LEAD = re.compile(r"\s*(?:[-*] |Hand-off: |交接：)?")


class Reviewed:
    """What review has dealt with, and what was forgotten. Only digests are kept, never text."""

    def __init__(self, repo: Repo) -> None:
        self._file = state.REVIEWED.of(repo)
        self._digests = set((files.read(self._file) or b"").decode(errors="replace").split())
        self._lengths = {int(n) for d in self._digests if (n := d.rpartition(":")[0]).isdecimal()}
        self.any_forgotten = any(digest.startswith("claim:") for digest in self._digests)

    def has(self, text: str, project: str | None, user: str | None) -> bool:
        return _digest(text, project, user) in self._digests

    def add(self, memory: Memory) -> None:
        self._append([_digest(memory.text, memory.project, memory.user)])

    def add_forgotten(self, text: str) -> None:
        """Record each sentence as a claim, as a run of words, and by its opening."""
        marks = [_mark("whole", gist(text))]
        for sentence in dict.fromkeys([*_SENTENCE_GAP.split(text), text]):
            if words := gist(sentence):
                marks += [_mark("claim", [key(sentence)]), *_rewordings(words)]
            if len(words) >= _OPENING and len(" ".join(words).encode()) >= _DISTINCT_BYTES:
                marks += [_mark(len(words), words), _mark("opening", words[:_OPENING])]
        self._append(mark for mark in marks if mark not in self._digests)

    def mostly_forgotten(self, text: str) -> bool:
        """Whether the text holds a whole forgotten text, or is mostly forgotten sentences."""
        if not self.any_forgotten:
            return False
        if any(_mark("whole", run) in self._digests for run in self._runs(gist(text))):
            return True
        repeated = (
            sentence
            for sentence in _SENTENCE_GAP.split(text)
            if self._is_forgotten(sentence) or self._digests & _rewordings(gist(sentence))
        )
        return 2 * sum(map(len, repeated)) > len(text)

    def without_forgotten(self, text: str) -> str:
        """The text without the sentences that repeat forgotten text, of whichever project."""
        lines = []
        for line in text.split("\n"):
            rest = _LEAD.sub("", line, count=1)
            kept = "".join(s for s in _SENTENCE_GAP.split(rest) if not self._is_forgotten(s))
            if kept == rest:
                lines.append(line)
            elif kept.strip():
                lines.append(line.removesuffix(rest) + kept.rstrip())
        return "\n".join(lines)

    def _is_forgotten(self, sentence: str) -> bool:
        words = gist(sentence)
        cut_short = "…" in sentence and any(self._openings(words))
        return (
            cut_short or _mark("claim", [key(sentence)]) in self._digests or any(self._runs(words))
        )

    def _openings(self, words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        """The words from each place at which a forgotten sentence seems to begin."""
        for start in range(len(words)):
            if _mark("opening", words[start : start + _OPENING]) in self._digests:
                yield words[start:]

    def _runs(self, words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        """The runs of these words that repeat a forgotten sentence."""
        for rest in self._openings(words):
            yield from (rest[:n] for n in self._lengths if _mark(n, rest[:n]) in self._digests)

    def _append(self, digests: Iterable[str | None]) -> None:
        with self._file.open("a") as file:
            file.writelines(f"\n{digest}" for digest in digests)


def _rewordings(words: tuple[str, ...]) -> set[str]:
    """Two sentences share one of these if they differ by no more than a word."""
    unique = sorted(set(words))
    if len(unique) not in _REWORDED:
        return set()
    return {_mark("near", (w for w in unique if w != left_out)) for left_out in [*unique, None]}


def _mark(kind: object, words: Iterable[str]) -> str:
    return f"{kind}:{digest(' '.join(words))}"


def _digest(text: str, project: str | None, user: str | None) -> str | None:
    return digest(f"{project or ''}\n{user or ''}\n{key(text)}")
