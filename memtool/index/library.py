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


class View(NamedTuple):
    index: Index  # type: ignore[assignment]
    snapshot: Snapshot
    scope: Scope

    @property
    def problems(self) -> list[MemtoolError]:
        """Why files were skipped. Other users' files are left out, as names reveal content."""
        owners, reader = self.snapshot.meta.owners, (self.scope.user or "").casefold()
        return [p for p in self.snapshot.problems if owners.get(p.path, reader) == reader]


class Library:
    def __init__(self, views: list[View], settings: Settings, notify: Notify) -> None:
        self.views, self.settings, self.notify = views, settings, notify

    @property
    def places(self) -> dict[str, refs.Place]:
        """For the resolver: each store's folder, and its projects that are in scope."""
        return {
            snapshot.store: refs.Place(snapshot.repo.root, scope.projects)
            for _, snapshot, scope in self.views
        }

    @property
    def projects(self) -> dict[str, projects.Known]:
        """Each store's projects, with the evidence that identifies them."""
        return {view.snapshot.store: view.snapshot.projects for view in self.views}

    def in_projects(self, *found: Mapping[str, Sequence[str]]) -> Library:
        """The same stores, scoped to each store's projects in `found`. Writes go to the first."""
        views = []
        for view in self.views:
            own, *others = (names[view.snapshot.store] for names in found)
            also = [*own[1:], *(name for names in others for name in names)]
            scope = view.scope._replace(project=own[0] if own else None, also_read=also)
            views.append(view._replace(scope=scope))
        return Library(views, self.settings, self.notify)

    def in_project(self, name: str | None) -> Library:
        """The same stores, scoped to a project that was given by name."""
        return self.in_projects(projects.of_name(name or "global", self.projects))

    def within(self, **changes: Any) -> Library:
        """The same stores with some of the `Scope` changed."""
        views = [view._replace(scope=view.scope._replace(**changes)) for view in self.views]
        return Library(views, self.settings, self.notify)

    def everything(self) -> Library:
        """Every project and status. The user and conversation filters stay."""
        return self.within(live=False, all_projects=True)

    def whole_store(self) -> Library:
        """Every memory, whoever it belongs to."""
        return self.everything().within(any_user=True, any_session=True)

    def by_id(self, ids: Iterable[str]) -> list[Memory]:
        """These memories, whatever their project, status or conversation."""
        return self.everything().within(any_session=True).with_ids(ids)

    def view(self, store: str) -> View:
        return next(view for view in self.views if view.snapshot.store == store)

    def only(self, store: str) -> Library:
        return Library([self.view(store)], self.settings, self.notify)

    def without_model(self) -> Library:
        """The same stores, to be ranked by keywords alone."""
        return Library(self.views, self.settings | {"embedding.model": "none"}, self.notify)

    def select(self, order: str = "", limit: int | None = None) -> list[Memory]:
        """The memories in scope, store by store. The order and the limit are for each store."""
        return [m for view in self.views for m in view.snapshot.select(view.scope, order, limit)]

    def version(self) -> Hashable:
        """Stays the same for as long as the memories in scope do."""
        return tuple(view.snapshot.version(view.scope) for view in self.views)

    def count(self) -> int:
        return sum(view.snapshot.count(view.scope) for view in self.views)

    def with_ids(self, ids: Iterable[str]) -> list[Memory]:
        return self.within(ids=list(ids)).select()

    def with_text(self, text: str) -> list[Memory]:
        """The memories that have exactly this text, apart from white space."""
        return [m for m in self.within(text=text).select() if m.text.split() == text.split()]

    def find(self, text: str, cwd: Path | None = None) -> Memory:
        """The memory that a REF means, in any status. For an invalid file, its error is raised."""
        ref, places = refs.Ref(text, cwd), self.places
        found: list[Memory | refs.Target] = []
        problems = {}
        for view in self.everything().views:
            store = view.snapshot.store
            readings = ref.name, ref.path_in(places[store].root), ref.prefix, ref.last_id
            found += view.snapshot.select(view.scope._replace(ref=readings))
            for problem in view.problems:
                target = refs.Target("?", problem.path, layout.filed_under(problem.path), store)
                problems[target] = problem
        matches = refs.choose(ref, [*found, *problems], places)
        if not matches and (near := self._nearest(ref)):
            listed = indented(f"{m.short_id}  {shorten(m.title, 80)}" for m in near)
            cause = f"no memory matches {ref.text[:80]!r}; the nearest are:{listed}"
            raise refs.NearMiss(cause, "use one of these ids, or look with `memtool search WORDS`")
        match = refs.only(ref, [m for m in matches if isinstance(m, Memory)] or matches)
        if isinstance(match, refs.Target):
            raise problems[match]
        return self.with_authors([match])[0]

    def _nearest(self, ref: refs.Ref) -> list[Memory]:
        """Among the reader's memories of this project and global, live ones first."""
        from memtool.index import nearest

        near = self.within(live=False, any_session=False)
        columns = "id", "name", "json_extract(data, '$.title')"
        rows = (
            row for _, snapshot, scope in near.views for row in snapshot.columns(scope, *columns)
        )
        ids = nearest.ids(ref.text, rows)
        return sorted(near.with_ids(ids), key=lambda m: (not m.active, ids.index(m.id)))

    def with_authors(self, memories: Sequence[Memory]) -> list[Memory]:
        """The same memories, with the `author` of those that are a team's."""
        if not (teams := {memory.store for memory in memories} - {PERSONAL}):
            return list(memories)
        from memtool.index import authors

        names = {
            index.store: authors.by_path(index.repo, patient=index.patient)
            for index, _, _ in self.views
            if index.store in teams
        }
        return [m._replace(author=names.get(m.store, {}).get(m.path) or None) for m in memories]

    def warn_about(self, memories: Iterable[Memory]) -> None:
        """Tell the user of skipped files, and of uncommitted edits to these results."""
        for view in self.views:
            problems = view.problems
            for problem in problems[:3]:
                self.notify(f"skipped {problem}")
            if len(problems) > 3:
                self.notify(f"skipped {len(problems) - 3} more; `memtool validate` lists them")
        for memory in memories:
            if self.view(memory.store).snapshot.is_edited(memory.path):
                self.notify(f"{memory.path} has edits that count only after `memtool commit`")
