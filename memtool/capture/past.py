"""Finding the earlier conversations that were held in this repository."""

import os
from pathlib import Path

from memtool.capture import saved
from memtool.capture.evidence import Evidence
from memtool.context import Context
from memtool.git.repo import Repo
from memtool.store import checkouts, past_checkouts
from memtool.store.checkouts import Checkout
from memtool.text import count

_SPECSTORY = ".specstory/history/*.md"
_BEFORE_GIT_INIT_SECONDS = 86400  # a conversation may work this long in a folder, then run it


def conversations(ctx: Context) -> list[Path]:
    """Return the transcripts of this repository and its worktrees, or of this folder, newest first.

    The folder may have held another repository before. What the client recorded of the repository
    decides that. Without such a record, a conversation counts if it ended after this one was made.
    """
    checkout = ctx.checkout()
    made = _work_trees(checkout)
    evidence = Evidence(checkout)
    modified: dict[Path, float] = {}
    of_other_repositories = 0
    for conversation in saved.conversations(ctx.notify):
        root = _held_in(ctx, checkout, conversation)
        if root is None or root not in made:
            if _is_from_removed_worktree(ctx, evidence, conversation):
                modified[conversation.path] = conversation.modified
            continue

        is_ours = None
        if checkout.is_repository:
            is_ours = evidence.proof(conversation)
        if is_ours is None:
            is_ours = conversation.modified >= made[root]
        if is_ours:
            modified[conversation.path] = conversation.modified
        else:
            of_other_repositories += 1
    if of_other_repositories:
        ctx.notify(
            f"left out {count(of_other_repositories, 'conversation')} from before this repository"
            " was in its folder; `memtool capture FILE` reads one all the same"
        )

    # These are kept in the repository itself, so they are its own whatever their age.
    for file in checkout.root.glob(_SPECSTORY):
        if not file.is_symlink():
            modified[file.resolve()] = file.stat().st_mtime
    return sorted(modified, key=lambda file: modified[file], reverse=True)


def earliest_turn(ctx: Context, transcript: Path) -> float:
    """Return the time before which a turn is not this repository's, though it was resumed here."""
    checkout = ctx.checkout()
    if not checkout.is_repository or transcript.is_relative_to(checkout.root):
        return 0
    if Evidence(checkout).proof(saved.find(transcript)):
        return 0
    made = _first_used(checkouts.main_work_tree(checkout.root))
    return max(0, made - _BEFORE_GIT_INIT_SECONDS)


def _work_trees(checkout: Checkout) -> dict[Path, float]:
    """Return each folder of the checkout, with the time since which it has been that."""
    if not checkout.is_repository:
        return {checkout.root: 0}
    made = {}
    for folder in [checkout.root, *Repo(checkout.root).worktrees()]:
        made[folder.resolve()] = _first_used(folder)
    return made


def _first_used(root: Path) -> float:
    """Return when work began in a work tree.

    A copy from a backup may have new file times, but its reflog goes back to the original.
    """
    made = checkouts.created_at(root)
    try:
        with (Repo(root).git_dir / "logs/HEAD").open("rb") as reflog:
            # An entry is "OLD NEW NAME <EMAIL> SECONDS ZONE", then a tab and a message.
            entry = reflog.readline().partition(b"\t")[0]
        return min(made, int(entry.split()[-2]))
    except (OSError, ValueError, IndexError):
        return made


def _held_in(ctx: Context, checkout: Checkout, conversation: saved.Saved) -> Path | None:
    """Return the work tree in which a conversation began. For a plain checkout, its folder."""
    if conversation.folder is None:
        if saved.is_filed_under(conversation.path, checkout.root):
            return checkout.root
        return None
    if not checkout.is_repository:
        return conversation.folder
    return checkouts.root_of(past_checkouts.surviving_folder(ctx.repo, conversation.folder))


def _is_from_removed_worktree(ctx: Context, evidence: Evidence, conversation: saved.Saved) -> bool:
    """Return whether it was held in a worktree that was removed before memtool ever saw it."""
    folder = conversation.folder
    if folder is None or not evidence.checkout.is_repository or os.path.isdir(folder):
        return False
    if past_checkouts.find(ctx.repo, folder) is not None:
        return False
    # Git goes on listing a worktree whose folder was deleted by hand.
    if any(folder.is_relative_to(root) for root in evidence.worktrees):
        return True
    return evidence.was_in_removed_worktree(conversation)
