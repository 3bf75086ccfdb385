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
from memtool.store import (
    checkouts,
    followed,
    location,
    past_checkouts,
    projects,
    settings,
)
from memtool.store.checkouts import Checkout
from memtool.store.settings import Settings
from memtool.text import short_hash

T = TypeVar("T")
PathLike = str | os.PathLike[str]
_INDEX_FIX = "check that the store's disk is writable and not full, then run `memtool reindex`"


def _log(message: str) -> None:
    import logging  # slow to import, and most runs have nothing to say

    logging.getLogger("memtool").warning(message)


class _Operation:
    """What one operation has opened so far, so that it opens nothing twice."""

    def __init__(self) -> None:
        self.stack = ExitStack()
        self.settings: Settings | None = None
        self.snapshots: dict[str, Snapshot] = {}
        self.checkouts: dict[Path, Checkout] = {}


def _absolute(cwd: PathLike | None) -> Path:
    try:
        return Path(cwd or ".").absolute()
    except FileNotFoundError:
        raise MemtoolError("the working folder has been removed", "change to another") from None


class Context:
    """A store, as one user sees it from one folder. `using` makes a copy that differs."""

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
        # The personal store.
        self.root = location.home(path)
        self.repo = Repo(self.root)

        # Who is asking. `actor` is set when that is an assistant or a program, not the user.
        self.user = user or os.environ.get("MEMTOOL_USER") or None
        self.session = session
        self.actor = actor

        # From where. These four decide the project; see `scoped`.
        self.named_project = project or os.environ.get("MEMTOOL_PROJECT")
        self.cwd = _absolute(cwd)
        self._origin: Checkout | None = None
        self.visited: Sequence[Path] = ()

        # How the caller wants to be treated.
        self.blocking = patient  # whether a read waits for the index; `patient` is its public name
        self.notify = notify
        self.progress = progress

        # Copies share this cache, so git is asked at most once.
        self._git_email = cache(partial(self.repo.config, "user.email"))
        self._operation: _Operation | None = None

    def using(
        self,
        *,
        user: str | None = None,
        session: str | None = None,
        actor: str | None = None,
        named_project: str | None = None,
        cwd: Path | None = None,
        origin: Checkout | None = None,
        visited: Sequence[Path] | None = None,
        blocking: bool | None = None,
        notify: Notify | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Return a copy with these changes. None changes nothing, and "" clears a name.

        `origin` stands in for the checkout around the working folder. `visited` has the
        repositories below that folder whose memories are read too.
        """
        other = copy.copy(self)
        if user is not None:
            other.user = user or None
        if session is not None:
            other.session = session or None
        if actor is not None:
            other.actor = actor or None
        if named_project is not None:
            other.named_project = named_project or None
        if cwd is not None:
            other.cwd = cwd
        if origin is not None:
            other._origin = origin
        if visited is not None:
            other.visited = visited
        if blocking is not None:
            other.blocking = blocking
        if notify is not None:
            other.notify = notify
        if progress is not None:
            other.progress = progress
        return other

    def working_in(self, folder: Path, file: str = "") -> Self:
        """Return a copy for the work that a conversation did in a folder, last on this file.

        An assistant's tools and capture both get their project from here. A worktree that was
        removed stands for its repository. In a folder that is no project, such as the parent of
        several repositories, the work is that of the repository which holds the file.
        """
        there = self.using(cwd=past_checkouts.surviving_folder(self.repo, folder))
        below = checkouts.repository_below(there.cwd, file)
        if below is None or there.is_in_project():
            return there
        return there.using(cwd=below)

    def is_in_project(self) -> bool:
        """Return whether the working folder is in a repository, or was linked to a project."""
        checkout = self.checkout()
        if checkout.name:
            return True
        return bool(projects.matches(checkout, self.library().projects[PERSONAL]))

    @contextmanager
    def operation(self) -> Iterator[Self]:
        """Yield a copy that loads the settings and opens each index only once."""
        if self._operation is not None:
            yield self
            return
        other = copy.copy(self)
        other._operation = _Operation()
        with other._operation.stack:
            yield other

    def reload(self) -> None:
        """Drop what this operation has loaded, after it has changed the settings or an index."""
        if self._operation is not None:
            self._operation.settings = None
            self._operation.snapshots = {}

    def close_indexes(self) -> None:
        """Reload, and close the open indexes. Libraries from before can no longer be read."""
        self.reload()
        if self._operation is not None:
            self._operation.stack.close()

    @property
    def settings(self) -> Settings:
        """The settings, by dotted name."""
        if self._operation is None:
            return settings.load(self.repo)
        if self._operation.settings is None:
            self._operation.settings = settings.load(self.repo)
        return self._operation.settings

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
        """Return a new memory's fields, `anchored`, with the user and the conversation added."""
        stamped = self.anchored(fields)
        if self.user:
            stamped["user"] = self.user
        if self.session and not fields.get("session"):
            stamped["session"] = self.session
        return stamped

    def anchored(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Return the fields, with `paths` typed in a subfolder made relative to the root."""
        anchored = dict(fields)
        if not fields.get("paths"):
            return anchored
        from memtool.store.anchoring import from_root

        checkout = self.checkout()
        if checkout.is_repository:
            anchored["paths"] = []
            for glob in fields["paths"]:
                anchored["paths"].append(from_root(glob, self.cwd, checkout.root, self.notify))
        return anchored

    def repos(self) -> dict[str, Repo]:
        """Return the personal store, then each team store, by name."""
        return {PERSONAL: self.repo, **location.teams(self.root)}

    def repo_of(self, store: str) -> Repo:
        """Return the repository of the store with this name."""
        repos = self.repos()
        if store not in repos:
            fix = "`memtool store list` shows them"
            raise MemtoolError(f"there is no store called {store!r}", fix)
        return repos[store]

    def index_of(self, store: str, repo: Repo) -> Index:
        default = self.settings["importance_default"]
        return Index(repo, store, default, self.progress, home=self.root, blocking=self.blocking)

    def checkout(self) -> Checkout:
        """Return the repository or plain folder that the user is working in."""
        if self._origin is not None:
            return self._origin
        if self._operation is None:
            return checkouts.inspect(self.cwd, self.repo)
        known = self._operation.checkouts
        if self.cwd not in known:
            known[self.cwd] = checkouts.inspect(self.cwd, self.repo)
        return known[self.cwd]

    def checkouts(self) -> list[Checkout]:
        """Return that checkout, then every other one whose memories are read."""
        worked_in = [self.checkout()]
        for root in self.visited:
            if not checkouts.is_off(root):
                worked_in.append(checkouts.inspect(root, self.repo))
        superprojects = []
        for checkout in worked_in:
            superprojects += checkouts.parents(checkout, self.repo)
        return worked_in + superprojects

    def find(self, ref: str) -> Memory:
        """Return the memory that a write is aimed at. With no session set, all are searched."""
        return self.read(lambda lib: lib.within(any_session=not self.session).find(ref, self.cwd))

    def find_live(self, ref: str) -> Memory:
        """Like `find`, but refuse a memory that is not active."""
        memory = self.find(ref)
        if not memory.active:
            raise MemtoolError(f"{memory.short_id} is {memory.status}", "name a live memory")
        return memory

    def library(self) -> Library:
        """Return the stores, for their projects and scopes. Use `read` to query their memories."""
        return self.read(lambda library: library)

    def read(self, action: Callable[[Library], T], at: str | None = None) -> T:
        """Run `action` on the stores at HEAD, or as they were at a date or commit.

        It runs again if the index was replaced meanwhile, and once more after a rebuild.
        """
        failures = 0
        with self.operation() as ctx:
            while True:
                try:
                    library = Library(ctx._views(at), ctx.settings, ctx.notify)
                    library = ctx.scoped(library)
                    if at:  # today's rule files say nothing about the past
                        library = library.within(hidden=())
                    return action(library)
                except (Damaged, sqlite3.DatabaseError, FileNotFoundError) as error:
                    failures += 1
                    ctx._prepare_retry(error, failures)

    def _prepare_retry(self, error: Exception, failures: int) -> None:
        """Reopen the indexes after a read's first two failures, and rebuild them after a third."""
        rebuilding_is_useless = failures > 1 and is_disk_fault(error)
        if failures > 3 or rebuilding_is_useless:
            raise MemtoolError(f"the index failed: {error}", _INDEX_FIX) from error
        self.reload()
        if failures == 3:
            for store, repo in self.repos().items():
                self.index_of(store, repo).discard()

    def scoped(self, library: Library) -> Library:
        """Return the library, limited to the projects that the user is working in."""
        library = self._without_other_teams(library)
        if self.named_project:
            return library.in_project(self.named_project)
        stores = library.projects
        here, *others = self.checkouts()
        own = projects.of_checkout(here, stores)
        default = library.settings["default_project"]
        if default and not own[PERSONAL]:
            own = projects.of_name(default, stores)
        elif len(stores) > 1:  # a route leads to a team's store
            from memtool.store import routes

            routed = library.settings["project_stores"]
            own |= routes.claimed(self.repo, routed, here, stores, own)
        also_read = [projects.of_checkout(other, stores) for other in others]
        hidden: tuple[str, ...] = ()
        for checkout in (here, *others):
            hidden += followed.hidden_ids(self.repo, checkout.root, self.user)
        return library.in_projects(own, *also_read).within(hidden=hidden)

    def is_served_by(self, repo: Repo) -> bool:
        """Return False for a store that was joined from a repository, unless this one names it."""
        if not repo.is_team:
            return True
        from memtool.store import team_file

        url = team_file.joined_url(repo)
        return url is None or team_file.any_names(self.checkouts(), url)

    def _without_other_teams(self, library: Library) -> Library:
        """Return the library, with each store withheld that does not serve this folder."""
        views = []
        for view in library.views:
            withheld = not self.is_served_by(view.snapshot.repo)
            if withheld != view.scope.withheld:
                view = view._replace(scope=view.scope._replace(withheld=withheld))
            views.append(view)
        return Library(views, library.settings, library.notify)

    def mention_doubts(self, library: Library) -> None:
        """Tell the user, once, of a project that the working repository is kept apart from."""
        if self.named_project or self.actor:  # an assistant's server has no user to tell
            return
        checkout = self.checkout()
        for cause, fix in projects.doubts(checkout, library.projects):
            told = state.CHECKOUTS.of(self.repo) / short_hash(f"{checkout.root} {fix}")
            if not told.exists():
                files.write_json(told, "", "")
                self.notify(f"{cause}\n  Fix: {fix}")

    def _views(self, at: str | None) -> list[View]:
        """Open each store's index at HEAD, or at a date or commit. Only HEAD's are cached."""
        assert self._operation is not None
        past = None
        snapshots = self._operation.snapshots
        if at:
            from memtool.store import point_in_time

            past = point_in_time.resolve(self.repo, at)
            snapshots = {}

        views = []
        for store, repo in self.repos().items():
            index = self.index_of(store, repo)
            commit = None
            now = None
            if past is not None:
                commit = past.commit_in(repo) or repo.empty_tree()
                now = past.time
            if store not in snapshots or snapshots[store].meta.head != repo.head():
                snapshots[store] = self._operation.stack.enter_context(closing(index.open(commit)))
            user = self.user
            if snapshots[store].meta.has_users:  # only then is it worth asking git who this is
                user = self.reader
            views.append(View(index, snapshots[store], Scope(None, user, self.session, now=now)))
        return views
