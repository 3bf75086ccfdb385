"""Knowing a conclusion that has been seen before, whatever small words it is wrapped in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import snowballstemmer

from memtool import files
from memtool.capture.findings import Finding, without_context
from memtool.capture.turns import sentences
from memtool.retrieval.scope import fold
from memtool.store import inbox
from memtool.store.git import Repo
from memtool.store.memory import Memory

SETTLED = "settled"
_OPENING = 3  # words, by which a forgotten sentence is known when it is cut short
_DISTINCT_BYTES = 12  # a shorter run of words turns up inside other sentences by chance
_REWORDED = range(5, 40)  # lengths at which a sentence is still known with one word changed
_SENTENCE_GAP = re.compile(r"(?<=[.!?] )|(?<=[。！？\n])")
_LEAD = re.compile(r"\s*(?:[-*] |Hand-off: |交接：)?")

_FILLER = re.compile(
    r"\b(?:a|an|the|we|i|you|our|us|it|is|are|be|was|will|ll|ve|s|re|have|has|to|for|of|as|that|so"
    r"|and|ok|okay|yes|again|please|just|lets?|go(?:ing)? with|us(?:e|es|ed|ing)|decided?|decision"
    r"|agreed|chose|remember|always|from now on|going forward|as i said|like i said"
    r"|final|then|confirm|stick(?:ing)? with|settled on)\b"
    r"|我们|咱们|决定|定了|最终|方案是|结论是|记住|以后|今后|一律|统一|采用"
    r"|使用|再说一[次遍]|[的了吧啊哈就用都是请]",
    re.ASCII,
)
_NEGATION = re.compile(r"\b(?:not|no|never|\w+n['’]t|dont|cant|wont)\b|不要|不再|禁止|[不别]")
_ORDERED = frozenset(("not", "instead", "over", "than", "from", "befor", "after", "前", "后", "改"))
_STEMMER = snowballstemmer.stemmer("english")


@lru_cache(maxsize=4096)
def gist(text: str) -> tuple[str, ...]:
    """The words that carry the meaning, in order. Numbers and negations are among them."""
    text = _FILLER.sub(" ", _NEGATION.sub(" not ", fold(without_context(text))))
    words = re.findall(r"[a-z0-9]+(?:\.\d+)*[+#]*|[\u3040-\ud7af]|[^\W_a-z0-9\u3040-\ud7af]+", text)
    return tuple(_STEMMER.stemWords(words))


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """Equal for two wordings of one claim. "A, not B" and "B, not A" are two claims."""
    words = gist(text)
    return " ".join(words if _order_matters(words) else sorted(set(words))) or text


def says(known: str, text: str) -> bool:
    """Whether `known` already says all of `text`. Being on the same subject is not enough."""
    new = gist(text)
    if key(known) == key(text):
        return True
    if len(new) < 2 or not set(new) <= set(gist(known)):
        return False
    for old in map(gist, [*sentences(known), known]):
        before, found, _ = f" {' '.join(old)} ".partition(f" {' '.join(new)} ")
        if found and _ORDERED.isdisjoint(before.split()[-3:]):
            return True
        if not _order_matters(old) and set(new) <= set(old) and len(new) > 0.6 * len(old):
            return True
    return False


def distinct(findings: Iterable[Finding], most: int) -> list[Finding]:
    """Each conclusion once, in its fullest wording: up to `most` + 1 of them, the latest."""
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(key(finding.claim), finding)
    kept: list[Finding] = []
    for finding in reversed(first.values()):
        if len(kept) <= most and not any(_covers(other, finding) for other in kept):
            kept = [finding, *(other for other in kept if not _covers(finding, other))]
    return kept


def _covers(one: Finding, other: Finding) -> bool:
    """Within one conversation, a bare "Postgres it is" repeats "use Postgres for orders"."""
    words = gist(other.claim)
    named = len(words) == 1 and one.type == other.type and words[0] in gist(one.claim)[:2]
    return named or says(one.claim, other.claim)


def _order_matters(words: tuple[str, ...]) -> bool:
    return not _ORDERED.isdisjoint(words) or sum(word[0].isdigit() for word in words) > 1


class Settled:
    """What review has dealt with, and what was forgotten. Only digests are kept, never text."""

    def __init__(self, repo: Repo) -> None:
        self._file = repo.state / SETTLED
        self._digests = set((files.read(self._file) or b"").decode(errors="replace").split())
        self._lengths = {int(n) for d in self._digests if (n := d.rpartition(":")[0]).isdecimal()}
        self.any_forgotten = any(digest.startswith("claim:") for digest in self._digests)

    def has(self, text: str, project: str | None, user: str | None) -> bool:
        reviewed = _digest(text, project, user) in self._digests
        return reviewed or self.without_forgotten(text) != text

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
        """Whether it holds a whole forgotten text, or is mainly forgotten sentences, reworded."""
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
        """The forgotten runs among these words."""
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
    return f"{kind}:{inbox.digest(' '.join(words))}"


def _digest(text: str, project: str | None, user: str | None) -> str | None:
    return inbox.digest(f"{project or ''}\n{user or ''}\n{key(text)}")
