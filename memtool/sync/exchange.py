"""Exchange commits with a store's remote. The push comes first, so a refusal changes nothing."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memtool import state
from memtool.forget import erasure, tombstones
from memtool.forget.traces import Traces
from memtool.git import objects, references, remote
from memtool.git.log import Message
from memtool.git.repo import Repo
from memtool.store import made_here, validation
from memtool.sync import consent, merge

ATTEMPTS = 4


class Outcome(NamedTuple):
    """`remote_history` is "clean", "holds" (forgotten text) or "rewritten" (just now)."""

    received: int
    sent: int
    conflicts: list[str]
    forgotten: list[str]
    remote_history: str
    other_refs: list[str]

    def remarks(self, store: str, url: str) -> Iterator[str]:
        """The messages that tell the user of conflicts, and of forgotten text at the remote."""
        yield from (f"conflict in {conflict}" for conflict in self.conflicts)
        if self.remote_history == "holds":
            yield (
                f"the history at {url} still holds forgotten text\n"
                f"  To replace it: memtool sync --store {store} --rewrite-remote"
            )
        if self.remote_history == "rewritten":
            yield (
                f"rewrote the history at {url}. Its host keeps the old commits until it collects "
                "garbage (in a bare repository: `git gc --prune=now`; else ask the host)"
            )
            if self.other_refs:
                refs = ", ".join(self.other_refs[:20])
                yield f"these refs were not rewritten, and may hold the text: {refs}"


class Synced(NamedTuple):
    """The result of a sync. `start` is the old HEAD, or the commit that it was rewritten to."""

    outcome: Outcome
    traces: Traces
    start: str


def sync(repo: Repo, *, push: bool, rewrite: bool, yes: bool, reader: str | None) -> Synced:
    """Fetch, merge and push. The caller holds the write lock, and then calls `cleanup.finish`."""
    for _ in range(ATTEMPTS - 1):
        with suppress(remote.Moved):
            return _attempt(repo, push, rewrite, yes, reader)
    return _attempt(repo, push, rewrite, yes, reader)


def _attempt(repo: Repo, push: bool, rewrite: bool, yes: bool, reader: str | None) -> Synced:
    remote.deepen(repo)
    branch = remote.fetch(repo)
    tips = [tip for tip in (branch.tip, branch.default_tip) if tip]
    if tips:
        validation.check_commit(repo, tips[0])
        consent.refuse_team(repo, tips[0])
    wanted = tombstones.read(repo, *references.branches(repo), *tips)
    move = erasure.Erasure(repo, erasure.survey_news(repo, wanted))
    theirs = branch.tip and move.of(branch.tip)
    holds = theirs != branch.tip
    tracked = theirs
    try:
        if push and tips:
            consent.require(repo, move.start, [move.of(tip) for tip in tips], yes, reader)
        sides = tombstones.reconciled(repo, move.start, theirs or move.start, move.traces.wanted)
        target, conflicts = merge.merge(repo, *sides, reader)
        target = tombstones.add(repo, target, move.traces.wanted)
        move.check(target)
        rewrite = rewrite and holds and push
        if rewrite or (push and target != theirs):
            validation.check_commit(repo, target, "this store")
            sent = target
            if branch.tip and holds and not rewrite:  # a push must extend the remote's history
                message = Message("sync", "join the history from before a forget")
                sent = objects.commit(repo, target, [target, branch.tip], message)
            remote.push(repo, branch, sent, rewrite=rewrite)
            tracked = target
        move.apply(target, "sync", spare=branch.tracking)
    finally:
        if tracked and holds:  # the fetched commits hold forgotten text, so drop them
            repo.run("update-ref", branch.tracking, tracked)
        if state.REMOTE_HOLDS.of(repo).exists() and erasure.unswept(repo) is None:
            made_here.keep(repo)
            references.purge(repo)
    if rewrite or not holds:
        state.REMOTE_HOLDS.of(repo).unlink(missing_ok=True)
    remote.follow(repo, branch)
    erasure.note_swept(repo, move.traces.wanted, clean=True)
    outcome = Outcome(
        received=_count(repo, move.start, theirs),
        sent=_count(repo, move.of(tips[0]) if tips else None, move.start) if push else 0,
        conflicts=conflicts,
        forgotten=move.fresh,
        remote_history="rewritten" if rewrite else "holds" if holds else "clean",
        other_refs=branch.other_refs,
    )
    return Synced(outcome, move.traces, move.start)


def _count(repo: Repo, old: str | None, new: str | None) -> int:
    if not new or new == old:
        return 0
    return int(repo.text("rev-list", "--count", "--no-merges", f"{old}..{new}" if old else new))
