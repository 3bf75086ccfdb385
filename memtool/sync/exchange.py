"""Exchange commits with a store's remote. The push comes first, so a refusal changes nothing."""

from collections.abc import Collection
from contextlib import suppress
from typing import Literal, NamedTuple

from memtool import state
from memtool.errors import MemtoolError
from memtool.forget import erasure, tombstones
from memtool.forget.traces import Traces
from memtool.git import objects, references, remote, revisions
from memtool.git.log import Message
from memtool.git.repo import Repo
from memtool.store import local_commits, memory_changes, unsent, validation
from memtool.sync import consent, merge, proposal, pull_request, verdict
from memtool.sync.declined import Declined

ATTEMPTS = 4

# Whether the remote's history has no forgotten text, still holds some, or was replaced just now.
RemoteHistory = Literal["clean", "holds", "rewritten"]


class Options(NamedTuple):
    """What the user asked for. `consent.require` explains `yes` and `scripted`.

    `kept_ids` has the declined memories that the personal store has been given.
    """

    push: bool = False
    rewrite_remote: bool = False
    yes: bool = False
    scripted: bool = False
    propose: bool = False
    kept_ids: Collection[str] = ()


class Exchanged(NamedTuple):
    """The result for one store. `start` is the old HEAD, or the commit that it was rewritten to.

    `remarks` say what became of a proposal.
    """

    received: int
    sent: int
    conflicts: list[str]
    forgotten: list[str]
    remote_history: RemoteHistory
    other_refs: list[str]
    traces: Traces
    start: str
    sent_to_others: str | None
    remarks: list[str]


def sync(repo: Repo, options: Options, reader: str | None) -> Exchanged:
    """Fetch, merge and push. The caller holds the write lock, and then calls `cleanup.finish`."""
    for _ in range(ATTEMPTS - 1):
        with suppress(remote.Moved):  # someone else pushed first, so start again
            return _Attempt(repo, options, reader).run()
    return _Attempt(repo, options, reader).run()


