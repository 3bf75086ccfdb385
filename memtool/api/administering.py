"""status, config, project, validate and reindex."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from memtool import files
from memtool.api.base import Base, PathLike
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.retrieval.scope import Scope
from memtool.store import layout, projects
from memtool.store.memory import PERSONAL

if TYPE_CHECKING:
    from memtool.retrieval.catalog import Snapshot

_WHOLE_STORE = Scope(all_projects=True, any_session=True, any_user=True, live=False)


class Administering(Base):
    def status(self) -> dict[str, Any]:
        """Where the store is, what it holds, and what needs the user."""
        from memtool.retrieval import model
        from memtool.store import githook, inbox, transaction, validation

        if (self._repo.state / transaction.JOURNAL).exists():
            with transaction.exclusive(self._repo):
                pass

        def run(library: Library) -> dict[str, Any]:
            view, everything = library.view(PERSONAL), library.everything()
            return {
                "store": str(self.root),
                "head": view.snapshot.meta.head,
                "project": view.scope.project,
                "user": self.user,
                "live": library.count(),
                "total": everything.count(),
                "archived": everything.within(statuses=["superseded", "archived"]).count(),
                "inbox": inbox.waiting(self._repo, self._reader),
                "model": {
                    "name": library.settings["embedding.model"],
                    "state": model.state(library.settings),
                },
                "hook": githook.problem(self._repo) or "installed",
                "invalid": [p.to_json() for v in library.views for p in v.problems],
                "uncommitted": [
                    (repo.root / path).relative_to(self.root).as_posix()
                    for repo in self._repos().values()
                    for path in repo.uncommitted()
                    if validation.is_checked(path)
                ],
            }

        return self._read(run)

    def config(self, name: str | None = None, value: object = None, *, local: bool = False) -> Any:
        """Every setting, or one. With a `value`, set it first."""
        from memtool.store import settings_file

        if name is None:
            return self.settings
        settings_file.definition(name)
        if value is not None:
            self._configure(name, value, local)
        group, _, key = name.partition(".")
        return self.settings[name] if name in self.settings else self.settings[group].get(key)

    def config_unset(self, name: str, *, local: bool = False) -> None:
        """Return a setting to its default."""
        self._configure(name, None, local)

    def project_list(self) -> builtins.list[dict[str, Any]]:
        """Each project, its live memories, and the identities that mean it."""

        def run(library: Library) -> builtins.list[dict[str, Any]]:
            return [
                {
                    "project": project,
                    "store": snapshot.store,
                    "current": project == scope.project,
                    "live": counts.get(project, 0),
                    **{k: identities.get(k, []) for k in ("remotes", "roots", "folders")},
                }
                for _, snapshot, scope in library.within(all_projects=True).views
                for counts in [dict(snapshot.query("project, count(*)", scope, "GROUP BY project"))]
                for project, identities in sorted(snapshot.projects.items())
            ]

        return self._read(run)

    def project_link(self, name: str, *, store: str = PERSONAL) -> str:
        """Tie the working repository, or plain folder, to a project and to no other."""
        from memtool.store import project_file
        from memtool.store.transaction import Message

        checkout = self._checkout()
        if checkout.root.is_relative_to(self.root) or name.lower() == "global":
            raise MemtoolError("neither the store nor `global` is a project", "run it in a project")
        with self._writing(store) as tx:
            known = self._read(lambda library: library.view(store).snapshot.projects)
            target = projects.named(name, known)
            if target not in known:
                self.notify(f"{target} is a new project")
            for project in {target, projects.match(checkout, known) or target} & {target, *known}:
                path = layout.project_file(project)
                before = tx.read(path)
                after = project_file.revise(
                    path, before, checkout.identities, remove=project != target
                )
                if after != (before or b""):
                    tx.write(path, after)
            if tx.changes:
                tx.commit(Message("link", f"project {target}", actor=self.actor))
        return target

    def validate(
        self, paths: Iterable[PathLike] = (), *, staged: bool = False
    ) -> builtins.list[MemtoolError]:
        """What is wrong in the work tree, in these files, or in what is staged for commit."""
        from memtool.store import audit

        if not staged:
            chosen = [(self.cwd if (self.cwd / p).exists() else self.root) / p for p in paths]
            return audit.work_tree(self._repo, chosen)
        ids: dict[str, str] = {}
        with suppress(MemtoolError):
            index = self._index(PERSONAL, self._repo, self.settings)
            with closing(index.open()) as snapshot:
                ids = dict(snapshot.query("id, path", _WHOLE_STORE))
        return audit.staged(self._repo, ids)

    def reindex(self, *, purge: bool = False) -> int:
        """Rebuild the indexes from HEAD, and give the number of memories.

        Cached vectors are reused; `purge` erases those of texts that HEAD does not have.
        """
        from memtool.history import changelog
        from memtool.retrieval import meaning, model, vectors

        if model.source_folder(self.settings["embedding.model"]):
            self._install_model()
        for store, repo in self._repos().items():
            changelog.catch_up(repo, self.progress)
            index = self._index(store, repo, self.settings)

            def embed(snapshot: Snapshot, index: Any = index) -> None:
                try:
                    meaning.catch_up(index, snapshot, self.settings)
                except model.Unavailable as error:
                    self.notify(f"keywords only: {error}")
                if purge:
                    vectors.purge(snapshot)

            index.rebuild(embed)
        return self._read(lambda library: library.everything().count())

    def catch_up(self) -> None:
        """Bring the indexes to HEAD, unless another process is doing that already."""
        with suppress(files.Busy), files.locked(self._repo.state / "catch-up.lock", 0):
            self._refresh()
            for repo in self._repos().values():
                (repo.state / "catch-up.started").unlink(missing_ok=True)

    def _install_model(self) -> None:
        from memtool.retrieval import model

        if model.state(self.settings) == "missing":
            from memtool.retrieval.model import install

            try:
                install.install(self.settings["embedding.model"])
            except model.Unavailable as error:
                self.notify(f"keywords only for now: {error}")

    def _configure(self, name: str, value: object, local: bool) -> None:
        from memtool.retrieval import model
        from memtool.store import settings_file, transaction

        if name == "format":
            raise MemtoolError("`format` describes the store, and cannot be set")
        if name == "embedding.model" and value and (self.cwd / str(value) / "config.json").exists():
            value = str((self.cwd / str(value)).resolve())
        folder = name == "embedding.model" and model.source_folder(str(value))
        local_file = self.root / layout.LOCAL_CONFIG
        with transaction.begin(self._repo) as tx:
            overrides = files.read(local_file) or b""
            overridden = (
                settings_file.assign(layout.LOCAL_CONFIG, overrides, name, None) != overrides
            )
            if local or folder or overridden or settings_file.definition(name).get("x-local"):
                changed = settings_file.assign(layout.LOCAL_CONFIG, overrides, name, value)
                files.write(local_file, changed)
            else:
                before = tx.read(layout.CONFIG) or b""
                tx.write(layout.CONFIG, settings_file.assign(layout.CONFIG, before, name, value))
                if tx.changes[layout.CONFIG] != before:
                    tx.commit(transaction.Message("config", name, actor=self.actor))
        if name.startswith("embedding.") and folder:
            self._install_model()
        elif name.startswith("embedding.") and model.state(self.settings) == "missing":
            self.notify("keywords only until `memtool init` has fetched the model")
