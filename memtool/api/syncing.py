"""sync, and deciding between the sides of a fork."""

from __future__ import annotations

import builtins
from functools import partial
from typing import TYPE_CHECKING, Any

from memtool.api.forgetting import Forgetting, described, one_line
from memtool.errors import MemtoolError
from memtool.store.memory import PERSONAL, Memory

if TYPE_CHECKING:
    from memtool.retrieval.disputes import Fork
    from memtool.sharing.sync import Synced


class Syncing(Forgetting):
    def sync(
        self,
        *,
        store: str | None = None,
        remote: str | None = None,
        push: bool = True,
        rewrite_remote: bool = False,
        yes: bool = False,
    ) -> dict[str, Any]:
        """Pull and push each store that has a remote, or just `store`.

        `remote` first sets the URL, of the personal store unless another is named.
        `rewrite_remote` replaces a remote's history if it holds forgotten text. Without `yes`,
        `WouldShare` is raised before personal memories are sent to other people. Gives what
        happened in each of the `stores`, and the `forks` that await `settle`.
        """
        from memtool.store import remote as remotes
        from memtool.store import validation

        repos = self._repos()
        names = [store or PERSONAL] if store or remote is not None else [*repos]
        if remote is None:
            names = [name for name in names if remotes.name_of(self._repo_of(name))]
        if not names:
            with self._moving(self._repo_of(store or PERSONAL)):
                fix = "make an empty private git repository, and run `memtool sync --remote URL`"
                raise MemtoolError("there is no remote to sync with", fix)
        done, errors = [], []
        for name in names:
            try:
                done.append(self._sync(name, remote, push, rewrite_remote, yes))
            except MemtoolError as error:
                errors.append(error)
        if done:
            self._refresh()
        if errors:
            for outcome in done:
                self.notify(f"{outcome['store']} is synced")
            raise validation.combined(errors)
        return {"stores": done, "forks": [fork.to_json() for fork in self.forks()]}

    def forks(self) -> builtins.list[Fork]:
        """Memories that two machines replaced, or edited, in different ways."""
        from memtool.retrieval import disputes

        return self._read(disputes.forks)

    def settle(self, *keep: str) -> builtins.list[Memory]:
        """Decide forks: the rivals that are not named are superseded by the first that is."""
        from memtool.sharing import settling

        chosen = [self._find(ref) for ref in keep]
        disputed = {rival.id for fork in self.forks() for rival in fork.rivals}
        for memory in chosen:
            if memory.id not in disputed:
                raise MemtoolError(
                    f"{memory.short_id} is not disputed", "`memtool sync` lists forks"
                )
        ids = [memory.id for memory in chosen]
        for store in {memory.store for memory in chosen}:
            with self._writing(store) as tx:
                while step := self._read(partial(settling.next_step, tx, store, ids)):
                    action, winner, losers = step
                    tx.commit(self._message(action, winner, supersedes=losers))
        return [self._find(memory_id) for memory_id in ids]

    def _sync(
        self, name: str, url: str | None, push: bool, rewrite: bool, yes: bool = False
    ) -> dict[str, Any]:
        from memtool.sharing import sync
        from memtool.store import remote, trust, validation

        repo = self._repo_of(name)
        with self._moving(repo):
            before = remote.url_of(repo)
            url = before if url is None else remote.absolute(url, self.cwd)
            self._refuse_shared_remote(name, str(url))
            trust.untrusted(repo)  # notes the user's own edits, before a merge hides whose they are
            try:
                if url != before:
                    remote.set_url(repo, url)
                synced = sync.sync(repo, push=push, rewrite=rewrite, yes=yes, reader=self._reader)
            except MemtoolError:
                if url != before:
                    remote.set_url(repo, before)
                raise
            self._sweep(repo, synced.traces)
        url, outcome = remote.shown(str(url)), synced.outcome
        erasures = self._erasures(name, synced)
        for remark in outcome.remarks(name, url):
            self.notify(remark)
        if edited := [*filter(validation.is_checked, repo.uncommitted())]:
            self.notify(f"{name} has edits that are sent only after `memtool commit`")
        waiting = {"uncommitted": edited, "untrusted": self._untrusted(name)}
        return {"store": name, "url": url, **outcome._asdict(), **erasures, **waiting}

    def _erasures(self, store: str, synced: Synced) -> dict[str, Any]:
        """Say which of the reader's memories a sync `erased`, and which files still repeat one."""
        from memtool.sharing import residue

        repo, traces = self._repo_of(store), synced.traces
        hidden = {note.id for note in traces.notes if not note.visible_to(self._reader)}
        erased = described(store, (n for n in traces.held.values() if n.id not in hidden))
        mentions = residue.returned(self._repo, repo, synced.start, self._reader)
        ids = {note.id for note in traces.notes}.intersection(synced.outcome.forgotten)
        if ids := ids | {note.id for note in traces.held.values()}:
            listed = "".join(f"\n  {one_line(row)}" for row in erased)
            self.notify(f"erased what another clone forgot ({len(ids)} in all){listed}")
            mentions += residue.mentions(self._repo, repo, traces, self._reader)
        if mentions := sorted(set(mentions)):
            listed = "".join(f"\n  {path}" for path in mentions[:20])
            self.notify(f"these files repeat forgotten text, or nearly, and stay:{listed}")
        return {"erased": erased, "mentions": mentions}

    def _untrusted(self, store: str) -> builtins.list[str]:
        from memtool.store import trust

        paths = trust.untrusted(self._repo_of(store))
        for path in paths:
            self.notify(f"{path} of {store} can run code, and waits for `memtool trust`")
        return paths

    def _refuse_shared_remote(self, store: str, url: str) -> None:
        """Two stores on one remote would merge, and personal memories would reach the team."""
        from memtool.store import remote

        for name, repo in self._repos().items():
            places = filter(None, (str(repo.root), remote.url_of(repo)))
            if name != store and any(remote.same(url, place) for place in places):
                cause = f"{remote.shown(url)} belongs to the store {name}, and the two would mix"
                raise MemtoolError(cause, "give each store a repository of its own")
