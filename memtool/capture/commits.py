"""Learning from a repository's history: reverts, and messages that give a reason."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memtool.capture import accounts, checks, prompts, proposals, related
from memtool.capture.findings import Finding
from memtool.capture.turns import Turn, abridged, moment, prose, safe
from memtool.capture.writer import Writer, tokens_of
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.inbox.candidates import Candidate
from memtool.text import digest, shorten

WITHOUT_MODEL = 20  # commits are quoted by one run, as nothing judges what they are worth
_MOST_A_CALL, _MOST_FILES, _LONGEST_MESSAGE, _KNOWN_SHARE = 60, 4, 1200, 0.15
_MOST_COMMITS = 20_000  # the latest
_PLAIN_REASON = re.compile(r"(?i)\b(?:because|otherwise)\b|因为|否则|不然")
_REASON = re.compile(
    r"(?i)\b(?:because|otherwise|since|so that|due to|instead of|rather than|in order to|reason|why"
    r"|to (?:avoid|prevent)|work-?around|turn(?:s|ed) out|caus(?:e[sd]|ing)|broke|breaks|must)\b"
    r"|因为|否则|不然|由于|原因|避免|为了|导致|而不是"
)
_REVERT = re.compile(r"(?i)revert|roll(?:ed|ing)? ?back|back(?:ed)? out|回滚|回退|撤销")
_REVERTED = re.compile(
    r"This reverts commit ([0-9a-f]{7,64})(?:, reversing\s+changes made to \w+)?\.?"
)
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-(?:by|id|on|session)|fixes|closes|refs): .*$|^🤖.*$")


class ReadCommit(NamedTuple):
    hash: str
    time: str
    subject: str
    body: str

    @property
    def is_revert(self) -> bool:
        return bool(_REVERT.match(self.subject))

    def as_turn(self) -> Turn:
        text = abridged(safe(prose(f"{self.subject}\n{self.body}")), _LONGEST_MESSAGE)
        return Turn("commit", text, time=self.time, source=f"commit:{self.hash[:12]}")


def learn(ctx: Context, writer: Writer) -> list[Candidate]:
    """Propose what the commits teach, newest first. Those that were read before are passed over."""
    commits, added, done = unread(ctx, writer.is_on), [], 0
    if not writer.is_on and len(commits) > WITHOUT_MODEL:
        ctx.notify(f"{len(commits) - WITHOUT_MODEL:,} more commits give a reason; run it again")
        commits = commits[:WITHOUT_MODEL]
    while done < len(commits):
        writer.show_progress(ctx, "Reading commits", done, len(commits))
        with accounts.locked(ctx.repo, accounts.PATIENCE):
            if writer.is_on:
                taken, findings = _judged(ctx, writer, commits[done : done + _MOST_A_CALL])
            else:
                taken, findings = commits, [*map(_quoted, commits)]
            if not taken:
                break
            added += proposals.store(ctx, findings, {"source": "commits", "session": None})
            name = _record_name(ctx, writer.is_on)
            read = [*(accounts.load(ctx.repo, name) or ()), *(c.hash[:12] for c in taken)]
            accounts.save(ctx.repo, name, read)
        done += len(taken)
    ctx.progress("Reading commits", len(commits), len(commits))
    return added


def unread(ctx: Context, with_model: bool) -> list[ReadCommit]:
    """The commits that may teach something: reverts first, and otherwise the newest first."""
    if not (root := related.root_of(ctx)):
        raise MemtoolError("this folder is not in a git repository", "run it in one")
    read = set(accounts.load(ctx.repo, _record_name(ctx, with_model)) or ())
    reason = _REASON if with_model else _PLAIN_REASON
    found = [
        commit
        for commit in _standing(Repo(root))
        if commit.hash[:12] not in read
        if (commit.is_revert and commit.body) or reason.search(f"{commit.subject}\n{commit.body}")
    ]
    return sorted(found, key=lambda commit: not commit.is_revert)


def estimate(commits: Sequence[ReadCommit]) -> int:
    """About how many tokens it takes to send these commits."""
    calls = -(-len(commits) // _MOST_A_CALL)
    material = sum(tokens_of(f"{c.subject} {c.body}"[:_LONGEST_MESSAGE]) + 40 for c in commits)
    return material + calls * tokens_of(prompts.about_commits().prompt)


def _standing(repo: Repo) -> Iterator[ReadCommit]:
    """People's commits, newest first, less those that were reverted."""
    shape = "--format=%H%n%at%n%an%n%s%n%b"
    log = repo.text(
        "log",
        "-z",
        f"-n{_MOST_COMMITS}",
        "--no-merges",
        "--no-show-signature",
        "--encoding=UTF-8",
        shape,
        check=False,
    )
    reverted: set[str] = set()
    for entry in filter(None, log.split("\0")):
        name, time, author, subject, body = f"{entry}\n\n".split("\n", 4)
        if name[:7] not in reverted and not author.endswith("[bot]"):
            reverted |= {other[:7] for other in _REVERTED.findall(body)}
            body = _TRAILER.sub("", _REVERTED.sub("", body)).strip()
            yield ReadCommit(name, moment(int(time or 0)), subject, body)


def _judged(
    ctx: Context, writer: Writer, commits: Sequence[ReadCommit]
) -> tuple[Sequence[ReadCommit], list[Finding]]:
    """As many commits as one call takes, and what the model made of them."""
    root, room = ctx.checkout().root, writer.allowance(prompts.about_commits(known=[], commits=[]))
    turns = [commit.as_turn() for commit in commits]
    entries = [
        {"date": commit.time[:10], "message": turn.text, "files": _files(Repo(root), commit)}
        for commit, turn in zip(commits, turns, strict=True)
    ]
    entries = related.within(entries, int(room * (1 - _KNOWN_SHARE))) or entries[:1]
    turns = turns[: len(entries)]
    known = related.find(ctx, turns, int(room * _KNOWN_SHARE))
    if (reply := writer.ask(prompts.about_commits(known=known, commits=entries))) is None:
        return [], []
    findings = checks.conclusions(reply["conclusions"], turns, root)
    return commits[: len(entries)], related.resolved(findings, known)


def _files(repo: Repo, commit: ReadCommit) -> list[str]:
    listing = ("diff-tree", "-z", "-r", "--root", "--name-only", "--no-commit-id", commit.hash)
    return [*filter(None, repo.text(*listing, check=False).split("\0"))][:_MOST_FILES]


def _quoted(commit: ReadCommit) -> Finding:
    turn = commit.as_turn()
    subject, _, body = turn.text.partition("\n")
    text = f"{subject}\n\n{body}".strip()
    quotes = [f"commit: {shorten(subject, 200)}"]
    return Finding(text, "decision", 0, quotes, commit.time, fields={"source": turn.source})


def _record_name(ctx: Context, with_model: bool) -> str:
    """A model that is switched on later reads what the rules have read."""
    return f"commits-{digest(f'{ctx.user} {ctx.project} {with_model}')}"
