"""Choose what to forget: by reference or by user, in any commit and in uncommitted files."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.forget import tombstones, worktree
from memtool.forget.traces import Traces
from memtool.forget.versions import Past, Versions
from memtool.format import refs
from memtool.format.refs import InSeveralStores, Named, NearMiss, NotFound, Ref, Target
from memtool.format.unchecked import RawFile, is_derived
from memtool.git import log, references, remote
from memtool.git.repo import Entry, Repo

_MOVE_ACTIONS = ("move", "share")


class _Choice(NamedTuple):
    """The versions in one store that are to be forgotten."""

    committed: set[Entry]
    uncommitted: list[RawFile]


class _Inventory:
    """Everything in one store that could be forgotten."""

    def __init__(self, repo: Repo) -> None:
        remote.deepen(repo)
        self.repo = repo
        self._head = repo.tree("HEAD")
        self._past = Past(repo, references.Refs(repo).tips)
        self._versions = Versions(self._past)
        self._at_head = self._past.memories_among(self._head)
        self._uncommitted = []
        for file in worktree.uncommitted_markdown(repo):
            if file.is_memory or worktree.is_in_inbox(file):
                self._uncommitted.append(file)

    def targets(self, store: str, reader: str | None) -> list[Target]:
        """Return every path that the reader's memories ever had, the present ones last."""
        versions = [*self._past.memories.values(), *self._uncommitted, *self._at_head.values()]
        projects = {}
        hidden = set()
        for version in versions:
            projects[_identity(version)] = version.project
            if not version.visible_to(reader):
                hidden.add(_identity(version))

        targets = []
        for version in versions:
            if _identity(version) not in hidden:
                project = projects[_identity(version)]
                targets.append(Target(version.id, version.path, project, store))
        return targets

    def traces_of_memory(self, memory: Named) -> Traces:
        """Find all versions of the memory that has, or last had, this id and path."""
        with_id = self._versions.with_id(memory.id)
        uncommitted = [file for file in self._uncommitted if file.id == memory.id]
        if not is_derived(memory.id):
            return self._traces(_Choice(self._versions.related(with_id), uncommitted))

        # Other memories may have this id too, so start from the one file that was named.
        committed_there = [entry for entry in with_id if entry.path == memory.path]
        at_head = [entry for entry in committed_there if entry in self._at_head]
        uncommitted_there = [file for file in uncommitted if file.path == memory.path]
        if at_head:
            committed = self._versions.related(at_head)
        elif uncommitted_there:
            committed = set()
        else:
            committed = self._versions.related(committed_there[-1:])

        # A file that was moved by hand, as into archived/, is at a new path and not at its old one.
        was_moved_away = bool(at_head) and worktree.read(self.repo, memory.path) is None
        if was_moved_away:
            return self._traces(_Choice(committed, uncommitted))
        return self._traces(_Choice(committed, uncommitted_there))

    def traces_of_copies(self, originals: Iterable[RawFile]) -> Traces:
        """Find the memories that were moved here from another store, or to it from here."""
        committed = []
        uncommitted = []
        for original in originals:
            for entry in self._versions.with_id(original.id):
                if _is_same_memory(original, self._past.memories[entry]):
                    committed.append(entry)
            for file in self._uncommitted:
                if _is_same_memory(original, file) and file not in uncommitted:
                    uncommitted.append(file)
        return self._traces(_Choice(self._versions.related(committed), uncommitted))

    def traces_of_user(self, user: str) -> Traces:
        """Find the memories that were ever this user's, except those that HEAD gives to others."""
        own = [entry for entry, file in self._past.memories.items() if file.belongs_to(user)]
        committed = self._same_memories(own)
        given_away = []
        for entry, version in self._at_head.items():
            if entry in committed and not version.belongs_to(user):
                given_away.append(entry)
        committed -= self._same_memories(given_away)

        kept = set()
        for entry, version in self._at_head.items():
            if entry not in committed:
                kept.add(_identity(version))
        uncommitted = []
        for file in self._uncommitted:
            if file.belongs_to(user) and _identity(file) not in kept:
                uncommitted.append(file)
        return self._traces(_Choice(committed, uncommitted))

    def _same_memories(self, entries: Iterable[Entry]) -> set[Entry]:
        """Return all versions of these memories, also any that only a random id ties to them."""
        same = set()
        for entry in entries:
            same.add(entry)
            memory_id = self._past.memories[entry].id
            if not is_derived(memory_id):
                same.update(self._versions.with_id(memory_id))
        return self._versions.related(same)

    def _traces(self, choice: _Choice) -> Traces:
        """Return the traces of a choice. Only a memory that was committed gets a tombstone."""
        committed = self._past.memories_among(choice.committed).values()
        recorded = tombstones.read(self.repo, *references.branches(self.repo))
        wanted = tombstones.extended(recorded, committed)
        return Traces(self._past, wanted, self._head, choice.uncommitted)

    def has_new(self, traces: Traces) -> bool:
        """Return whether these traces have a memory that was not forgotten before."""
        recorded = tombstones.read(self.repo, *references.branches(self.repo))
        return bool(traces.uncommitted) or traces.wanted != recorded


