"""prune, stats, export, backup and doctor."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memtool.api.administering import Administering
from memtool.api.base import PathLike
from memtool.api.editing import Editing
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.store.git import Repo

if TYPE_CHECKING:
    from memtool.upkeep.doctor import Ailment, Check, Finding
    from memtool.upkeep.prune import Proposal


class Upkeep(Editing, Administering):
    def prune(
        self, *, apply: bool = False, only: Iterable[str] | None = None, all_projects: bool = True
    ) -> builtins.list[Proposal]:
        """Memories that have expired, repeat another or go unused. `apply` archives them.

        `only` limits that to the ids that the user agreed to.
        """
        from memtool.upkeep import prune

        proposals = self._read(lambda lib: prune.propose(self._wide(lib, all_projects), self._repo))
        if only is not None:
            agreed = set(only)
            proposals = [proposal for proposal in proposals if proposal.memory.id in agreed]
        if not (apply and proposals):
            return proposals
        why = {(memory.store, memory.path): f"pruned: {why}" for memory, _, why in proposals}
        roots = {store: repo.root for store, repo in self._repos().items()}
        archived = self._amend(
            [str(roots[store] / path) for store, path in why],  # a copied file shares its id
            "prune",
            lambda tx, memory: {"status": "archived", "reason": why[memory.store, memory.path]},
            None,
        )
        return [p._replace(memory=memory) for p, memory in zip(proposals, archived, strict=True)]

    def stats(self, *, all_projects: bool = True) -> dict[str, Any]:
        """What is stored, and how much of it this machine has used and injected."""
        from memtool.store import inbox
        from memtool.upkeep import stats

        found = self._read(lambda lib: stats.gather(self._wide(lib, all_projects), self._repo))
        return {**found, "inbox": inbox.waiting(self._repo, self._reader)}

    def export(self, format: str = "jsonl", *, all: bool = False, all_projects: bool = True) -> str:
        """`jsonl` has every memory and its file. `markdown` digests the live ones, or `all`."""
        from memtool.upkeep import export

        if format not in ("jsonl", "markdown"):
            raise MemtoolError(f"there is no format {format!r}", "use jsonl or markdown")

        def run(library: Library) -> str:
            library.warn_about([])
            if format == "jsonl":
                return export.json_lines(self._wide(library, all_projects).within(live=False))
            return export.digest(library.within(live=not all, all_projects=all_projects))

        return self._read(run)

    def backup(self, file: PathLike | None = None) -> Path:
        """Write the whole store to one private file. `notify` is told of what it cannot hold."""
        from datetime import datetime

        from memtool.upkeep import backup

        target = (self.cwd / Path(file or "").expanduser()).resolve()
        if target.is_dir() or str(file).endswith(("/", "\\")):
            target /= f"memtool-{datetime.now():%Y%m%d-%H%M%S}.zip"
        for gap in backup.write([*self._repos().values()], target):
            self.notify(f"the backup lacks {gap}")
        return target

    @classmethod
    def restore_backup(cls, file: PathLike, path: PathLike | None = None, **options: Any) -> Self:
        """Make a store from a backup, in a new or empty folder. `options` are those of `open`."""
        from memtool.upkeep import backup

        store = cls(path, **options)
        backup.restore(store.cwd / Path(file).expanduser(), store.root)
        try:
            store._refresh()
        except MemtoolError as error:  # the backup may hold settings that were being edited
            store.notify(f"the store is restored, but {error}")
        return store

    def doctor(self, *, fix: bool = False) -> builtins.list[Finding]:
        """Check the store and what surrounds it. `fix` repairs what is safe to repair."""
        from memtool.upkeep import doctor

        def each(check: Callable[[Repo], Iterable[Ailment]]) -> Check:
            return lambda: [found for repo in self._repos().values() for found in check(repo)]

        def reading(check: Callable[[Library], Iterable[Ailment]]) -> Check:
            return lambda: self._read(lambda library: [*check(library)])

        basic: dict[str, Check] = {
            "permissions": partial(doctor.permissions, self._repo),
            "location": partial(doctor.location, self._repo),
            "lock": each(doctor.locks),
            "objects": each(doctor.objects),
            "commit": each(doctor.commits),
            "git": each(doctor.repository),
            "hook": each(doctor.hook),
            "usage": partial(doctor.usage_record, self._repo),
            "capture": partial(doctor.capture, self._repo),
            "failures": partial(doctor.recent_failures, self._repo),
        }
        needing_settings: dict[str, Check] = {
            "index": reading(partial(doctor.index, rebuild=self.reindex)),
            "model": lambda: doctor.embedding(self.settings),
            "files": reading(doctor.contents),
            "forks": reading(doctor.forks),
            "projects": reading(lambda library: doctor.projects(library, self._checkout())),
        }
        findings = doctor.examine("settings", partial(doctor.configuration, self._repo), fix=fix)
        checks = (
            (basic if self._repo.git_dir.exists() else {})
            | (needing_settings if findings[0].status == "ok" else {})
            | {"clients": partial(doctor.assistants, self.cwd)}
        )
        for name, check in checks.items():
            findings += doctor.examine(name, check, fix=fix)
        return findings

    def _wide(self, library: Library, all_projects: bool) -> Library:
        """Upkeep covers every conversation's notes, unless a conversation is asking."""
        return library.within(all_projects=all_projects, any_session=not self.session)
