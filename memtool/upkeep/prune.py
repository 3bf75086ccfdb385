"""The `prune` command: find the memories that are expired, repeated or unused."""

import time
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from memtool import dates
from memtool.context import Context
from memtool.format import field_rules
from memtool.format.memory import IMPORTANCES, PERSONAL, Memory
from memtool.git.repo import Repo
from memtool.index.library import Library
from memtool.store import followed, injection_log, lifecycle, usage
from memtool.store.transaction import Transaction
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


def prune(
    ctx: Context,
    *,
    apply: bool = False,
    only: Iterable[str] | None = None,
    all_projects: bool = True,
) -> list[Proposal]:
    """Return the memories that have expired, repeat another or go unused. `apply` archives them.

    `only` limits that to the ids that the user agreed to.
    """

    def run(library: Library) -> list[Proposal]:
        library = library.within(all_projects=all_projects, any_session=not ctx.session)
        return _propose(library, ctx.repo, followed.current_ids(ctx.repo, ctx.user))

    proposals = ctx.read(run)
    if only is not None:
        agreed = set(only)
        proposals = [proposal for proposal in proposals if proposal.memory.id in agreed]
    if apply and proposals:
        return _archive(ctx, proposals)
    return proposals


def _archive(ctx: Context, proposals: Sequence[Proposal]) -> list[Proposal]:
    """Archive the proposed memories, and return the proposals with the memories as they are now."""
    repos = ctx.repos()
    paths = []
    reasons = {}
    for memory, _, why in proposals:
        # Each is named by its path, because a copied file shares its id with the original.
        paths.append(str(repos[memory.store].root / memory.path))
        reasons[memory.store, memory.path] = f"pruned: {why}"

    def changes(tx: Transaction, memory: Memory) -> dict[str, Any]:
        return {"status": "archived", "reason": reasons[memory.store, memory.path]}

    archived = update.amend_all(ctx, paths, "prune", changes, None)
    done = []
    for proposal, memory in zip(proposals, archived, strict=True):
        done.append(proposal._replace(memory=memory))
    return done


def _propose(library: Library, repo: Repo, in_rule_files: Container[str]) -> list[Proposal]:
    """Go through the active memories in scope, with the usage that `repo` has recorded.

    `in_rule_files` has the ids of the imported rules that their files still hold.
    """
    proposals = []
    live = []
    for memory in library.within(live=False, active=True).select():
        if memory.expires and dates.has_passed(memory.expires):
            proposals.append(Proposal(memory, "expired", f"expired on {memory.expires[:10]}"))
        else:
            live.append(memory)

    uses = usage.lookup(repo, [memory.id for memory in live])
    recorded_since = usage.since(repo) or time.time()
    standing_ids = injection_log.standing_ids(repo)  # nobody needs to open such a rule
    for kept, *copies in _equal_groups(live, uses):
        duplicates = []
        for copy in copies:
            if not (copy.pinned or copy.id in in_rule_files or _adds_something(copy, kept)):
                duplicates.append(copy)
        for copy in duplicates:
            proposals.append(Proposal(copy, "duplicate", f"a duplicate of {kept.short_id}"))
        if duplicates or kept.id in in_rule_files or kept.id in standing_ids or _is_protected(kept):
            continue
        use = uses.get(kept.id, _UNUSED)
        if use.uses >= library.settings["prune.min_uses"] and not kept.session_only:
            continue
        days = _idle_days(repo, kept, max(use.last_used, recorded_since))
        if days >= library.settings["prune.idle_days"]:
            why = f"{_times_used(use.uses)}; idle for {days} days"
            proposals.append(Proposal(kept, "unused", why))
    return sorted(proposals, key=lambda proposal: (proposal.kind, proposal.memory.path))


def _equal_groups(memories: Sequence[Memory], uses: Mapping[str, Use]) -> list[list[Memory]]:
    """Group the memories that have the same text and readers. The one to keep comes first.

    Only equal wording counts: opposite decisions are often the most similar texts.
    """

    def best_first(memory: Memory) -> tuple[float, bool, int, int, str]:
        ends = dates.timestamp(memory.expires) if memory.expires else float("inf")
        importance = IMPORTANCES.index(memory.importance)
        times_used = uses.get(memory.id, _UNUSED).uses
        return -ends, not memory.pinned, importance, -times_used, memory.created

    groups: dict[object, list[Memory]] = defaultdict(list)
    for memory in memories:
        session = memory.session if memory.session_only else None
        readers = (memory.store, memory.project, (memory.user or "").casefold(), session)
        text = fold(memory.full_text).rstrip(".。")
        groups[readers, text, tuple(memory.paths)].append(memory)
    return [sorted(group, key=best_first) for group in groups.values()]


def _adds_something(copy: Memory, kept: Memory) -> bool:
    """Return whether a copy has a pin, a guard or a command that the kept memory lacks."""
    fields = field_rules.protected("assistant", copy) | {"commands": copy.commands}
    return bool(lifecycle.additions(kept, fields))


def _is_protected(memory: Memory) -> bool:
    """Return whether a memory stays however little it is used."""
    if memory.store != PERSONAL:
        return True  # what one person leaves unused, a teammate may use every day
    return memory.importance == "high" or bool(field_rules.protected("assistant", memory))


def _idle_days(repo: Repo, memory: Memory, unused_since: float) -> int:
    """Return the whole days since a memory was used, was changed or reached this machine."""
    # The file's own time counts, because an old memory may have been pulled in yesterday.
    arrived = time.time()
    with suppress(OSError):
        arrived = (repo.root / memory.path).stat().st_mtime
    idle_since = max(unused_since, dates.timestamp(memory.updated), arrived)
    return int((time.time() - idle_since) // DAY)


def _times_used(uses: int) -> str:
    if uses == 0:
        return "never used"
    if uses == 1:
        return "used once"
    return f"used {uses} times"
