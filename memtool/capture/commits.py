"""Learning from a repository's history: commits whose message says more than a subject."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from memtool import dates
from memtool.capture import accounts, checks, prompts, proposals, related
from memtool.capture.findings import Finding
from memtool.capture.language_model import LanguageModel, tokens_of
from memtool.capture.proposals import Provenance
from memtool.capture.turns import Turn, abridged, moment, prose, safe
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.git.repo import Repo, nul_split
from memtool.inbox.candidates import Candidate
from memtool.store import off
from memtool.text import digest

_MOST_A_CALL = 60  # commits
_MOST_FILES = 4  # are named for each commit
_LONGEST_MESSAGE = 1200  # characters
_KNOWN_SHARE = 0.15  # of a call is for related memories
_MOST_COMMITS = 20_000  # the latest
_LONGEST_PLAIN_SUBJECT = 72  # bytes; a longer one may have the explanation in it
_REVERTED = re.compile(
    r"This reverts commit ([0-9a-f]{7,64})(?:, reversing\s+changes made to \w+)?\.?"
)
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-(?:by|id|on|session)|fixes|closes|refs): .*$|^🤖.*$")


class ReadCommit(NamedTuple):
    """A commit's message, without its trailers."""

    hash: str
    time: str
    subject: str
    body: str
    is_revert: bool

    @property
    def is_explained(self) -> bool:
        """Whether the message has room for more than what was changed."""
        return bool(self.body) or len(self.subject.encode()) > _LONGEST_PLAIN_SUBJECT

    def as_turn(self) -> Turn:
        text = abridged(safe(prose(f"{self.subject}\n{self.body}")), _LONGEST_MESSAGE)
        return Turn("commit", text, time=self.time, source=f"commit:{self.hash[:12]}")


def learn(ctx: Context, language_model: LanguageModel) -> list[Candidate]:
    """Propose what the commits teach, newest first. Those that were read before are passed over."""
    commits = unread(ctx)
    if not language_model.is_on:
        ctx.notify("commits are read only by a model; `memtool setup --learn` turns one on")
        return []

    added = []
    done = 0
    while done < len(commits):
        language_model.show_progress(ctx, "Reading commits", done, len(commits))
        with accounts.locked(ctx.repo, accounts.LOCK_TIMEOUT):
            next_commits = commits[done : done + _MOST_A_CALL]
            taken, findings = _read_by_model(ctx, language_model, next_commits)
            if not taken:
                break
            added += proposals.store(ctx, findings, Provenance(source="commits", session=None))
            _mark_as_read(ctx, taken)
        done += len(taken)
    ctx.progress("Reading commits", len(commits), len(commits))
    return added


def unread(ctx: Context) -> list[ReadCommit]:
    """Return the commits that may teach something: reverts first, then the newest first."""
    checkout = ctx.checkout()
    if not checkout.is_repository:
        raise MemtoolError("this folder is not in a git repository", "run it in one")
    read = set(accounts.load(ctx.repo, _record_name(ctx)) or ())
    off_periods = off.off_periods(ctx.repo, checkout.root)
    found = []
    for commit in _standing(Repo(checkout.root)):
        if commit.hash[:12] in read or not commit.is_explained:
            continue
        if commit.time and off.covers(off_periods, dates.timestamp(commit.time)):
            continue
        found.append(commit)
    return sorted(found, key=lambda commit: not commit.is_revert)


def estimate(commits: Sequence[ReadCommit]) -> int:
    """Return about how many tokens it takes to send these commits."""
    tokens = 0
    for commit in commits:
        message = f"{commit.subject} {commit.body}"[:_LONGEST_MESSAGE]
        tokens += tokens_of(message) + 40  # with its date and files
    calls = math.ceil(len(commits) / _MOST_A_CALL)
    return tokens + calls * tokens_of(prompts.about_commits().prompt)


def _standing(repo: Repo) -> list[ReadCommit]:
    """Return people's commits, newest first, without those that were reverted."""
    if repo.head() is None:
        repo.query("rev-parse", "--git-dir")  # raises if that is because git refuses to look
        return []
    log = repo.text(
        "log",
        "-z",
        f"-n{_MOST_COMMITS}",
        "--no-merges",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--format=%H%n%at%n%an%n%s%n%b",
    )
    commits = []
    reverted: set[str] = set()
    for entry in log.split("\0"):
        if not entry:
            continue
        # The line ends make up for a subject and a body that are empty.
        name, seconds, author, subject, body = f"{entry}\n\n".split("\n", 4)
        if name[:7] in reverted or author.endswith("[bot]"):
            continue
        reverts = _REVERTED.findall(body)
        reverted.update(other[:7] for other in reverts)
        body = _TRAILER.sub("", _REVERTED.sub("", body)).strip()
        commits.append(ReadCommit(name, moment(int(seconds or 0)), subject, body, bool(reverts)))
    return commits


def _read_by_model(
    ctx: Context, language_model: LanguageModel, commits: Sequence[ReadCommit]
) -> tuple[Sequence[ReadCommit], list[Finding]]:
    """Make one call. Return the commits that it took, and what the model made of them."""
    root = ctx.checkout().root
    room = language_model.allowance(prompts.about_commits(known=[], commits=[]))
    turns = [commit.as_turn() for commit in commits]
    entries = []
    for commit, turn in zip(commits, turns, strict=True):
        files = _files(Repo(root), commit)
        entries.append({"date": commit.time[:10], "message": turn.text, "files": files})
    entries = related.within(entries, int(room * (1 - _KNOWN_SHARE))) or entries[:1]
    turns = turns[: len(entries)]
    known = related.find(ctx, [turns], int(room * _KNOWN_SHARE))

    reply = language_model.ask(prompts.about_commits(known=known, commits=entries))
    if reply is None:
        return [], []
    [findings] = checks.conclusions(reply["conclusions"], [turns], root)
    return commits[: len(entries)], related.resolved(findings, known)


def _files(repo: Repo, commit: ReadCommit) -> list[str]:
    options = ("-z", "-r", "--root", "--name-only", "--no-commit-id")
    return nul_split(repo.query("diff-tree", *options, commit.hash))[:_MOST_FILES]


def _mark_as_read(ctx: Context, commits: Sequence[ReadCommit]) -> None:
    name = _record_name(ctx)
    read = accounts.load(ctx.repo, name) or []
    read += [commit.hash[:12] for commit in commits]
    accounts.save(ctx.repo, name, read)


def _record_name(ctx: Context) -> str:
    # Stores already have records under this name, in which "True" stands for "by a model".
    return f"commits-{digest(f'{ctx.user} {ctx.project} True')}"
