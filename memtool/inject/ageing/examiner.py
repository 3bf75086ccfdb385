"""Compare memories with the code, each from the commit at which it was last true."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from memtool import dates
from memtool.format.memory import PERSONAL, Memory
from memtool.git import revisions
from memtool.git.repo import nul_split
from memtool.index.library import Library
from memtool.inject import globs
from memtool.inject.ageing import looks, signs
from memtool.inject.ageing.code import Code, Commit
from memtool.inject.ageing.looks import Look
from memtool.inject.ageing.reasons import Kind, Reason
from memtool.store import projects
from memtool.store.checkouts import Checkout

_MOST_COMMITS = 50


class Stale(NamedTuple):
    """A memory, why it is in doubt, its changed and removed files, and the commits that did it.

    It has no `reasons` if its files merely changed. `proposal` is what the model suggests:
    `retire`, or the path of a new wording in the inbox.
    """

    memory: Memory
    changed: list[str]
    gone: list[str]
    commits: list[Commit]
    reasons: Sequence[Reason] = ()
    proposal: str = ""

    @property
    def verdict(self) -> str:
        """`broken` if the code is at fault, `stale` if the memory is, and otherwise `changed`."""
        if not self.reasons:
            return "changed"
        return "broken" if self.reasons[0].kind == "broken" else "stale"

    def to_json(self) -> dict[str, Any]:
        return self.memory.to_json() | {
            "verdict": self.verdict,
            "why": "; ".join(reason.sentence() for reason in self.reasons),
            "proposal": self.proposal or None,
            "changed": self.changed,
            "gone": self.gone,
            "commits": self.commits,
        }


class Examiner:
    """Examines these `memories` at `head`. With `quick`, large work raises `TooSlow`."""

    def __init__(
        self,
        library: Library,
        checkout: Checkout,
        head: str,
        memories: Sequence[Memory],
        *,
        quick: bool = False,
    ) -> None:
        names = set()
        for memory in memories:
            names.update(signs.names_in(memory.full_text).identifiers)
        self.code = Code(checkout.root, head, names, quick=quick)
        self._store = library.view(PERSONAL).snapshot.repo
        self._own_projects = projects.of_checkout(checkout, library.projects)
        self._found: dict[str | float, str | None] = {}  # commits, by name or by time

    def reasons(self, memory: Memory) -> list[Reason]:
        """Return why the memory is probably false, or else how the code breaks it."""
        look = self.open_look(memory)
        if look:
            kind: Kind = "broken" if look.verdict == "broken" else "outdated"
            return [Reason(kind, detail=look.why, commit=look.cause)]
        names = signs.names_in(memory.full_text)
        if not (memory.paths or names.files or names.identifiers):
            return []
        base = self.base(memory)
        if not base:
            return []
        found = list(signs.reasons(self.code, base, memory))
        last = looks.last(self._store, memory)
        if not (last and last.held_at):  # whoever confirmed it could see what the branch has
            found += signs.only_on_other_branches(self.code, memory)
        by_name: dict[str, Reason] = {}
        for reason in found:
            by_name.setdefault(reason.name, reason)
        return list(by_name.values())

    def examine(self, memory: Memory, reasons: Sequence[Reason]) -> Stale | None:
        """Return the memory with what changed, or None if nothing did and there are no reasons."""
        base = self.base(memory) or self.code.head
        changes = self.code.changes(base)
        touched = globs.matching(memory.paths, changes, self.code.repo.root.as_posix())
        commits = self.code.commits(base, touched, _MOST_COMMITS) if touched else []
        if not commits and not reasons:  # if files differ, the folder is merely at an older commit
            return None
        changed = [path for path in touched if changes[path].after]
        gone = [path for path in touched if not changes[path].after]
        look = self.open_look(memory)
        proposal = look.proposal if look else ""
        return Stale(memory, changed, gone, commits, reasons, proposal)

    def open_look(self, memory: Memory) -> Look | None:
        """Return the model's finding that the memory is outdated or broken, if it applies here."""
        look = looks.last(self._store, memory)
        if not look or look.verdict not in ("outdated", "broken"):
            return None
        if not revisions.is_ancestor(self.code.repo, look.cause or look.commit, self.code.head):
            return None
        if look.verdict == "broken" and self._is_reverted(look.cause, memory):
            return None
        return look

    def _is_reverted(self, commit: str, memory: Memory) -> bool:
        """Return whether the files of a commit are again as they were when the memory was true."""
        listing = ["diff-tree", "-r", "-z", "--no-commit-id", "--name-only", commit]
        touched = nul_split(self.code.repo.query(*listing))
        changes = self.code.changes(self.base(memory) or self.code.head)
        return bool(touched) and changes.keys().isdisjoint(touched)

    def last_look(self, memory: Memory) -> str | None:
        """Return the commit at which the memory was last looked at, or else last true."""
        look = looks.last(self._store, memory)
        if look and self._find(look.commit):
            return look.commit
        return self.base(memory)

    def base(self, memory: Memory) -> str | None:
        """Return the commit at which the memory was last true, or None if that is unknown."""
        look = looks.last(self._store, memory)
        for name in (look.held_at if look else None, memory.verified_at):
            if name and self._find(name):
                return self._find(name)

        # The memory's date stands in, but it says nothing about another project's commits.
        if memory.project not in self._own_projects[memory.store]:
            return None
        return self._find(dates.timestamp(memory.updated, end_of_day=True))

    def _find(self, name_or_time: str | float) -> str | None:
        """Return the commit with this name, or the one that the branch was at, at this time."""
        if name_or_time == self.code.head:
            return self.code.head
        if name_or_time not in self._found:
            if isinstance(name_or_time, str):
                commit = self.code.repo.find_commit(name_or_time)
            else:
                commit = revisions.last_before(self.code.repo, name_or_time, self.code.head)
            self._found[name_or_time] = commit
        return self._found[name_or_time]
