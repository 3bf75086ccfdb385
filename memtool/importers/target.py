"""Where an import's entries go: the project, and what the store has for it already."""

from __future__ import annotations

from typing import NamedTuple

from memtool.context import Context
from memtool.git.log import Message
from memtool.git.repo import Repo
from memtool.importers import stored
from memtool.importers.keys import Keys
from memtool.importers.location import Location
from memtool.importers.merge import Constraints, Merge
from memtool.importers.reader import Contents
from memtool.importers.report import Report
from memtool.store.transaction import Transaction
from memtool.write import destination


class Target(NamedTuple):
    """A project in one store, with the keys for importing a location into it."""

    ctx: Context
    project: str | None
    keys: Keys
    existing: stored.StoreContents

    @classmethod
    def of(
        cls, ctx: Context, tx: Transaction, location: Location, store: str, named: str | None
    ) -> Target:
        """Return the target for the `named` project, or else for the context's."""
        checkout = ctx.checkout()
        project = destination.project_for(ctx, tx, store, named)
        # A project that the user named may be checked out anywhere, or nowhere.
        project_root = None
        if project and checkout.is_repository and not named and not ctx.named_project:
            project_root = checkout.root
        keys = Keys(location, project_root, project, ctx.user)
        return cls(ctx, project, keys, stored.read(ctx, store, project))

    def merge(
        self, tx: Transaction, contents: Contents, report: Report, constraints: Constraints
    ) -> Merge:
        """Write the entries to the transaction, and return the finished merge."""
        ctx = self.ctx
        location = self.keys.location
        verified_at = None
        if location.in_repository and ctx.checkout().root == location.root:
            verified_at = Repo(location.root).head()
        fields = {
            "project": self.project,
            "importance": ctx.settings["importance_default"],
            "verified_at": verified_at,
        }
        merge = Merge(tx, self.existing, self.keys, ctx.stamped(fields), report, constraints)
        merge.run(contents, ctx.progress)
        return merge


def commit(ctx: Context, tx: Transaction, source: str, report: Report) -> None:
    """Commit what the report lists as added or updated, if there is any."""
    ids = [memory.id for memory in report.added + report.updated]
    if not ids:
        return
    title = f"{len(ids)} from {source}"
    tx.commit(Message("import", title, ids, source=source, session=ctx.session, actor=ctx.author))
