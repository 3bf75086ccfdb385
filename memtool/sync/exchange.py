"""Exchange commits with a store's remote. The push comes first, so a refusal changes nothing."""

from contextlib import suppress
from typing import Literal, NamedTuple

from memtool import state
from memtool.forget import erasure, tombstones
from memtool.forget.traces import Traces
from memtool.git import objects, references, remote, revisions
from memtool.git.log import Message
from memtool.git.repo import Repo
from memtool.store import local_commits, unsent, validation
from memtool.sync import consent, merge

ATTEMPTS = 4

# Whether the remote's history has no forgotten text, still holds some, or was replaced just now.
RemoteHistory = Literal["clean", "holds", "rewritten"]


class Options(NamedTuple):
    """What the user asked for. `consent.require` explains `yes` and `scripted`."""

    push: bool = False
    rewrite_remote: bool = False
    yes: bool = False
    scripted: bool = False


class Exchanged(NamedTuple):
    """The result for one store. `start` is the old HEAD, or the commit that it was rewritten to."""

    received: int
    sent: int
    conflicts: list[str]
    forgotten: list[str]
    remote_history: RemoteHistory
    other_refs: list[str]
    traces: Traces
    start: str
    sent_to_others: str | None


def sync(repo: Repo, options: Options, reader: str | None) -> Exchanged:
    """Fetch, merge and push. The caller holds the write lock, and then calls `cleanup.finish`."""
    for _ in range(ATTEMPTS - 1):
        with suppress(remote.Moved):  # someone else pushed first, so start again
            return _attempt(repo, options, reader)
    return _attempt(repo, options, reader)


def _attempt(repo: Repo, options: Options, reader: str | None) -> Exchanged:
    branch = _fetch(repo)
    tips = [tip for tip in (branch.tip, branch.default_tip) if tip]
    if tips:
        validation.check_commit(repo, tips[0])
        consent.refuse_team(repo, tips[0])

    # Both histories lose whatever either side has forgotten, before they are merged.
    wanted = tombstones.read(repo, *references.branches(repo), *tips)
    erasing = erasure.Erasure(repo, erasure.survey_news(repo, wanted))
    ours = erasing.start
    theirs = erasing.of(branch.tip) if branch.tip else None
    their_tips = [erasing.of(tip) for tip in tips]
    remote_holds_forgotten = theirs != branch.tip
    rewrite = options.push and options.rewrite_remote and remote_holds_forgotten

    remote_tip = theirs
    sent_to_others = None
    try:
        if options.push and tips:
            sent_to_others = consent.require(
                repo, ours, their_tips, reader, yes=options.yes, scripted=options.scripted
            )
        sides = tombstones.reconciled(repo, ours, theirs or ours, erasing.traces.wanted)
        merged, conflicts = merge.merge(repo, *sides, reader)
        merged = tombstones.add(repo, merged, erasing.traces.wanted)
        erasing.check(merged)
        if rewrite or (options.push and merged != theirs):
            _push(repo, branch, merged, join_old_history=remote_holds_forgotten, rewrite=rewrite)
            remote_tip = merged
        erasing.apply(merged, "sync", spare=branch.tracking)
    finally:
        if remote_tip and remote_holds_forgotten:
            references.update(repo, {branch.tracking: remote_tip})
        _delete_fetched_forgotten_text(repo)

    remote_history: RemoteHistory = "clean"
    if rewrite:
        remote_history = "rewritten"
    elif remote_holds_forgotten:
        remote_history = "holds"
    if remote_history != "holds":
        state.REMOTE_HOLDS.of(repo).unlink(missing_ok=True)
    remote.follow(repo, branch)
    erasure.note_swept(repo, erasing.traces.wanted, clean=True)

    sent = 0
    if options.push:
        sent = _commits_in(repo, ours, not_in=their_tips[0] if their_tips else None)
    return Exchanged(
        received=_commits_in(repo, theirs, not_in=ours),
        sent=sent,
        conflicts=conflicts,
        forgotten=erasing.fresh,
        remote_history=remote_history,
        other_refs=branch.other_refs,
        traces=erasing.traces,
        start=ours,
        sent_to_others=sent_to_others,
    )


def _fetch(repo: Repo) -> remote.Branch:
    """Fetch, and leave nothing in the history to be sent that the user has taken back."""
    remote.deepen(repo)
    unsent.drop_taken_back(repo)  # `undo` does this too, unless it was interrupted
    branch = remote.fetch(repo)
    push_was_in_doubt = unsent.end_push(repo)
    if push_was_in_doubt:
        unsent.drop_taken_back(repo)
    return branch


def _push(
    repo: Repo, branch: remote.Branch, commit: str, *, join_old_history: bool, rewrite: bool
) -> None:
    validation.check_commit(repo, commit, "this store")
    unsent.start_push(repo)
    if branch.tip and join_old_history and not rewrite:
        # A push must extend the remote's history. The local branch never has this commit.
        message = Message("sync", "join the history from before a forget")
        commit = objects.commit(repo, commit, [commit, branch.tip], message)
    remote.push(repo, branch, commit, rewrite=rewrite)
    unsent.end_push(repo)


def _delete_fetched_forgotten_text(repo: Repo) -> None:
    """Delete the objects that a fetch brought back, unless an unfinished erasure will do so."""
    if state.REMOTE_HOLDS.of(repo).exists() and erasure.unswept(repo) is None:
        local_commits.keep(repo)
        references.purge(repo)


def _commits_in(repo: Repo, commit: str | None, not_in: str | None) -> int:
    if not commit or commit == not_in:
        return 0
    if not_in:
        return revisions.count(repo, commit, f"^{not_in}")
    return revisions.count(repo, commit)
