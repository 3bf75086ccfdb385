"""The `prune` command: find the memories that are expired, repeated or unused."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from memtool import dates
from memtool.context import Context
from memtool.format.memory import IMPORTANCES, PERSONAL, Memory
from memtool.git.repo import Repo
from memtool.index.library import Library
from memtool.store import usage
from memtool.store.usage import Use
from memtool.text import fold
from memtool.write import update

DAY = 86400
_UNUSED = Use(0, 0, 0.0)


class Proposal(NamedTuple):
    """A memory to archive. `kind` is expired, duplicate or unused, and `why` says more."""

    memory: Memory
    kind: str
    why: str

    def to_json(self) -> dict[str, Any]:
        return {**self.memory.to_json(), "kind": self.kind, "why": self.why}


def _propose(library: Library, repo: Repo) -> list[Proposal]:
    """Judge the active memories in scope, by the usage that `repo` has recorded."""
    now, live, proposals = time.time(), [], []
    for memory in library.within(live=False, active=True).select():
        if memory.expires and dates.has_passed(memory.expires):
            proposals.append(Proposal(memory, "expired", f"expired on {memory.expires[:10]}"))
        else:
            live.append(memory)
    uses = usage.lookup(repo, (memory.id for memory in live))
    watched_since = usage.since(repo) or now
    idle_days, min_uses = library.settings["prune.idle_days"], library.settings["prune.min_uses"]

    for kept, *copies in _groups(live, uses):
        copies = [copy for copy in copies if kept.pinned or not copy.pinned]
        copies = [c for c in copies if kept.guard >= c.guard and {*kept.commands} >= {*c.commands}]
        proposals += [Proposal(c, "duplicate", f"a duplicate of {kept.short_id}") for c in copies]
        # What one person leaves unused in a team's store, another may use every day.
        is_protected = kept.pinned or kept.guard or kept.importance == "high"
        if copies or is_protected or kept.store != PERSONAL:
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
    """Group the memories that have the same text and readers. The one to keep comes first.

    Only equal wording counts: opposite decisions are often the most similar texts.
    """

    def worth(memory: Memory) -> tuple[Any, ...]:
        lasts = -dates.timestamp(memory.expires) if memory.expires else float("-inf")
        used = uses.get(memory.id, _UNUSED).uses
        return lasts, not memory.pinned, IMPORTANCES.index(memory.importance), -used, memory.created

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


def prune(
    ctx: Context,
    *,
    apply: bool = False,
    only: Iterable[str] | None = None,
    all_projects: bool = True,
) -> list[Proposal]:
    """Memories that have expired, repeat another or go unused. `apply` archives them.

    `only` limits that to the ids that the user agreed to.
    """
    scope = {"all_projects": all_projects, "any_session": not ctx.session}
    proposals = ctx.read(lambda library: _propose(library.within(**scope), ctx.repo))
    if only is not None:
        agreed = set(only)
        proposals = [proposal for proposal in proposals if proposal.memory.id in agreed]
    if not (apply and proposals):
        return proposals
    why = {(memory.store, memory.path): f"pruned: {why}" for memory, _, why in proposals}
    roots = {store: repo.root for store, repo in ctx.repos().items()}
    archived = update.amend_all(
        ctx,
        [str(roots[store] / path) for store, path in why],  # a copied file shares its id
        "prune",
        lambda tx, memory: {"status": "archived", "reason": why[memory.store, memory.path]},
        None,
    )
    return [p._replace(memory=memory) for p, memory in zip(proposals, archived, strict=True)]
