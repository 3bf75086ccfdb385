"""Commits: their messages and trailers, and what each one changed."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memtool import dates, secrets
from memtool.git.repo import Change, Repo, line_joined, raw_diff


class Message(NamedTuple):
    """A commit's subject and its `Memtool-*` trailers."""

    action: str
    title: str
    ids: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    reason: str | None = None
    source: str | None = None
    session: str | None = None
    actor: str | None = None

    def __str__(self) -> str:
        trailers = [
            ("Action", self.action),
            *(("Id", value) for value in self.ids),
            *(("Supersedes", value) for value in self.supersedes),
            ("Reason", self.reason),
            ("Source", self.source),
            ("Session", self.session),
            ("Actor", self.actor),
        ]
        lines = [f"Memtool-{name}: {_one_line(value)}" for name, value in trailers if value]
        return "\n".join([f"{self.action.capitalize()}: {_one_line(self.title)}", "", *lines, ""])


def _one_line(text: str) -> str:
    """Make a user's text safe for a message: on one line, and with its secrets masked."""
    return " ".join("".join(c if c.isprintable() else " " for c in secrets.mask(text)).split())


class Commit(NamedTuple):
    """A commit with its changes. A merge lists its changes against each parent."""

    commit: str
    parents: list[str]
    changes: list[Change]
    authored: int
    committed: int


class Details(NamedTuple):
    """Who made a commit, when, and what its message says."""

    date: str
    author: str
    subject: str
    trailers: list[tuple[str, str]]


def trailers(message: str) -> list[tuple[str, str]]:
    """The name and value of each `Memtool-*` line that `Message` wrote."""
    return re.findall(r"(?m)^Memtool-(\w+): (.*)", message)


def read(repo: Repo, commits: Collection[str]) -> dict[str, tuple[str, str]]:
    """The header and the message of each commit."""
    texts = ((data or b"").decode(errors="replace") for data in repo.contents(commits))
    return {c: text.partition("\n\n")[::2] for c, text in zip(commits, texts, strict=True)}


def details(repo: Repo, commits: Collection[str]) -> dict[str, Details]:
    found = {}
    for commit, (header, message) in read(repo, commits).items():
        line = re.search(r"(?m)^author (.*) (\d+) \S+$", header)
        author, seconds = line.groups() if line else ("unknown", 0)
        date = dates.from_timestamp(int(seconds))
        found[commit] = Details(date, author, message.partition("\n")[0], trailers(message))
    return found


def changes(repo: Repo, commits: Iterable[str], merges: str) -> dict[str, list[Change]]:
    """What each commit changed. `merges` is `-m` for each parent, or `-c` for what it resolved."""
    args = ("diff-tree", "--stdin", "-r", "-z", merges, "--raw", "--root", "--no-renames")
    return raw_diff(repo.query(*args, stdin=line_joined(commits)))


def walk(repo: Repo, revisions: Iterable[str]) -> list[Commit]:
    """The commits that `git rev-list` gives for these revisions, parents first."""
    options = ("--ignore-missing", "--parents", "--topo-order", "--reverse", "--format=%at %ct")
    rows = (
        repo.query("rev-list", *options, "--stdin", stdin=line_joined(revisions))
        .decode()
        .splitlines()
    )
    graph = [names.removeprefix("commit ") for names in rows[::2]]
    changed = changes(repo, graph, "-m")
    return [
        Commit(commit, parents, changed.get(commit, []), int(authored or 0), int(committed or 0))
        for (commit, *parents), times in zip(map(str.split, graph), rows[1::2], strict=True)
        for authored, committed in [times.split(" ")]
    ]