class Chooser:
    """Finds what to forget in each store. A store's history is read only when it is needed."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._inventories: dict[str, _Inventory] = {}

    def by_user(self, user: str) -> dict[str, Traces]:
        """Return the traces of all of a user's memories, by store."""
        chosen = {}
        for store in self._ctx.repos():
            inventory = self._inventory(store)
            traces = inventory.traces_of_user(user)
            if inventory.has_new(traces):
                chosen[store] = traces
        return chosen

    def by_ref(self, ref: str) -> dict[str, Traces]:
        """Return the traces of one memory, in its own store and in those that it was moved from."""
        try:
            memory = self._find(ref)
        except InSeveralStores as error:
            # After a move, or an interrupted one, these are one memory. Otherwise they may not be.
            chosen = self._across_stores(error.copies[0])
            if any(copy.store not in chosen for copy in error.copies):
                raise
            return chosen
        return self._across_stores(memory)

    def _across_stores(self, memory: Named) -> dict[str, Traces]:
        chosen = {memory.store: self._inventory(memory.store).traces_of_memory(memory)}
        if not self._was_moved(memory.id):
            return chosen
        # It may have gone through several stores, and have been edited in each of them.
        to_follow = [memory.store]
        while to_follow:
            originals = chosen[to_follow.pop()].versions
            for store in self._ctx.repos():
                if store in chosen:
                    continue
                inventory = self._inventory(store)
                traces = inventory.traces_of_copies(originals)
                if traces.erased and inventory.has_new(traces):
                    chosen[store] = traces
                    to_follow.append(store)
        return chosen

    def _was_moved(self, memory_id: str) -> bool:
        """Return whether any store has a commit that moved a memory with this id."""
        repos = self._ctx.repos().values()
        if len(repos) == 1:
            return False
        for repo in repos:
            for action in _MOVE_ACTIONS:
                trailers = (f"--grep=Memtool-Action: {action}", f"--grep=Memtool-Id: {memory_id}")
                search = ("rev-list", "-1", "--fixed-strings", "--all-match", *trailers)
                if repo.text(*search, "HEAD", "--"):
                    return True
        return False

    def _find(self, ref: str) -> Named:
        """Return the memory that a REF means, even if it is deleted, invalid or not committed."""
        try:
            return self._ctx.find(ref)
        except MemtoolError as error:
            is_invalid_file = bool(error.path)
            if not isinstance(error, NotFound) and not is_invalid_file:
                raise
            first_error = error
        try:
            return self._find_in_history(Ref(ref, self._ctx.cwd))
        except NotFound:
            if isinstance(first_error, NearMiss):  # it lists similar names
                raise first_error from None
            raise

    def _find_in_history(self, ref: Ref) -> Target:
        targets = []
        for store in self._ctx.repos():
            targets += self._inventory(store).targets(store, self._ctx.reader)
        latest = {}
        for target in refs.choose(ref, targets, self._ctx.library().places):
            latest[target.store, target.id] = target
        if not latest and self._is_already_forgotten(ref):
            fix = "`memtool sync --rewrite-remote` erases it from the remote's history too"
            raise MemtoolError(f"{ref.text} is already forgotten here", fix)
        return refs.only(ref, [latest[key] for key in sorted(latest)])

    def _is_already_forgotten(self, ref: Ref) -> bool:
        if not ref.prefix:
            return False
        for repo in self._ctx.repos().values():
            if any(memory_id.startswith(ref.prefix) for memory_id in tombstones.read(repo, "HEAD")):
                return True
        return False

    def _inventory(self, store: str) -> _Inventory:
        if store not in self._inventories:
            self._inventories[store] = _Inventory(self._ctx.repo_of(store))
        return self._inventories[store]


def has_missing_store(ctx: Context, chosen: Mapping[str, Traces]) -> bool:
    """Return whether a chosen memory was moved to or from a store that is not mounted here."""
    arrivals = 0
    departures = 0
    for store, traces in chosen.items():
        one_sided = {}  # the commits that only add the memory (True), or only remove it (False)
        for commit in traces.affected.values():
            removes = any(change.before in traces.erased for change in commit.changes)
            adds = any(change.after in traces.erased for change in commit.changes)
            if adds != removes:
                one_sided[commit.commit] = adds
        for name, details in log.details(ctx.repo_of(store), one_sided).items():
            if dict(details.trailers).get("Action") not in _MOVE_ACTIONS:
                continue
            if one_sided[name]:
                arrivals += 1
            else:
                departures += 1
    return arrivals != departures


def _identity(version: RawFile) -> tuple[str, str]:
    """Return a key that two files share only if they are, or were, the same memory's place."""
    if is_derived(version.id):
        return version.id, version.path
    return version.id, ""


def _is_same_memory(one: RawFile, other: RawFile) -> bool:
    """Return whether files in two stores are one memory. A derived id needs the same text too."""
    if one.id != other.id:
        return False
    return not is_derived(one.id) or one.body.split() == other.body.split()
