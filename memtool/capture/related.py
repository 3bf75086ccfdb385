"""The memories and candidates that a model is shown beside what it reads."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import TypeVar

from memtool.capture.findings import Finding
from memtool.capture.turns import USER, Turn, prose, safe
from memtool.capture.writer import tokens_of
from memtool.context import Context
from memtool.format.memory import Memory
from memtool.inbox import claims, waiting
from memtool.inbox.candidates import Candidate
from memtool.index.library import Library
from memtool.search import lookup
from memtool.text import shorten

T = TypeVar("T")
_MOST, _QUERIES, _QUERY_CHARACTERS = 20, 8, 2000


def find(ctx: Context, turns: Sequence[Turn], tokens: int) -> list[dict[str, str]]:
    """The closest live memories and waiting candidates, in turn, as far as they fit."""

    def live(library: Library) -> list[Memory]:
        if library.count() <= _MOST:
            return library.select()
        size = -(-len(turns) // _QUERIES)
        parts = (turns[start : start + size] for start in range(0, len(turns), size))
        ranked = [lookup.rank(library, _query(part), _MOST // 2) for part in parts]
        return [hit.memory for hit in chain(*zip_longest(*ranked)) if hit]

    words = set(chain(*(claims.gist(turn.text) for turn in turns)))
    proposed = [candidate.memory for candidate in waiting_here(ctx)]
    proposed.sort(key=lambda m: -len(words & {*claims.gist(m.text)}) / (5 + len(m.text) / 6))
    both = chain(*zip_longest(ctx.read(live), proposed[:_MOST]))
    memories = [*{m.id: m for m in both if m and not m.allow_secret}.values()][: 2 * _MOST]
    return within(map(shown, memories), tokens)


def shown(memory: Memory, longest: int = 300) -> dict[str, str]:
    text = shorten(safe(prose(memory.full_text)), longest)
    return {"id": memory.short_id, "date": memory.created[:10], "text": text}


def within(items: Iterable[T], tokens: int) -> list[T]:
    """The first items that fit in this many tokens."""
    kept = []
    for item in items:
        if (tokens := tokens - tokens_of(item)) < 0:
            break
        kept.append(item)
    return kept


def resolved(findings: Iterable[Finding], known: Sequence[dict[str, str]]) -> list[Finding]:
    """The findings that repeat nothing, without links to what the model was never shown."""
    ids = {entry["id"] for entry in known}
    return [
        finding._replace(replaces=[other for other in finding.replaces if other in ids])
        for finding in findings
        if finding.repeats not in ids
    ]


def waiting_here(ctx: Context) -> list[Candidate]:
    """The candidates of this project, and the global ones."""
    here = {name for view in ctx.library().views for name in view.scope.projects}
    return [
        candidate
        for candidate in waiting.in_inbox(ctx)
        if not candidate.is_handoff and candidate.memory.project in (None, *here)
        if candidate.memory.project is None or waiting.is_from_here(ctx, candidate)
    ]


def root_of(ctx: Context) -> Path | None:
    """The repository against which paths are checked."""
    checkout = ctx.checkout()
    return checkout.root if checkout.is_repository else None


def _query(turns: Sequence[Turn]) -> str:
    users_first = sorted(turns, key=lambda turn: turn.role != USER)
    return "\n".join(turn.text[:400] for turn in users_first)[:_QUERY_CHARACTERS]
