"""The `status` command: a summary of the store, and of what needs the user's attention."""

from collections.abc import Mapping
from typing import Any, TypedDict

from memtool import dates
from memtool.capture.accounts import capture_status
from memtool.context import Context
from memtool.embedding import model
from memtool.format.memory import PERSONAL, RETIRED
from memtool.index import disputes
from memtool.index.library import Library
from memtool.inject.stale import Staleness
from memtool.store import checkouts, githook, projects, reports, transaction, validation
from memtool.sync import background, known_teams


class SyncStatus(TypedDict):
    auto: str
    stores: list[background.Standing]


class ModelStatus(TypedDict):
    name: str
    state: str


class BackgroundReport(TypedDict):
    time: str
    source: str
    message: str


class Status(TypedDict):
    """`live` counts this project's and the global memories; `total` and `archived` count all."""

    store: str
    head: str | None
    project: str | None
    off: bool
    project_doubts: list[str]
    user: str | None
    live: int
    total: int
    archived: int
    inbox: int
    capture: Mapping[str, Any]
    disputes: int
    stale: int
    sync: SyncStatus
    unmounted: list[known_teams.Team]
    model: ModelStatus
    hook: str
    invalid: list[dict[str, Any]]
    uncommitted: list[str]
    reports: list[BackgroundReport]


def status(ctx: Context) -> Status:
    """Where the store is, what it holds, and what needs the user."""
    transaction.undo_unfinished(ctx.repo)
    return ctx.read(lambda library: _status(ctx, library))


def _status(ctx: Context, library: Library) -> Status:
    personal = library.view(PERSONAL)
    everything = library.everything()
    capture = capture_status(ctx)
    doubts = projects.doubts(ctx.checkout(), library.projects)
    invalid = []
    for view in library.views:
        invalid += [problem.to_json() for problem in view.problems]
    return Status(
        store=str(ctx.root),
        head=personal.snapshot.meta.head,
        project=personal.scope.project,
        off=checkouts.is_off(ctx.cwd),
        project_doubts=[f"{cause}; {fix}" for cause, fix in doubts],
        user=ctx.user,
        live=library.count(),
        total=everything.count(),
        archived=everything.within(statuses=RETIRED).count(),
        inbox=capture["waiting"],
        capture=capture,
        disputes=len(disputes.find(library)),
        stale=_count_stale(ctx, library),
        sync=SyncStatus(auto=ctx.settings["sync.auto"], stores=background.standing(ctx)),
        unmounted=known_teams.unmounted(ctx),
        model=ModelStatus(name=ctx.settings["embedding.model"], state=model.state(ctx.settings)),
        hook=str(githook.problem(ctx.repo) or "installed"),
        invalid=invalid,
        uncommitted=_uncommitted(ctx),
        reports=_reports(ctx),
    )


def _count_stale(ctx: Context, library: Library) -> int:
    staleness = Staleness(library, ctx.checkout(), blocking=True)
    if not staleness.head:
        return 0
    found = staleness.reasons(library.select())
    staleness.save_cache()
    return len(found)


def _uncommitted(ctx: Context) -> list[str]:
    """The edited files of every store, relative to the personal store's folder."""
    found = []
    for repo in ctx.repos().values():
        for path in repo.uncommitted():
            if validation.is_checked(path):
                found.append((repo.root / path).relative_to(ctx.root).as_posix())
    return found


def _reports(ctx: Context) -> list[BackgroundReport]:
    found = []
    for report in reports.recent(ctx.repo, ctx.user):
        time = dates.from_timestamp(report.time)
        found.append(BackgroundReport(time=time, source=report.source, message=report.message))
    return found
