"""What every command shares: the store, who is asking, and reading and writing safely."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypedDict, TypeVar, Unpack

from memtool import files
from memtool.errors import MemtoolError
from memtool.retrieval.catalog import Damaged, is_disk_fault
from memtool.retrieval.index import Index
from memtool.retrieval.library import Library, View
from memtool.retrieval.results import Notify, Progress
from memtool.retrieval.scope import Scope
from memtool.store import checkouts, location, projects, routes, settings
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
        self._origin: checkouts.Checkout | None = None  # stands in for the working folder
        self._visited: Sequence[Path] = ()  # repositories below it that a conversation works in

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

    def _checkout(self) -> checkouts.Checkout:
        return self._origin or checkouts.inspect(self.cwd, self._repo)

    def _checkouts(self) -> list[checkouts.Checkout]:
        """The working folder's checkout, then every other one whose memories are read."""
        found = [self._checkout(), *(checkouts.inspect(root, self._repo) for root in self._visited)]
        return found + [outer for one in found for outer in checkouts.parents(one, self._repo)]

    def _scoped(self, library: Library) -> Library:
        if self._named_project:
            return library.in_project(self._named_project)
        stores, (here, *others) = library.projects, self._checkouts()
        own = projects.of_checkout(here, stores)
        if not own[PERSONAL] and (default := library.settings["default_project"]):
            own = projects.of_name(default, stores)
        elif route := routes.for_checkout(
            self._repo, library.settings["project_stores"], here, stores
        ):
            name, team = projects.named(route[0], stores.get(route[1], {})), route[1]
            unclaimed = team in stores and not projects.is_identified(stores[team].get(name, {}))
            if unclaimed and stores[team].keys().isdisjoint(
                own[team]
            ):  # the route says which it is
                own[team] = [name]
        return library.in_projects(own, *(projects.of_checkout(c, stores) for c in others))

    def _mention_doubts(self, library: Library) -> None:
        """Tell the user, once, of a project that the working repository is kept apart from."""
        if self._named_project or self.actor:  # an assistant's server has no user to tell
            return
        checkout = self._checkout()
        for cause, fix in projects.doubts(checkout, library.projects):
            told = self._repo.state / "checkouts" / checkouts.digest(f"{checkout.root} {fix}")
            if not told.exists():
                files.remember(told, "", "")
                self.notify(f"{cause}\n  Fix: {fix}")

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
                    return action(self._scoped(Library(views, current, self.notify)))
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
            scope = Scope(
                None, self._reader if snapshot.meta.has_users else self.user, self.session
            )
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
