"""forget."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from memtool.api.administering import Administering
from memtool.api.writing import Writing
from memtool.errors import MemtoolError
from memtool.store.refs import NotFound, Ref

if TYPE_CHECKING:
    from memtool.sharing.notes import Note
    from memtool.sharing.traces import Traces
    from memtool.store.git import Repo


class Forgetting(Writing, Administering):
    def forget(
        self, ref: str | None = None, *, user: str | None = None, dry_run: bool = False
    ) -> dict[str, Any]:
        """Erase a memory, or all of a user's, from this machine and its history, for good.

        Gives the ids `forgotten`, those `memories` by title, project and store, the `remotes` that
        hold them until `sync(rewrite_remote=True)`, and the other files that repeat the text, as
        `mentions`. `dry_run` erases nothing, and gives the `memories` and inbox `candidates` that
        would go.
        """
        from memtool.sharing import forget, residue

        if bool(ref) == bool(user and user.strip()):
            raise MemtoolError("name what to forget", "give either a REF or --user USER")
        with ExitStack() as locks:
            for repo in self._repos().values():
                locks.enter_context(self._moving(repo))
            chosen = self._choose(ref) if ref else self._choose_all_of(str(user).strip())
            if dry_run:
                return self._preview(chosen, user or self._reader)
            for store, traces in chosen.items():
                forget.erase(self._repo_of(store), traces)
                self._sweep(self._repo_of(store), traces)
        mentions = (
            residue.mentions(self._repo, self._repo_of(store), traces, user or self._reader)
            for store, traces in chosen.items()
        )
        return {
            "forgotten": sorted({note.id for traces in chosen.values() for note in traces.notes}),
            "memories": [row for s, t in chosen.items() for row in described(s, _latest(t))],
            "remotes": self._holders(chosen),
            "mentions": sorted({path for paths in mentions for path in paths}),
        }

    def _choose(self, ref: str) -> dict[str, Traces]:
        from memtool.sharing import forget

        try:
            memory = self._find(ref)
            return {memory.store: forget.Search(self._repo_of(memory.store)).traces({memory.id})}
        except MemtoolError as error:  # it may be deleted, invalid, uncommitted or in the inbox
            if not (isinstance(error, NotFound) or error.path):
                raise
        searches = {store: forget.Search(repo) for store, repo in self._repos().items()}
        places = self._read(lambda library: library.places)
        found = forget.find(Ref(ref, self.cwd), searches, places, self._reader)
        return {found.store: searches[found.store].traces({found.id})}

    def _choose_all_of(self, user: str) -> dict[str, Traces]:
        from memtool.sharing import forget

        searches = {store: forget.Search(repo) for store, repo in self._repos().items()}
        return {s: found.traces(ids) for s, found in searches.items() if (ids := found.owned(user))}

    def _preview(self, chosen: dict[str, Traces], reader: str | None) -> dict[str, Any]:
        from memtool.sharing import residue

        memories = [row for s, t in chosen.items() for row in described(s, _latest(t))]
        quoting = {
            p for t in chosen.values() for p in residue.quoting_candidates(self._repo, t, reader)
        }
        return {
            "memories": memories,
            "candidates": sorted(quoting - {row["path"] for row in memories}),
            "remotes": self._holders(chosen),
        }

    def _holders(self, chosen: dict[str, Traces]) -> builtins.list[dict[str, str]]:
        from memtool.store import remote

        urls = {s: remote.url_of(self._repo_of(s)) for s, traces in chosen.items() if traces.doomed}
        return [{"store": store, "url": remote.shown(url)} for store, url in urls.items() if url]

    @contextmanager
    def _moving(self, repo: Repo) -> Iterator[None]:
        """Hold a store's write lock, having finished any erasure that was left half done."""
        from memtool.sharing import erasure, refs, residue, tombstones
        from memtool.store import settings, transaction

        settings.load(repo)
        with transaction.exclusive(repo):
            transaction.require_branch(repo)
            residue.remove_scratch(repo)
            if marked := erasure.unswept(repo):
                buried = tombstones.read(repo, "HEAD")
                self._sweep(repo, erasure.no_traces(repo, buried, marked.notes))
                self.notify("cleared up after an interrupted forget")
            if ids := erasure.pulled(repo):
                buried = tombstones.read(repo, "HEAD")
                traces = erasure.survey(repo, buried, refs.logged(repo))
                self._sweep(repo, traces, ids)
                erasure.note_swept(repo, buried)
                self.notify(f"cleared up what another clone forgot ({len(ids)} in all)")
            yield

    def _sweep(self, repo: Repo, traces: Traces, pulled: Iterable[str] = ()) -> None:
        from memtool.sharing import erasure, residue

        marked = erasure.unswept(repo)
        ids = {*(marked.ids if marked else ()), *(note.id for note in traces.loose), *pulled}
        if marked or ids:
            residue.sweep(self._repo, repo, traces, ids)
            self.reindex(purge=True)
            (repo.state / erasure.MARKER).unlink(missing_ok=True)


def described(store: str, notes: Iterable[Note]) -> list[dict[str, Any]]:
    return [
        {"id": n.id, "store": store, "project": n.project, "path": n.path, "title": n.title}
        for n in notes
    ]


def one_line(row: dict[str, Any]) -> str:
    """A row of `described`, for a message."""
    return "{id:.8}  {title}  ({place}, in the store {store})".format(
        **row, place=f"project {row['project']}" if row["project"] else "global"
    )


def _latest(traces: Traces) -> Iterable[Note]:
    return {
        n.id: n for n in [*traces.doomed.values(), *traces.held.values(), *traces.loose]
    }.values()
