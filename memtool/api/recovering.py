"""history and restore."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from memtool.api.editing import Editing
from memtool.errors import MemtoolError
from memtool.retrieval.library import NotFound
from memtool.store import refs
from memtool.store.memory import Memory

if TYPE_CHECKING:
    from memtool.history.events import Event
    from memtool.history.lineage import Lineage, Thread


class Recovering(Editing):
    def history(self, ref: str, *, diff: bool = False) -> builtins.list[Event]:
        """All that happened to a memory and to those it replaced or gave way to, oldest first.

        `ref` may also name a memory that was deleted, or be a name that it used to have.
        """
        from memtool.history import events

        with self._thread(ref, any_session=False) as (lineage, thread):
            return events.of_chain(lineage.repo, lineage.chain(thread), diff=diff)

    def replacements(self, ref: str) -> builtins.list[Memory]:
        """The active memories that have taken this one's place."""
        from memtool.history import revival

        with self._thread(ref, any_session=not self.session) as (lineage, thread):
            later = self._present(lineage, revival.descendants(lineage, thread))
        return [memory for memory in later if memory.active]

    def restore(
        self, ref: str, *, at: str | None = None, keep_both: bool = False, reason: str | None = None
    ) -> Memory:
        """Make an archived, expired or deleted memory live; with `at`, as it was worded then.

        It supersedes whatever had replaced it, unless `keep_both` is set.
        """
        from memtool.history import revival
        from memtool.store import inbox, lifecycle

        reason = lifecycle.tidy({"reason": reason}).get("reason")
        with self._thread(ref, any_session=not self.session) as (lineage, _):
            store = lineage.store
        with (
            self._writing(store) as tx,
            self._thread(ref, any_session=not self.session) as (lineage, thread),
        ):
            present = self._present(lineage, [thread])
            memory = present[0] if present else thread.latest.memory
            if not present and thread.changes[-1].blob:
                self._find(thread.changes[-1].path)  # the file is invalid, and this says how
            wording = revival.version_at(lineage, thread, at or "HEAD") if at or present else None
            wording = wording or thread.latest
            missing = bool(present) and not tx.exists(memory.path)
            if missing:  # deleted, but only in the work tree
                tx.repo.run("checkout", "--quiet", "HEAD", "--", memory.path)
            if present and memory.active and not inbox.expired(memory.expires):
                current = tx.read(memory.path)
                if not at and not missing:
                    fix = "to bring back an earlier wording, give --at DATE or --at COMMIT"
                    raise MemtoolError(f"{memory.short_id} is live already", fix)
                if not at or current == wording.data:
                    return memory
            later = self._present(lineage, revival.descendants(lineage, thread))
            for other in later:
                links = [x for x in other.supersedes if thread not in lineage.linked([x], other)]
                if len(links) < len(other.supersedes):
                    lifecycle.amend(tx, other, {"supersedes": links or None})
            displaced = [] if keep_both else [other for other in later if other.active]
            memory = revival.revive(tx, memory, wording, displaced, reason, deleted=not present)
            ids = [other.id for other in displaced]
            tx.commit(self._message("restore", memory, supersedes=ids, reason=reason))
        for other in displaced:
            self.notify(f"{other.short_id} is now superseded: {other.title}")
        return memory

    def _present(self, lineage: Lineage, threads: builtins.list[Thread]) -> builtins.list[Memory]:
        """Those of these memories that HEAD has."""
        ids = [thread.changes[-1].id for thread in threads]
        return self._read(
            lambda library: (
                library.only(lineage.store).everything().within(any_session=True).with_ids(ids)
            )
        )

    @contextmanager
    def _thread(self, ref: str, *, any_session: bool) -> Iterator[tuple[Lineage, Thread]]:
        """The memory that a REF names now or, failing that, ever named."""
        from memtool.history import changelog
        from memtool.history.lineage import Lineage

        def visible(memory: Memory) -> bool:
            reader = self._reader if memory.user else None
            return memory.visible_to(reader, memory.session if any_session else self.session)

        with ExitStack() as stack:

            def lineage_of(store: str) -> Lineage:
                log = stack.enter_context(changelog.opened(self._repo_of(store), self.progress))
                return Lineage(log, store, self.settings["importance_default"], visible)

            absent = MemtoolError(f"{ref!r} has no history", "run `memtool reindex`")
            try:
                memory = self._read(
                    lambda lib: lib.within(any_session=any_session).find(ref, self.cwd)
                )
            except MemtoolError as error:
                if not (isinstance(error, NotFound) or error.path.startswith("memories/")):
                    raise
                absent, lineages = error, {store: lineage_of(store) for store in self._repos()}
                wanted = refs.Ref(error.path or ref, self.cwd)
                targets = [target for each in lineages.values() for target in each.named(wanted)]
                found = [
                    (lineages[target.store], thread)
                    for target in refs.choose(wanted, targets, self._read(lambda lib: lib.places))
                    for thread in lineages[target.store].of(target.id)
                ]
                found = [*{(each.store, t.number): (each, t) for each, t in found}.values()]
                if len(found) > 1:
                    refs.only(wanted, [thread.latest.memory for _, thread in found])
            else:
                lineage = lineage_of(memory.store)
                found = [(lineage, thread) for thread in lineage.of(memory.id)]
            if not found:
                raise absent
            yield found[0]
