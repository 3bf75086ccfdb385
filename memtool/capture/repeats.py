"""Knowing a conclusion that has been seen before, whatever small words it is wrapped in."""

from __future__ import annotations

import re
from functools import lru_cache

import Stemmer

from memtool import files
from memtool.retrieval.scope import fold
from memtool.store import inbox
from memtool.store.git import Repo
from memtool.store.memory import Memory

SETTLED = "settled"

_FILLER = re.compile(
    r"\b(?:a|an|the|we|i|you|our|us|it|is|are|be|was|will|ll|ve|s|re|have|has|to|for|of|as|that|so"
    r"|and|ok|okay|yes|again|please|just|lets?|go(?:ing)? with|us(?:e|es|ed|ing)|decided?|decision"
    r"|agreed|chose|remember|always|from now on|going forward|as i said|like i said|final)\b"
    r"|我们|咱们|决定|最终|方案是|结论是|记住|以后|今后|一律|统一|采用|使用|再说一[次遍]|[的了吧啊哈就用都是请]",
    re.ASCII,
)
_NEGATION = re.compile(r"\b(?:not|no|never|\w+n['’]t|dont|cant|wont)\b|不要|不再|禁止|[不别]")


@lru_cache(maxsize=4096)
def gist(text: str) -> str:
    """The words that carry the meaning, in order. Numbers and negations are among them."""
    text = _FILLER.sub(" ", _NEGATION.sub(" not ", fold(text)))
    words = re.findall(r"[a-z0-9]+(?:\.\d+)*[+#]*|[^\W_]", text)
    return f" {' '.join(Stemmer.Stemmer('english', 0).stemWords(words))} "


def says(known: str, text: str) -> bool:
    """Whether `known` already says `text`: all of it, in order, and not under a negation."""
    new = gist(text)
    if gist(known) == new:
        return True
    sentences = map(gist, re.split(r"[.!?;](?:\s|$)|[。！？；\n]", known))
    for old in [*sentences, gist(known)]:
        before, found, _ = old.partition(new)
        if found and (old == new or new.count(" ") > 2) and "not" not in before.split()[-3:]:
            return True
    return False


class Settled:
    """Candidates that review has dealt with. Only digests are kept, so nothing here is text."""

    def __init__(self, repo: Repo) -> None:
        self._file = repo.state / SETTLED
        self._digests = set((files.read(self._file) or b"").decode(errors="replace").split())

    def has(self, text: str, project: str | None, user: str | None) -> bool:
        return _digest(text, project, user) in self._digests

    def add(self, memory: Memory) -> None:
        with self._file.open("a") as file:
            file.write(f"\n{_digest(memory.text, memory.project, memory.user)}")


def _digest(text: str, project: str | None, user: str | None) -> str | None:
    return inbox.digest(f"{project or ''}\n{user or ''}\n{gist(text)}")