class _Attempt:
    """One try at a sync. Making it fetches, and changes nothing that the user can see."""

    def __init__(self, repo: Repo, options: Options, reader: str | None) -> None:
        self._repo = repo
        self._options = options
        self._reader = reader

        # The host is asked first, so that the fetch has whatever it says was merged.
        record = proposal.load(repo)
        self._host_says = ""
        if record and record.program:
            self._host_says = pull_request.state(repo, record.program, record.branch)
        branch = self._branch = _fetch(repo)
        self._on_side_branch = repo.is_team and remote.is_side_branch(repo, branch)
        self._record = record if branch.tip and not self._on_side_branch else None
        proposed = proposal.fetch(repo, self._record, branch) if self._record else None

        tips = [tip for tip in (branch.tip, branch.default_tip) if tip]
        if tips:
            validation.check_commit(repo, tips[0])
            consent.refuse_team(repo, tips[0])
        if self._on_side_branch:
            validation.check_commit(repo, tips[-1])
        reviewed = [proposed.reviewed] if proposed else []
        if reviewed:
            validation.check_commit(repo, reviewed[0], "the proposal's branch")

        # Both histories lose whatever either side has forgotten, before they are merged.
        wanted = tombstones.read(repo, *references.branches(repo), *tips, *reviewed)
        erasing = self._erasing = erasure.Erasure(repo, erasure.survey_news(repo, wanted))
        self._theirs = erasing.of(branch.tip) if branch.tip else None
        self._their_tips = [erasing.of(tip) for tip in tips]
        self._proposed = proposal.Commits(*map(erasing.of, proposed)) if proposed else None
        self._holds_forgotten = self._theirs != branch.tip
        self._rewrite = options.push and options.rewrite_remote and self._holds_forgotten

        # What the steps of `run` find out.
        self._remote_tip = self._theirs
        self._conflicts: list[str] = []
        self._remarks: list[str] = []
        self._has_ended = False
        self._sent_proposal: proposal.Record | None = None

    def run(self) -> Exchanged:
        repo, branch, erasing, options = self._repo, self._branch, self._erasing, self._options
        sent = 0
        sent_to_others = None
        try:
            if options.push and self._their_tips:
                sent_to_others = consent.require(
                    repo,
                    erasing.start,
                    self._their_tips,
                    self._reader,
                    yes=options.yes,
                    scripted=options.scripted,
                )
            ours = self._after_review()
            merged = self._merged(ours)
            erasing.check(merged)
            received = _commits_in(repo, self._incoming(), not_in=[erasing.start])
            if options.push:
                merged = self._send(merged)
                sent = self._count_sent(ours, merged)
            erasing.apply(merged, "sync", spare=branch.tracking)
            self._record_proposal()
        finally:
            if self._remote_tip and self._holds_forgotten:
                references.update(repo, {branch.tracking: self._remote_tip})
            record = self._sent_proposal or self._record
            if record:
                proposal.drop_fetched(repo, record, branch)
            _delete_fetched_forgotten_text(repo)

        remote_history: RemoteHistory = "clean"
        if self._rewrite:
            remote_history = "rewritten"
        elif self._holds_forgotten:
            remote_history = "holds"
        if remote_history != "holds":
            state.REMOTE_HOLDS.of(repo).unlink(missing_ok=True)
        remote.follow(repo, branch)
        erasure.note_swept(repo, erasing.traces.wanted, clean=True)
        self._request_review(merged)
        return Exchanged(
            received=received,
            sent=sent,
            conflicts=self._conflicts,
            forgotten=erasing.fresh,
            remote_history=remote_history,
            other_refs=branch.other_refs,
            traces=erasing.traces,
            start=erasing.start,
            sent_to_others=sent_to_others,
            remarks=self._remarks,
        )

    def _after_review(self) -> str:
        """Return our side, which no longer has the commits of a proposal that has ended."""
        repo, ours = self._repo, self._erasing.start
        if not (self._record and self._proposed and self._theirs):
            return ours
        host_says = self._host_says
        if host_says != "merged" and not self._branch.tip_of(self._record.branch):
            host_says = "closed"
        found = verdict.judge(repo, self._proposed, self._theirs, host_says)
        self._require_kept(found.declined, self._theirs)
        was_rejected = found.has_ended and not found.was_merged
        if was_rejected or found.declined:
            proposal.keep_dropped(repo, self._record.branch, ours, found.declined)
        if not found.has_ended:
            return ours

        outcome = "was merged"
        if was_rejected:
            outcome = "was rejected, or merged only in part. What the team did not take is undone"
        self._remarks.append(f"your proposal {self._record.link or self._record.branch} {outcome}")
        ours, self._conflicts = verdict.rebase(
            repo, ours, self._theirs, self._proposed, found.declined, self._reader
        )
        self._has_ended = True
        self._proposed = None
        return ours

    def _require_kept(self, declined_ids: set[str], theirs: str) -> None:
        """Raise `Declined`, unless the personal store has each text that is about to be dropped."""
        if declined_ids <= set(self._options.kept_ids):
            return
        edited_ids = set()
        for change in memory_changes.between(self._repo, theirs, self._erasing.start):
            if change.before and change.after:
                edited_ids.add(change.after.id)
        raise Declined(declined_ids, edited_ids)

    def _incoming(self) -> list[str]:
        """Return the commits to merge. A team store's side branch also receives from main."""
        if self._on_side_branch:
            return self._their_tips
        tips = [self._theirs] if self._theirs else []
        if self._proposed and self._proposed.reviewed != self._proposed.proposed:
            tips.append(self._proposed.reviewed)
        return tips

    def _merged(self, ours: str) -> str:
        wanted = self._erasing.traces.wanted
        for tip in self._incoming():
            sides = tombstones.reconciled(self._repo, ours, tip, wanted)
            ours, conflicts = merge.merge(self._repo, *sides, self._reader)
            self._conflicts += conflicts
        return tombstones.add(self._repo, ours, wanted)

    def _send(self, merged: str) -> str:
        """Push to the branch, or else to a proposal. Return the commit for the local branch."""
        theirs = self._theirs
        if self._rewrite and self._proposed:
            cause = "replacing the remote's history would also send what is waiting for review"
            raise MemtoolError(cause, "run this again once your proposal is merged or rejected")
        may_propose = self._repo.is_team and not self._on_side_branch and not self._rewrite
        if theirs is None or not may_propose:
            self._push(merged)
            return merged
        if self._proposed or self._options.propose:
            return self._propose(merged, theirs)
        try:
            self._push(merged)
        except remote.Rejected:
            return self._propose(merged, theirs)
        return merged

    def _push(self, merged: str) -> None:
        if merged == self._theirs and not self._rewrite:
            return
        self._push_to(self._branch, merged, force=self._rewrite)
        self._remote_tip = merged

    def _propose(self, merged: str, theirs: str) -> str:
        repo = self._repo
        record = None if self._has_ended else self._record
        if not repo.changes(theirs, merged):
            if record and self._proposed:
                remote.delete(repo, self._branch.beside(record.branch))
                self._remarks.append(
                    f"nothing is left of your proposal {record.branch}; it is gone"
                )
                self._has_ended = True
            return theirs
        if record and self._proposed:
            has_more = proposal.needs_push(repo, record, self._proposed, merged, theirs)
            if not has_more:
                return merged
        if self._has_ended:  # its record must last until the local branch has moved
            record = proposal.Record(proposal.new_branch())
        elif record is None:
            record = proposal.begin(repo)
        # The branch is this clone's own, and a forget may have rewritten its history.
        target = self._branch.beside(record.branch)
        pushed = self._push_to(target, merged, force=True)
        self._sent_proposal = record._replace(commit=merged, pushed=pushed)
        return merged

    def _push_to(self, target: remote.Branch, commit: str, *, force: bool) -> str:
        """Push a commit, and return the one that the remote's branch then has."""
        repo = self._repo
        validation.check_commit(repo, commit, "this store")
        unsent.start_push(repo)
        if self._branch.tip and self._holds_forgotten and not self._rewrite:
            # A push must extend the remote's history. The local branch never has this commit.
            message = Message("sync", "join the history from before a forget")
            commit = objects.commit(repo, commit, [commit, self._branch.tip], message)
        remote.push(repo, target, commit, rewrite=force)
        unsent.end_push(repo)
        return commit

    def _count_sent(self, ours: str, merged: str) -> int:
        if merged == self._theirs:
            return 0
        known = self._their_tips[:1]
        if self._proposed:
            known.append(self._proposed.proposed)
        return _commits_in(self._repo, [ours], not_in=known)

    def _record_proposal(self) -> None:
        if self._sent_proposal and self._theirs:
            proposal.note_sent(self._repo, self._sent_proposal, self._theirs)
        elif self._has_ended:
            proposal.end(self._repo)

    def _request_review(self, merged: str) -> None:
        repo, branch = self._repo, self._branch
        if self._sent_proposal:
            self._remarks.append(proposal.request_review(repo, self._sent_proposal, branch.name))
        elif self._on_side_branch and self._options.propose and branch.default_name:
            text = pull_request.words(repo, self._their_tips[-1], merged)
            opened = pull_request.create(repo, branch.name, branch.default_name, text)
            self._remarks.append(proposal.announcement(branch.name, opened))


def _fetch(repo: Repo) -> remote.Branch:
    """Fetch, and leave nothing in the history to be sent that the user has taken back."""
    remote.deepen(repo)
    unsent.drop_taken_back(repo)  # `undo` does this too, unless it was interrupted
    branch = remote.fetch(repo)
    push_was_in_doubt = unsent.end_push(repo)
    if push_was_in_doubt:
        unsent.drop_taken_back(repo)
    return branch


def _delete_fetched_forgotten_text(repo: Repo) -> None:
    """Delete the objects that a fetch brought back, unless an unfinished erasure will do so."""
    if state.REMOTE_HOLDS.of(repo).exists() and erasure.unswept(repo) is None:
        local_commits.keep(repo)
        references.purge(repo)


def _commits_in(repo: Repo, tips: list[str], not_in: list[str]) -> int:
    if set(tips) <= set(not_in):
        return 0
    return revisions.count(repo, *tips, "--not", *not_in)
