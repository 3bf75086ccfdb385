"""Check the model's verdict on a memory, and make its proposal. No memory is changed here."""

from collections.abc import Mapping
from typing import Any

from memtool.capture import checks
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.memory import Memory
from memtool.inbox import candidates, propose
from memtool.inject.ageing import looks
from memtool.inject.ageing.looks import Look
from memtool.store.forgotten import Forgotten
from memtool.text import shorten
from memtool.upkeep.resolve.cases import Case

_LONGEST_WHY = 240
_LONGEST_QUOTE = 300
_SHORTEST_COMMIT_ID = 7


def act_on(ctx: Context, case: Case, item: Mapping[str, Any], head: str) -> Look:
    """Return the look to record. A new wording is put in the inbox."""
    memory = case.memory
    verdict = item["verdict"]
    if verdict == "holds" and case.is_whole:
        return looks.confirmed(head)

    earlier = looks.last(ctx.repo, memory)
    undecided = Look(head, "unsure", held_at=earlier.held_at if earlier else "")
    cause = _commit_named(item["commit"], case)
    why = shorten(Forgotten(ctx.repo).removed_from(checks.clean(item["why"])), _LONGEST_WHY)
    finding = undecided._replace(why=why.rstrip(".。"), cause=cause)
    if verdict == "broken" and cause and why:
        return finding._replace(verdict="broken")
    if verdict == "outdated" and why:
        return finding._replace(verdict="outdated", proposal=_proposal(ctx, case, item, finding))
    if earlier and earlier.verdict == "broken" and verdict != "holds":
        return earlier._replace(commit=head)  # nothing says that it was mended
    return undecided


def report(memory: Memory, look: Look) -> str:
    """Return what the user is told of a finding that was made in the background."""
    # A report is kept for days, so it retells nothing of a memory that may yet be forgotten.
    if look.verdict == "broken":
        return f"commit {look.cause[:7]} broke the decision {memory.short_id}; see `memtool stale`"
    return f"{memory.short_id} is out of date; see `memtool stale`"


def _commit_named(given: str, case: Case) -> str:
    """Return the full id of the commit that the model named, if it is one that it was shown."""
    start = given.strip()[:_SHORTEST_COMMIT_ID]
    for commit in case.commits:
        if start == commit[:_SHORTEST_COMMIT_ID]:
            return commit
    return ""


def _proposal(ctx: Context, case: Case, item: Mapping[str, Any], finding: Look) -> str:
    """Return `RETIRE`, the path of a new wording in the inbox, or nothing."""
    memory = case.memory
    # Only a commit that meant to can overturn a decision; the code's mere state cannot.
    is_decided = memory.type != "fact" or memory.pinned or memory.guard
    if not case.is_whole or (is_decided and not finding.cause):
        return ""
    if not item["text"].strip():
        return looks.RETIRE

    fields = field_rules.inherited(memory) | {
        "project": memory.project or "global",
        "supersedes": [memory.id],
        "reason": finding.why,
        "source": f"{candidates.ENRICH_SOURCE}stale",
        "expires": memory.expires,
        "verified_at": finding.commit,
        "quotes": [f"{memory.short_id}: {shorten(memory.full_text, _LONGEST_QUOTE)}"],
    }
    try:
        addressed = propose.addressed(ctx, fields, memory.store)
        return candidates.put(ctx.repo, checks.clean(item["text"]), addressed).path
    except MemtoolError as error:
        ctx.notify(f"skipped a new wording for {memory.short_id}: {error.cause}")
        return ""
