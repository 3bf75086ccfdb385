"""A proposal: a team store's changes, on a branch of the remote, until a review accepts them.

The local branch keeps the changes, so the user has them meanwhile, and goes on receiving. A clone
has one proposal at a time. Its commits are held by refs, which `forget` rewrites like any other.
"""

import os
from collections.abc import Collection
from typing import NamedTuple, TypedDict

from memtool import files, state
from memtool.git import log, objects, references, remote, revisions
from memtool.git.repo import Repo
from memtool.store import unsent
from memtool.sync import pull_request
from memtool.text import count

_BASE = "refs/memtool/proposal-base"  # the remote's main branch, when the proposal was last sent
_REVIEWED = "refs/memtool/reviewed"  # during a sync: the branch, if someone else has pushed to it
_REJECTED = "refs/memtool/rejected/"
_FORMAT = 1


class Record(NamedTuple):
    """`commit` is what was last sent, and `pushed` the remote's commit for it."""

    branch: str
    commit: str | None = None
    pushed: str | None = None
    link: str | None = None
    program: str | None = None


class Commits(NamedTuple):
    """What was proposed, on which commit of the main branch, and what a reviewer has made of it."""

    base: str
    proposed: str
    reviewed: str


class Waiting(TypedDict):
    """A proposal that waits for review."""

    branch: str
    link: str | None
    commits: int


def load(repo: Repo) -> Record | None:
    saved = files.read_json(state.PROPOSAL.of(repo), _FORMAT)
    return Record(*saved) if saved else None


def save(repo: Repo, record: Record) -> None:
    files.write_json(state.PROPOSAL.of(repo), _FORMAT, record)


def new_branch() -> str:
    return f"memtool/proposal-{os.urandom(3).hex()}"


def begin(repo: Repo) -> Record:
    """Choose a branch, and record it before any push, so that a kill never leaves two."""
    record = Record(new_branch())
    save(repo, record)
    return record


def end(repo: Repo) -> None:
    """Stop following the proposal."""
    state.PROPOSAL.of(repo).unlink(missing_ok=True)
    references_to_delete = f"delete {unsent.PROPOSED}\ndelete {_BASE}\n"
    repo.run("update-ref", "--stdin", stdin=references_to_delete.encode())


def keep_dropped(repo: Repo, branch: str, tip: str, moved_ids: Collection[str]) -> None:
    """Keep the history that a review turned down under a ref, which no sync sends.

    Its last commit says which memories went to the personal store, so that forgetting one of them
    there also erases it here.
    """
    note = objects.blob(repo, "rejected", branch.encode())  # a rewrite would drop an empty commit
    message = log.Message("move", "what the team did not take", sorted(moved_ids))
    commit = objects.commit(repo, objects.tree(repo, tip, {note.path: note}), [tip], message)
    references.update(repo, {_REJECTED + branch.rpartition("/")[2]: commit})


def waiting(repo: Repo) -> Waiting | None:
    """Return the proposal as of the last sync, without asking the remote."""
    record = load(repo)
    if record is None or not repo.find_commit(unsent.PROPOSED):
        return None
    commits = revisions.count(repo, unsent.PROPOSED, f"^{_BASE}")
    return Waiting(branch=record.branch, link=record.link, commits=commits)


def described(proposal: Waiting) -> str:
    """Return one line on what waits for review, and where."""
    changes = count(proposal["commits"], "change waits", "changes wait")
    line = f"{changes} for review in the branch {proposal['branch']}"
    return f"{line}: {proposal['link']}" if proposal["link"] else line


def fetch(repo: Repo, record: Record, main: remote.Branch) -> Commits | None:
    """Return the proposal's commits, or None if its first push was never completed."""
    listed = main.tip_of(record.branch)
    drop_fetched(repo, record, main)
    base = repo.find_commit(_BASE)
    proposed = repo.find_commit(unsent.PROPOSED)
    if not base or not proposed:
        return None
    if listed in (None, record.pushed):
        return Commits(base, proposed, proposed)
    return Commits(base, proposed, remote.fetch_into(repo, main.remote, record.branch, _REVIEWED))


def drop_fetched(repo: Repo, record: Record, main: remote.Branch) -> None:
    """Delete the local copies of the remote's branch, whose history may hold forgotten text."""
    tracking = main.beside(record.branch).tracking
    repo.run("update-ref", "--stdin", stdin=f"delete {_REVIEWED}\ndelete {tracking}\n".encode())


def needs_push(repo: Repo, record: Record, commits: Commits, merged: str, theirs: str) -> bool:
    """Whether there is more to send. A clean merge of main is not, as a push may undo approvals."""
    was_rewritten = commits.proposed != record.commit
    if was_rewritten:
        return True
    new = repo.text("rev-list", merged, "--not", commits.proposed, commits.reviewed, theirs)
    return any(log.changes(repo, new.split(), "-c").values())


def note_sent(repo: Repo, record: Record, base: str) -> None:
    """Record a push. `base` is the commit of the main branch that it builds on."""
    assert record.commit, "a push has set it"
    references.update(repo, {unsent.PROPOSED: record.commit, _BASE: base})
    save(repo, record)


def request_review(repo: Repo, record: Record, main: str) -> str:
    """Open the pull request, or update the open one. Return what to tell the user."""
    text = pull_request.words(repo, _BASE, unsent.PROPOSED)
    if record.program:
        pull_request.update(repo, record.program, record.branch, text)
        return f"added to the pull request {record.link or record.branch}"
    opened = pull_request.create(repo, record.branch, main, text)
    save(repo, record._replace(link=opened.link, program=opened.program))
    return announcement(record.branch, opened)


def announcement(branch: str, opened: pull_request.Opened) -> str:
    """Return where the changes went, and what is left for the user to do."""
    proposed = f"proposed in the branch {branch}"
    if opened.program:
        return f"{proposed}, with the pull request {opened.link or 'open'}"
    if opened.link:
        return f"{proposed}. Open its pull request at {opened.link}"
    return f"{proposed}. Ask a teammate to merge it"
