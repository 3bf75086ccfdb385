"""Choose what to forget: by reference or by user, in any commit and in uncommitted files."""

import re
from collections.abc import Mapping

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.forget import tombstones
from memtool.forget.inventory import Inventory
from memtool.forget.traces import Traces
from memtool.format import refs
from memtool.format.memory import PERSONAL
from memtool.format.refs import InSeveralStores, Named, NearMiss, NotFound, Ref, Target
from memtool.format.unchecked import RawFile
from memtool.git import log, remote


class Chooser:
    """Finds what to forget in each store. A store's history is read only when it is needed."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._inventories: dict[str, Inventory] = {}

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
        chosen = self._by_version(ref) or self._by_name(ref)
        if PERSONAL not in chosen:
            self._add_personal_tombstone(chosen)
        return chosen

    def _by_version(self, ref: str) -> dict[str, Traces]:
        """Read the REF as `ID:MARK`, which can name a deleted memory that has a live namesake."""
        match = re.fullmatch(r"([0-9a-f]{8}):([0-9a-f]{8})", ref)
        if match is None:
            return {}
        for store in self._ctx.repos():
            inventory = self._inventory(store)
            version = inventory.version_with_mark(match[1], match[2])
            if version and version.visible_to(self._ctx.reader):
                return self._across_stores(store, version.id, inventory.traces_of_copies([version]))
        if self._is_already_forgotten(Ref(match[1])):
            raise _already_forgotten(ref)
        return {}

    def _by_name(self, ref: str) -> dict[str, Traces]:
        try:
            memory = self._find(ref)
        except InSeveralStores as error:
            # After a move, or an interrupted one, these are one memory. Otherwise they may not be.
            chosen = self._starting_from(error.copies[0])
            if any(copy.store not in chosen for copy in error.copies):
                raise
            return chosen
        return self._starting_from(memory)

    def _starting_from(self, memory: Named) -> dict[str, Traces]:
        traces = self._inventory(memory.store).traces_of_memory(memory)
        return self._across_stores(memory.store, memory.id, traces)

    def _add_personal_tombstone(self, chosen: dict[str, Traces]) -> None:
        """Forget a team's memory in the personal store too, though that has no trace of it yet.

        Another of the user's machines may have moved it out of that store, or into it, and have
        yet to sync.
        """
        if not remote.name_of(self._ctx.repo):
            return
        versions: list[RawFile] = []
        for traces in chosen.values():
            versions += traces.erased.values()
        inventory = self._inventory(PERSONAL)
        # A copy that was made by hand, and not moved, was not named by the user. It stays.
        if versions and not inventory.copies_of(versions):
            chosen[PERSONAL] = inventory.tombstones_for(versions)

    def _across_stores(self, first: str, memory_id: str, traces: Traces) -> dict[str, Traces]:
        chosen = {first: traces}
        if not self._was_moved(memory_id):
            return chosen
        # It may have gone through several stores, and have been edited in each of them.
        to_follow = [first]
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
        trailers = ("--grep=Memtool-Action: move", f"--grep=Memtool-Id: {memory_id}")
        search = ("rev-list", "-1", "--fixed-strings", "--all-match", *trailers, "--all", "--")
        return any(repo.text(*search) for repo in repos)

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
            raise _already_forgotten(ref.text)
        return refs.only(ref, [latest[key] for key in sorted(latest)])

    def _is_already_forgotten(self, ref: Ref) -> bool:
        if not ref.prefix:
            return False
        for repo in self._ctx.repos().values():
            if any(memory_id.startswith(ref.prefix) for memory_id in tombstones.read(repo, "HEAD")):
                return True
        return False

    def _inventory(self, store: str) -> Inventory:
        if store not in self._inventories:
            self._inventories[store] = Inventory(self._ctx.repo_of(store))
        return self._inventories[store]


def _already_forgotten(ref: str) -> MemtoolError:
    fix = "`memtool sync --rewrite-remote` erases it from the remote's history too"
    return MemtoolError(f"{ref} is already forgotten here", fix)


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
            if details.action != "move":
                continue
            if one_sided[name]:
                arrivals += 1
            else:
                departures += 1
    return arrivals != departures
