"""Who is asking, from where, and how to read the stores. Every feature takes a `Context`."""

import copy
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.git.repo import Repo
from memtool.index.catalog import Damaged, Snapshot, is_disk_fault
from memtool.index.library import Library, View
from memtool.index.scope import Scope
from memtool.index.updates import Index
from memtool.progress import Notify, Progress
from memtool.store import checkouts, location, moments, projects, routes, settings
from memtool.store.anchoring import from_root
from memtool.store.checkouts import Checkout
from memtool.store.settings import Settings
from memtool.text import short_hash

T = TypeVar("T")
PathLike = str | os.PathLike[str]
_INDEX_FIX = "check that the store's disk is writable and not full, then run `memtool reindex`"


def _log(message: str) -> None:
    import logging

    logging.getLogger("memtool").warning(message)


class _Loaded:
    """What one operation has opened so far, so that it opens nothing twice."""

    def __init__(self) -> None:
        self.stack = ExitStack()
        self.settings: Settings | None = None
        self.snapshots: dict[str, Snapshot] = {}
        self.checkouts: dict[Path, Checkout] = {}


class Context:
    """A store, as one user sees it from one folder."""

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
        self.repo = Repo(self.root)
        self.user = user or os.environ.get("MEMTOOL_USER") or None
        self.named_project = project or os.environ.get("MEMTOOL_PROJECT")
        self.session, self.actor, self.patient = session, actor, patient
        self.cwd = Path(cwd or ".").absolute()
        self.notify, self.progress = notify, progress
        self.origin: Checkout | None = None  # stands in for the working folder
        self.visited: Sequence[Path] = ()  # repositories below it that a conversation works in
        self.indexes_writes = True  # or else the caller sees to that
        self.is_too_late: Callable[[], bool] = lambda: False  # the asker has stopped waiting
        self._git_email = cache(partial(self.repo.config, "user.email"))
        self._loaded: _Loaded | None = None

    def using(self, **attributes: object) -> Self:
        """A copy with some attributes changed. None leaves one as it is."""
        other = copy.copy(self)
        vars(other).update((k, v) for k, v in attributes.items() if v is not None)
        return other

    @contextmanager
    def operation(self) -> Iterator[Self]:
        """A copy that loads the settings and opens each index only once, until the block ends."""
        if self._loaded:
            yield self
            return
        loaded = _Loaded()
        with loaded.stack:
            yield self.using(_loaded=loaded)

    def reload(self) -> None:
        """Drop what this operation has loaded, after it has changed the settings or an index."""
        if self._loaded:
            self._loaded.settings, self._loaded.snapshots = None, {}

    def close_indexes(self) -> None:
        """Like `reload`, and libraries from before can no longer be read."""
        self.reload()
        if self._loaded:
            self._loaded.stack.close()

    @property
    def settings(self) -> Settings:
        """The settings, by dotted name."""
        loaded = self._loaded or _Loaded()
        loaded.settings = loaded.settings or settings.load(self.repo)
        return loaded.settings

    @property
    def project(self) -> str | None:
        """The project that reads cover and writes go to; None for global only."""
        return self.read(lambda library: library.view(PERSONAL).scope.project)

    @property
    def reader(self) -> str | None:
        """The user whose private memories may be shown."""
        return self.user or self._git_email() or None

    @property
    def author(self) -> str:
        """Whom a commit names as its actor."""
        return self.actor or self.reader or "user"

    def stamped(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A new memory's fields, with the user and the conversation added."""
        stamps = {"user": self.user, "session": fields.get("session") or self.session}
        return self.anchored(fields) | {name: value for name, value in stamps.items() if value}

    def anchored(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """The fields, with any `paths` that were typed in a subfolder starting at the root."""
        if not fields.get("paths") or not (checkout := self.checkout()).is_repository:
            return dict(fields)
        paths = [from_root(glob, self.cwd, checkout.root, self.notify) for glob in fields["paths"]]
        return {**fields, "paths": paths}

    def repos(self) -> dict[str, Repo]:
        """The personal store, then each team store, by name."""
        return {PERSONAL: self.repo, **location.teams(self.root)}

    def repo_of(self, store: str) -> Repo:
        if repo := self.repos().get(store):
            return repo
        raise MemtoolError(f"there is no store called {store!r}", "`memtool store list` shows them")

    def index_of(self, store: str, repo: Repo) -> Index:
        default = self.settings["importance_default"]
        return Index(repo, store, default, self.progress, home=self.root, patient=self.patient)

    def checkout(self) -> Checkout:
        """The repository or plain folder that the user is working in."""
        known = (self._loaded or _Loaded()).checkouts
        if not self.origin and self.cwd not in known:
            known[self.cwd] = checkouts.inspect(self.cwd, self.repo)
        return self.origin or known[self.cwd]

    def checkouts(self) -> list[Checkout]:
        """That checkout, then every other one whose memories are read."""
        visited = (root for root in self.visited if not checkouts.is_off(root))
        found = [self.checkout(), *(checkouts.inspect(root, self.repo) for root in visited)]
        return found + [outer for one in found for outer in checkouts.parents(one, self.repo)]

    def find(self, ref: str) -> Memory:
        """The memory that a write is aimed at. With no conversation set, all are searched."""
        return self.read(lambda lib: lib.within(any_session=not self.session).find(ref, self.cwd))

    def find_live(self, ref: str) -> Memory:
        memory = self.find(ref)
        if not memory.active:
            raise MemtoolError(f"{memory.short_id} is {memory.status}", "name a live memory")
        return memory

    def library(self) -> Library:
        """The stores, for their projects and scopes. Use `read` to query their memories."""
        return self.read(lambda library: library)

    def read(self, action: Callable[[Library], T], at: str | None = None) -> T:
        """Run `action` on the stores at HEAD, or as they were at a date or commit.

        It runs again if the index was replaced meanwhile, and once more after a rebuild.
        """
        attempts = 0
        with self.operation() as ctx:
            while True:
                try:
                    return action(ctx.scoped(Library(ctx._views(at), ctx.settings, ctx.notify)))
                except (Damaged, sqlite3.DatabaseError, FileNotFoundError) as error:
                    attempts += 1
                    if attempts > 3 or (attempts > 1 and is_disk_fault(error)):
                        raise MemtoolError(f"the index failed: {error}", _INDEX_FIX) from error
                    ctx.reload()
                    for store, repo in ctx.repos().items() if attempts > 2 else ():
                        ctx.index_of(store, repo).discard()

    def scoped(self, library: Library) -> Library:
        """The library, limited to the projects that the user is working in."""
        if self.named_project:
            return library.in_project(self.named_project)
        stores, (here, *others) = library.projects, self.checkouts()
        own = projects.of_checkout(here, stores)
        if not own[PERSONAL] and (default := library.settings["default_project"]):
            own = projects.of_name(default, stores)
        else:
            routed = library.settings["project_stores"]
            own |= routes.claimed(self.repo, routed, here, stores, own)
        return library.in_projects(own, *(projects.of_checkout(c, stores) for c in others))

    def mention_doubts(self, library: Library) -> None:
        """Tell the user, once, of a project that the working repository is kept apart from."""
        if self.named_project or self.actor:  # an assistant's server has no user to tell
            return
        checkout = self.checkout()
        for cause, fix in projects.doubts(checkout, library.projects):
            told = state.CHECKOUTS.of(self.repo) / short_hash(f"{checkout.root} {fix}")
            if not told.exists():
                files.remember(told, "", "")
                self.notify(f"{cause}\n  Fix: {fix}")

    def _views(self, at: str | None) -> list[View]:
        assert self._loaded
        moment = moments.resolve(self.repo, at) if at else None
        views, kept = [], {} if moment else self._loaded.snapshots
        for store, repo in self.repos().items():
            index = self.index_of(store, repo)
            if store not in kept or kept[store].meta.head != repo.head():
                commit = moment and (moment.commit_in(repo) or repo.empty_tree())
                kept[store] = self._loaded.stack.enter_context(closing(index.open(commit)))
            user = self.reader if kept[store].meta.has_users else self.user
            scope = Scope(None, user, self.session, now=moment and moment.time)
            views.append(View(index, kept[store], scope))
        return views
