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
        values_by_name: dict[str, Sequence[str | None]] = {
            "Action": [self.action],
            "Id": self.ids,
            "Supersedes": self.supersedes,
            "Reason": [self.reason],
            "Source": [self.source],
            "Session": [self.session],
            "Actor": [self.actor],
        }
        lines = [f"{self.action.capitalize()}: {_one_line(self.title)}", ""]
        for name, values in values_by_name.items():
            for value in values:
                if value:
                    lines.append(f"Memtool-{name}: {_one_line(value)}")
        return "\n".join(lines) + "\n"


def _one_line(text: str) -> str:
    """Make a user's text safe for a message: on one line, and with its secrets masked."""
    characters = []
    for character in secrets.mask(text):
        if character.isprintable():
            characters.append(character)
        else:
            characters.append(" ")
    return " ".join("".join(characters).split())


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
    is_merge: bool

    @property
    def action(self) -> str | None:
        """What memtool did in this commit, or None if it was made by hand."""
        return dict(self.trailers).get("Action")

    @property
    def ids(self) -> list[str]:
        """The ids of the memories that the message names."""
        return [value for name, value in self.trailers if name == "Id"]


def trailers(message: str) -> list[tuple[str, str]]:
    """Return the name and value of each `Memtool-*` line that `Message` wrote."""
    return re.findall(r"(?m)^Memtool-(\w+): (.*)", message)


def read(repo: Repo, commits: Collection[str]) -> dict[str, tuple[str, str]]:
    """Return the header and the message of each commit."""
    found = {}
    for commit, data in zip(commits, repo.contents(commits), strict=True):
        text = (data or b"").decode(errors="replace")
        header, _, message = text.partition("\n\n")
        found[commit] = (header, message)
    return found


def details(repo: Repo, commits: Collection[str]) -> dict[str, Details]:
    """Return the date, author, subject and trailers of each commit."""
    found = {}
    for commit, (header, message) in read(repo, commits).items():
        author, seconds = "unknown", 0
        author_line = re.search(r"(?m)^author (.*) (\d+) \S+$", header)
        if author_line:
            author, seconds = author_line[1], int(author_line[2])
        subject = message.partition("\n")[0]
        is_merge = header.count("\nparent ") > 1
        date = dates.from_timestamp(seconds)
        found[commit] = Details(date, author, subject, trailers(message), is_merge)
    return found


def changes(repo: Repo, commits: Iterable[str], merges: str) -> dict[str, list[Change]]:
    """Return what each commit changed.

    `merges` is git's option for them: `-m` compares a merge with each parent, and `-c` lists only
    what the merge itself resolved.
    """
    args = ("diff-tree", "--stdin", "-r", "-z", merges, "--raw", "--root", "--no-renames")
    return raw_diff(repo.query(*args, stdin=line_joined(commits)))


def walk(repo: Repo, revisions: Iterable[str]) -> list[Commit]:
    """Return the commits that `git rev-list` gives for these revisions, parents first."""
    options = ("--ignore-missing", "--parents", "--topo-order", "--reverse", "--format=%at %ct")
    output = repo.query("rev-list", *options, "--stdin", stdin=line_joined(revisions))
    # Each commit has two lines: "commit ID PARENT...", and its two times.
    lines = output.decode().splitlines()
    id_lines = [line.removeprefix("commit ") for line in lines[0::2]]
    time_lines = lines[1::2]
    changed = changes(repo, id_lines, "-m")

    commits = []
    for id_line, time_line in zip(id_lines, time_lines, strict=True):
        commit, *parents = id_line.split()
        authored, committed = time_line.split(" ")  # git leaves out a time that it cannot read
        own_changes = changed.get(commit, [])
        commits.append(
            Commit(commit, parents, own_changes, int(authored or 0), int(committed or 0))
        )
    return commits
