"""What shows whether a saved conversation was held in this repository, wherever its folder was."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from memtool import files
from memtool.capture.saved import Saved
from memtool.git.repo import Repo
from memtool.git.urls import address
from memtool.store import checkouts
from memtool.store.checkouts import Checkout

_HASH = re.compile(r"[0-9a-f]{7,64}")
# What `git commit` prints: the branch and the commit in brackets, and the start of its subject.
_COMMIT_MADE = re.compile(rb"\[[^\s\]]{1,200} ([0-9a-f]{7,40})\] ([^\\\"\n]{1,40})")
_MOST_COMMITS_TRIED = 5
_USUAL_BRANCHES = ("", "HEAD", "main", "master")


class Evidence:
    """Compares what clients recorded with one repository."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._repo = Repo(checkout.root)

    def proof(self, conversation: Saved) -> bool | None:
        """Return whether the client recorded this repository, or None if its record cannot tell."""
        if self._has_recorded_remote(conversation) or self._has_recorded_id(conversation):
            return True
        if conversation.commit and self._subject_of(conversation.commit) is not None:
            return True
        if not self.checkout.identities["roots"]:  # a shallow clone lacks most of its commits
            if conversation.remote and self.checkout.identities["remotes"]:
                return False
            return None
        if conversation.remote or conversation.commit or conversation.repository_id:
            return False
        return None

    def was_in_removed_worktree(self, conversation: Saved) -> bool:
        """Return whether a conversation whose folder is gone was in one of this repository's."""
        if conversation.remote:  # a fork or a template's copy would have the commit too
            return self._has_recorded_remote(conversation)
        proof = self.proof(conversation)
        if proof is not None:
            return proof
        return self._has_its_name_and_branch(conversation) or self._made_a_commit(conversation)

    def _has_recorded_remote(self, conversation: Saved) -> bool:
        return address(conversation.remote) in self.checkout.identities["remotes"]

    def _has_recorded_id(self, conversation: Saved) -> bool:
        if not conversation.repository_id:
            return False
        if conversation.repository_id in self.checkout.identities["roots"]:
            return True
        own_ids = conversation.client.repository_ids(self._origin_url, self._repo.common_dir())
        return conversation.repository_id in own_ids

    @cached_property
    def worktrees(self) -> list[Path]:
        return [folder.resolve() for folder in self._repo.worktrees()]

    @cached_property
    def _origin_url(self) -> str:
        url = self._repo.query("config", "--get", "remote.origin.url", check=False)
        return url.decode(errors="replace").strip()

    def _subject_of(self, commit: str) -> bytes | None:
        """Return the subject of a commit, or None if this repository has no such commit."""
        if not _HASH.fullmatch(commit):
            return None
        line = self._repo.query("log", "-1", "--format=%s", commit, "--", check=False)
        return line or None

    def _has_its_name_and_branch(self, conversation: Saved) -> bool:
        """Return whether the folder was named after this repository, and on a side branch of it."""
        main = checkouts.main_work_tree(self.checkout.root)
        if conversation.folder is None:
            return False
        if conversation.branch in (*_USUAL_BRANCHES, Repo(main).branch()):
            return False
        own_parts = set(conversation.folder.parts) - set(main.parent.parts)
        if not any(part.startswith(main.name) for part in own_parts):
            return False
        branch = f"refs/heads/{conversation.branch}"
        return bool(self._repo.query("show-ref", "--verify", branch, check=False))

    def _made_a_commit(self, conversation: Saved) -> bool:
        """Return whether the transcript shows git making one of this repository's commits."""
        made = []
        with suppress(OSError):
            made = _COMMIT_MADE.findall(files.read(conversation.path) or b"")
        for commit, start_of_subject in made[-_MOST_COMMITS_TRIED:]:
            subject = self._subject_of(commit.decode())
            if subject and subject.startswith(start_of_subject):
                return True
        return False
