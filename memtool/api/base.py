"""What every command shares: the store, who is asking, and reading and writing safely."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypedDict, TypeVar, Unpack

from memtool.errors import MemtoolError
from memtool.retrieval.catalog import Damaged, Snapshot, is_disk_fault
from memtool.retrieval.index import Index
from memtool.retrieval.library import Library, View
from memtool.retrieval.results import Notify, Progress
from memtool.retrieval.scope import Scope
from memtool.store import location, projects, settings
from memtool.store.git import Repo
from memtool.store.memory import PERSONAL
from memtool.store.settings import Settings

if TYPE_CHECKING:
    from memtool.store.transaction import Transaction

T = TypeVar("T")
PathLike = str | os.PathLike[str]


def _log(message: str) -> None:
    import logging

    logging.getLogger("memtool").warning(message)


class Options(TypedDict, total=False):
    session: str | None
    cwd: PathLike | None
    actor: str | None
    patient: bool
    notify: Notify
    progress: Progress


class Base:
    def __init__(
        self,
        path: PathLike | None = None,
        project: str | None = None,
        user: str | None = None,
        *,
        session: str | None = None,
        cwd: PathLike | None = None,
        actor: str | None = None,
        patient: bool = True,
        notify: Notify = _log,
        progress: Progress = lambda task, done, total: None,
    ) -> None:
        self.root = location.home(path)
        self.user = user or os.environ.get("MEMTOOL_USER") or None
        self.session, self.actor, self.patient = session, actor, patient
        self.cwd = Path(cwd or ".").absolute()
        self.notify, self.progress = notify, progress
        self._named_project = project or os.environ.get("MEMTOOL_PROJECT")
        self._repo = Repo(self.root)

    @classmethod
    def open(
        cls,
        path: PathLike | None = None,
        project: str | None = None,
        user: str | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Open the store at `path`, else $MEMTOOL_HOME, else ~/.memtool.

        The project is `project`, else $MEMTOOL_PROJECT, else the repository around `cwd`. `user`
        stamps every write and filters every read. `session` is the conversation, and `actor` who
        commits. With `patient` off, long index work is left to a background process. Remarks go
        to `notify`, which by default logs them.
        """
        store = cls(path, project, user, **options)
        settings.load(store._repo)
        return store

    @property
    def settings(self) -> Settings:
        """The settings as they are now, by dotted name."""
        return settings.load(self._repo)

    @property
    def project(self) -> str | None:
        """The project that reads cover and writes go to; None for global only."""
        return self._read(lambda library: library.view(PERSONAL).scope.project)

    def _replace(self, **attributes: object) -> Self:
        """This store as another user, conversation or actor sees it."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), **{k: v for k, v in attributes.items() if v is not None})
        return other

    def _repos(self) -> dict[str, Repo]:
        """The personal store, then each team store, by name."""
        return {PERSONAL: self._repo, **location.teams(self.root)}

    def _repo_of(self, store: str) -> Repo:
        if repo := self._repos().get(store):
            return repo
        raise MemtoolError(f"there is no store called {store!r}", "`memtool store list` shows them")

    def _index(self, store: str, repo: Repo, current: Settings) -> Index:
        default = current["importance_default"]
        return Index(repo, store, default, self.progress, home=self.root, patient=self.patient)

    @cached_property
    def _git_email(self) -> str:
        return self._repo.config("user.email")

    @property
    def _reader(self) -> str | None:
        """Whose memories reads may show."""
        return self.user or self._git_email or None

    def _checkout(self) -> projects.Checkout:
        return projects.inspect(self.cwd, self._repo)

    def _scope(self, snapshot: Snapshot, default_project: str) -> Scope:
        known = snapshot.projects
        project = None if self._named_project else projects.match(self._checkout(), known)
        if not project and (name := self._named_project or default_project):
            project = projects.chosen(name, known)
        return Scope(project, self._reader if snapshot.meta.has_users else self.user, self.session)

    def _read(self, action: Callable[[Library], T], at: str | None = None) -> T:
        """Run `action` on the stores at HEAD, or as they were at a date or commit.

        It runs again if the index was replaced beneath it, and once more after rebuilding it.
        """
        attempts = 0
        while True:
            with ExitStack() as stack:
                try:
                    current = self.settings
                    views = list(self._views(stack, current, at))
                    return action(Library(views, current, self.notify))
                except (Damaged, sqlite3.DatabaseError, FileNotFoundError) as error:
                    attempts += 1
                    if attempts > 3 or (attempts > 1 and is_disk_fault(error)):
                        raise MemtoolError(f"the index failed: {error}", _INDEX_FIX) from error
                    if attempts > 2:
                        for store, repo in self._repos().items():
                            self._index(store, repo, self.settings).discard()

    def _views(self, stack: ExitStack, current: Settings, at: str | None) -> Iterator[View]:
        moment = None
        if at:
            from memtool.store import moments

            moment = moments.resolve(self._repo, at)
        for store, repo in self._repos().items():
            commit = (moment.commit_in(repo) or repo.empty_tree()) if moment else None
            index = self._index(store, repo, current)
            snapshot = stack.enter_context(closing(index.open(commit)))
            scope = self._scope(snapshot, current["default_project"])
            yield View(index, snapshot, scope._replace(now=moment.time) if moment else scope)

    @contextmanager
    def _writing(self, store: str = PERSONAL) -> Iterator[Transaction]:
        """Hold a store's write lock. Afterwards the index catches up, so no prompt has to."""
        from memtool.store import transaction

        repo = self._repo_of(store)
        settings.load(repo)
        with transaction.begin(repo) as tx:
            yield tx
        try:
            self._refresh()
        except (MemtoolError, OSError) as error:
            self.notify(f"the change is committed, but the index is behind: {error}")

    def _refresh(self) -> None:
        from memtool.retrieval import model

        def embed(library: Library) -> None:
            if model.state(library.settings) in ("ready", "endpoint"):
                from memtool.retrieval import meaning

                for index, snapshot, _ in library.views:
                    meaning.catch_up(index, snapshot, library.settings)

        self._read(embed)
        if self.patient:
            from memtool.history import changelog

            for repo in self._repos().values():
                changelog.keep_up(repo, self.progress)


_INDEX_FIX = "check that the store's disk is writable and not full, then run `memtool reindex`"
