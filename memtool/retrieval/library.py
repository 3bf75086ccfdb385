"""Everything that one read can see: the personal store and any team stores, within a scope."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memtool.errors import MemtoolError
from memtool.retrieval import catalog
from memtool.retrieval.catalog import Snapshot
from memtool.retrieval.index import Index
from memtool.retrieval.results import Hit, Notify
from memtool.retrieval.scope import Scope
from memtool.store import layout, projects, refs
from memtool.store.memory import Memory
from memtool.store.refs import MIN_PREFIX as MIN_PREFIX
from memtool.store.refs import NotFound as NotFound
from memtool.store.settings import Settings

if TYPE_CHECKING:
    from memtool.retrieval.lookup import Found

SIMILAR = 0.8


class View(NamedTuple):
    index: Index  # type: ignore[assignment]
    snapshot: Snapshot
    scope: Scope

    @property
    def problems(self) -> list[MemtoolError]:
        """Why files were skipped, but for another user's, whose very names tell what they hold."""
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

    def view(self, store: str) -> View:
        return next(view for view in self.views if view.snapshot.store == store)

    def only(self, store: str) -> Library:
        return Library([self.view(store)], self.settings, self.notify)

    def select(self, also: str = "", *values: object) -> list[Memory]:
        """Memories in scope; `also` is as for `Snapshot.query`."""
        return [m for view in self.views for m in view.snapshot.select(view.scope, also, *values)]

    def count(self) -> int:
        return sum(v.snapshot.query("count(*)", v.scope).fetchone()[0] for v in self.views)

    def with_ids(self, ids: Iterable[str]) -> list[Memory]:
        import json

        return self.select("AND id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))

    def with_text(self, text: str) -> list[Memory]:
        """Exact repeats, white space aside."""
        found = self.select("AND digest = ?", catalog.digest(text))
        return [memory for memory in found if memory.text.split() == text.split()]

    def rank(self, text: str, limit: int) -> list[Hit]:
        """The best matches, best first. This is the one ranking, for every front."""
        from memtool.retrieval import aside

        segments: list[tuple[int, Path]] = []
        passages = 0
        for _, snapshot, _ in self.views:
            rows = snapshot.db.execute("SELECT first, folder FROM segments ORDER BY first")
            segments += [(passages + first, snapshot.folder / folder) for first, folder in rows]
            passages += snapshot.meta.passages
        if not passages:
            return []

        def look_up() -> Found:
            from memtool.retrieval import lookup

            return lookup.look_up(text, segments, passages)

        with aside.started(look_up) as found:
            from memtool.retrieval import ranking

            return ranking.rank(self.views, found(), limit, self.settings, self.notify)

    def similar(self, text: str, limit: int = 3) -> list[Hit]:
        """Memories that seem to be on the same subject as this would-be memory."""
        return [hit for hit in self.rank(text, limit + 2) if hit.relevance >= SIMILAR][:limit]

    def find(self, text: str, cwd: Path | None = None) -> Memory:
        """The memory that a REF means, in any status. For an invalid file, its error is raised."""
        ref, places = refs.Ref(text, cwd), self.places
        found: list[Memory | refs.Target] = []
        problems = {}
        for view in self.everything().views:
            store = view.snapshot.store
            found += view.snapshot.select(
                view.scope,
                "AND (name = ? OR path = ? OR id BETWEEN ? AND ?)",
                *(ref.name, ref.path_in(places[store].root), ref.prefix, ref.last_id),
            )
            for problem in view.problems:
                target = refs.Target("?", problem.path, layout.filed_under(problem.path), store)
                problems[target] = problem
        matches = refs.choose(ref, [*found, *problems], places)
        match = refs.only(ref, [m for m in matches if isinstance(m, Memory)] or matches)
        if isinstance(match, refs.Target):
            raise problems[match]
        return match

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
