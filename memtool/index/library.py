"""Everything that one read can see: the personal store and any team stores, within a scope."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memtool.errors import MemtoolError
from memtool.format import layout, refs
from memtool.format.memory import PERSONAL, Memory
from memtool.index.catalog import Snapshot
from memtool.index.scope import Scope
from memtool.index.updates import Index
from memtool.progress import Notify
from memtool.store import projects
from memtool.store.settings import Settings
from memtool.text import indented, shorten

_MAX_SKIPPED_FILES_NAMED = 3


class View(NamedTuple):
    """One store, and what may be read of it."""

    index: Index  # type: ignore[assignment]  # it hides the tuple's method of that name
    snapshot: Snapshot
    scope: Scope

    @property
    def problems(self) -> list[MemtoolError]:
        """Why files were skipped. Other users' files are left out, as names reveal content."""
        owners = self.snapshot.meta.owners
        reader = (self.scope.user or "").casefold()
        return [p for p in self.snapshot.problems if owners.get(p.path, reader) == reader]


class Library:
    """A view of each store, the personal one first. A method that narrows it returns a new one."""

    def __init__(self, views: list[View], settings: Settings, notify: Notify) -> None:
        self.views = views
        self.settings = settings
        self.notify = notify

    @property
    def places(self) -> dict[str, refs.Place]:
        """Each store's folder, and its projects that are in scope, for resolving REFs."""
        places = {}
        for _, snapshot, scope in self.views:
            places[snapshot.store] = refs.Place(snapshot.repo.root, scope.projects)
        return places

    @property
    def projects(self) -> dict[str, projects.Known]:
        """Each store's projects, with the evidence that identifies them."""
        return {view.snapshot.store: view.snapshot.projects for view in self.views}

    def in_projects(self, *found: Mapping[str, Sequence[str]]) -> Library:
        """Return the stores, scoped to the projects that each mapping names for each store.

        Writes go to the first project of the first mapping. The others are only read.
        """
        views = []
        for view in self.views:
            store = view.snapshot.store
            own = found[0][store]
            also_read = list(own[1:])
            for other in found[1:]:
                also_read.extend(other[store])
            project = own[0] if own else None
            scope = view.scope._replace(project=project, also_read=also_read)
            views.append(view._replace(scope=scope))
        return Library(views, self.settings, self.notify)

    def in_project(self, name: str | None) -> Library:
        """Return the same stores, scoped to a project that was given by name."""
        return self.in_projects(projects.of_name(name or "global", self.projects))

    def within(self, **changes: Any) -> Library:
        """Return the same stores with some of the `Scope` changed."""
        views = [view._replace(scope=view.scope._replace(**changes)) for view in self.views]
        return Library(views, self.settings, self.notify)

    def everything(self) -> Library:
        """Return the stores with every project and status, for the same user and conversation."""
        return self.within(live=False, all_projects=True)

    def whole_store(self) -> Library:
        """Return the stores with every memory, whoever it belongs to."""
        return self.everything().within(any_user=True, any_session=True)

    def by_id(self, ids: Iterable[str]) -> list[Memory]:
        """Return these memories, whatever their project, status or conversation."""
        return self.everything().within(any_session=True).with_ids(ids)

    def view(self, store: str) -> View:
        return next(view for view in self.views if view.snapshot.store == store)

    def only(self, store: str) -> Library:
        return Library([self.view(store)], self.settings, self.notify)

    def without_model(self) -> Library:
        """Return the same stores, to be ranked by keywords alone."""
        return Library(self.views, self.settings | {"embedding.model": "none"}, self.notify)

    def select(self, order: str = "", limit: int | None = None) -> list[Memory]:
        """Return the memories in scope, store by store. The order and limit are per store."""
        memories = []
        for view in self.views:
            memories.extend(view.snapshot.select(view.scope, order, limit))
        return memories

    def version(self) -> Hashable:
        """Return a cache key that changes when the memories in scope do."""
        return tuple(view.snapshot.version(view.scope) for view in self.views)

    def count(self) -> int:
        return sum(view.snapshot.count(view.scope) for view in self.views)

    def with_ids(self, ids: Iterable[str]) -> list[Memory]:
        return self.within(ids=list(ids)).select()

    def with_text(self, text: str) -> list[Memory]:
        """Return the memories that have exactly this text, apart from white space."""
        same_digest = self.within(text=text).select()
        return [memory for memory in same_digest if memory.text.split() == text.split()]

    def find(self, text: str, cwd: Path | None = None) -> Memory:
        """Return the memory that a REF means, in any status. An invalid file raises its error."""
        ref = refs.Ref(text, cwd)
        places = self.places
        candidates: list[Memory | refs.Target] = []
        problems = {}
        for view in self.everything().views:
            store = view.snapshot.store
            meanings = (ref.name, ref.path_in(places[store].root), ref.prefix, ref.last_id)
            candidates.extend(view.snapshot.select(view.scope._replace(ref=meanings)))
            for problem in view.problems:  # an invalid file is known only by its path
                target = refs.Target("?", problem.path, layout.filed_under(problem.path), store)
                problems[target] = problem
        candidates.extend(problems)

        matches = refs.choose(ref, candidates, places)
        if not matches:
            self._refuse_with_suggestions(ref)
        valid = [match for match in matches if isinstance(match, Memory)]
        match = refs.only(ref, valid or matches)
        if isinstance(match, refs.Target):
            raise problems[match]
        return self.with_authors([match])[0]

    def _refuse_with_suggestions(self, ref: refs.Ref) -> None:
        """Raise `NearMiss` if the REF is close to some memories of this project or global."""
        from memtool.index import nearest

        nearby = self.within(live=False, any_session=False)
        rows = []
        for _, snapshot, scope in nearby.views:
            rows.extend(snapshot.columns(scope, "id", "name", "json_extract(data, '$.title')"))
        ids = nearest.ids(ref.text, rows)
        memories = nearby.with_ids(ids)
        if not memories:
            return
        memories.sort(key=lambda memory: (not memory.active, ids.index(memory.id)))
        listed = indented(f"{memory.short_id}  {shorten(memory.title, 80)}" for memory in memories)
        cause = f"no memory matches {ref.text[:80]!r}; the nearest are:{listed}"
        raise refs.NearMiss(cause, "use one of these ids, or look with `memtool search WORDS`")

    def with_authors(self, memories: Sequence[Memory]) -> list[Memory]:
        """Return the same memories, with the `author` of those that are a team's."""
        teams = {memory.store for memory in memories} - {PERSONAL}
        if not teams:
            return list(memories)
        from memtool.index import authors

        authors_by_store = {}
        for index, _, _ in self.views:
            if index.store in teams:
                authors_by_store[index.store] = authors.by_path(index.repo, blocking=index.blocking)
        authored = []
        for memory in memories:
            author = authors_by_store.get(memory.store, {}).get(memory.path)
            authored.append(memory._replace(author=author or None))
        return authored

    def warn_about(self, memories: Iterable[Memory]) -> None:
        """Tell the user of skipped files, and of uncommitted edits to these results."""
        for view in self.views:
            problems = view.problems
            for problem in problems[:_MAX_SKIPPED_FILES_NAMED]:
                self.notify(f"skipped {problem}")
            unnamed = len(problems) - _MAX_SKIPPED_FILES_NAMED
            if unnamed > 0:
                self.notify(f"skipped {unnamed} more; `memtool validate` lists them")
        for memory in memories:
            if self.view(memory.store).snapshot.is_edited(memory.path):
                self.notify(f"{memory.path} has edits that count only after `memtool commit`")
