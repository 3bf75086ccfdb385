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
from memtool.store import layout, projects, routes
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
                "project_doubts": [
                    f"{cause}; {fix}"
                    for cause, fix in projects.doubts(self._checkout(), library.projects)
                ],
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
        if name in self.settings:
            return self.settings[name]
        routed = self.settings[group]
        return next((routed[p] for p in routed if layout.slug(p) == layout.slug(key)), None)

    def config_unset(self, name: str, *, local: bool = False) -> None:
        """Return a setting to its default."""
        self._configure(name, None, local)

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

    def _route(self, project: str, store: object) -> tuple[str, object]:
        """Tie a route to the repository that its name means now, and give the setting to write."""
        written = {layout.slug(name): name for name in self.settings["project_stores"]}
        project = written.get(layout.slug(project)) or layout.project_slug(project)
        store = store and str(store).lower()
        if not store or store == PERSONAL:
            routes.bind(self._repo, project, None)
            return f"project_stores.{project}", store
        self._repo_of(str(store))
        stores, checkout = self._read(lambda library: library.projects), self._checkout()
        team, own = (routes.entry(project, stores[name]) for name in (str(store), PERSONAL))
        is_here = layout.slug(project) in (checkout.name, layout.slug(self._folder_project or ""))
        routes.bind(self._repo, project, team or (checkout.identities if is_here else own))
        if not (team or own or is_here):
            self.notify(
                f"{project} is not known yet, and will mean the first such repository to write"
            )
        elif is_here and not routes.for_checkout(
            self._repo, {project: str(store)}, checkout, stores
        ):
            self.notify(
                f"in {store}, {project} is another repository; this one is not routed there"
            )
        return f"project_stores.{project}", store

    @property
    def _folder_project(self) -> str | None:
        return self._replace(_named_project="").project

    def _configure(self, name: str, value: object, local: bool) -> None:
        from memtool.retrieval import model
        from memtool.store import settings_file, transaction

        if name == "format":
            raise MemtoolError("`format` describes the store, and cannot be set")
        if name == "embedding.model" and value and (self.cwd / str(value) / "config.json").exists():
            value = str((self.cwd / str(value)).resolve())
        if name.startswith("project_stores."):
            name, value = self._route(name.partition(".")[2], value)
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
