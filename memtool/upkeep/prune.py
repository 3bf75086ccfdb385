"""Which memories have outlived their use."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from memtool.retrieval.library import Library
from memtool.retrieval.scope import fold
from memtool.store import dates, inbox, usage
from memtool.store.git import Repo
from memtool.store.memory import IMPORTANCE_ORDER, PERSONAL, Memory
from memtool.store.usage import Use

DAY = 86400
_UNUSED = Use(0, 0, 0.0)


class Proposal(NamedTuple):
    """A memory to archive. `kind` is expired, duplicate or unused, and `why` says more."""

    memory: Memory
    kind: str
    why: str

    def to_json(self) -> dict[str, Any]:
        return {**self.memory.to_json(), "kind": self.kind, "why": self.why}


def propose(library: Library, repo: Repo) -> list[Proposal]:
    """Judge the active memories in scope, by the usage that `repo` has recorded."""
    now, live, proposals = time.time(), [], []
    for memory in library.within(live=False).select("AND active"):
        if memory.expires and inbox.expired(memory.expires):
            proposals.append(Proposal(memory, "expired", f"expired on {memory.expires[:10]}"))
        else:
            live.append(memory)
    uses = usage.lookup(repo, (memory.id for memory in live))
    watched_since = usage.since(repo) or now
    idle_days, min_uses = library.settings["prune.idle_days"], library.settings["prune.min_uses"]

    for kept, *copies in _groups(live, uses):
        copies = [copy for copy in copies if kept.pinned or not copy.pinned]
        proposals += [Proposal(c, "duplicate", f"a duplicate of {kept.short_id}") for c in copies]
        # What one person leaves unused in a team's store, another may use every day.
        if copies or kept.pinned or kept.importance == "high" or kept.store != PERSONAL:
            continue
        use = uses.get(kept.id, _UNUSED)
        quiet_since = max(use.last_used, watched_since, dates.timestamp(kept.updated))
        if (use.uses < min_uses or kept.session_only) and now - quiet_since >= idle_days * DAY:
            days = int((now - max(quiet_since, _arrival(repo, kept) or now)) // DAY)
            if days >= idle_days:
                times = {0: "never used", 1: "used once"}.get(use.uses, f"used {use.uses} times")
                proposals.append(Proposal(kept, "unused", f"{times}; idle for {days} days"))
    return sorted(proposals, key=lambda proposal: (proposal.kind, proposal.memory.path))


def _groups(memories: Sequence[Memory], uses: Mapping[str, Use]) -> Iterator[list[Memory]]:
    """Memories that say the same to the same readers, the one to keep first.

    Only equal wording counts: opposite decisions are often the most similar texts.
    """

    def worth(memory: Memory) -> tuple[Any, ...]:
        lasts = -dates.timestamp(memory.expires) if memory.expires else float("-inf")
        used = uses.get(memory.id, _UNUSED).uses
        return lasts, not memory.pinned, IMPORTANCE_ORDER[memory.importance], -used, memory.created

    groups: dict[object, list[Memory]] = {}
    for m in memories:
        readers = (m.store, m.project, (m.user or "").casefold(), m.session_only and m.session)
        groups.setdefault((*readers, fold(m.full_text).rstrip(".。"), *m.paths), []).append(m)
    return (sorted(group, key=worth) if group[1:] else group for group in groups.values())


def _arrival(repo: Repo, memory: Memory) -> float | None:
    """When the file reached this machine: an old memory may have been pulled in yesterday."""
    with suppress(OSError):
        return (repo.root / memory.path).stat().st_mtime
    return None
