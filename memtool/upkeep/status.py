"""status."""

from typing import Any

from memtool import state
from memtool.capture.accounts import capture_status
from memtool.context import Context
from memtool.embedding import model
from memtool.format.memory import PERSONAL, RETIRED
from memtool.index import disputes
from memtool.index.library import Library
from memtool.store import githook, projects, transaction, validation


def status(ctx: Context) -> dict[str, Any]:
    """Where the store is, what it holds, and what needs the user."""
    if state.JOURNAL.of(ctx.repo).exists():
        with transaction.exclusive(ctx.repo):
            pass

    capture = capture_status(ctx)

    def run(library: Library) -> dict[str, Any]:
        view, everything = library.view(PERSONAL), library.everything()
        return {
            "store": str(ctx.root),
            "head": view.snapshot.meta.head,
            "project": view.scope.project,
            "project_doubts": [
                f"{cause}; {fix}"
                for cause, fix in projects.doubts(ctx.checkout(), library.projects)
            ],
            "user": ctx.user,
            "live": library.count(),
            "total": everything.count(),
            "archived": everything.within(statuses=RETIRED).count(),
            "inbox": capture["waiting"],
            "capture": capture,
            "disputes": len(disputes.find(library)),
            "model": {
                "name": library.settings["embedding.model"],
                "state": model.state(library.settings),
            },
            "hook": str(githook.problem(ctx.repo) or "installed"),
            "invalid": [p.to_json() for v in library.views for p in v.problems],
            "uncommitted": [
                (repo.root / path).relative_to(ctx.root).as_posix()
                for repo in ctx.repos().values()
                for path in repo.uncommitted()
                if validation.is_checked(path)
            ],
        }

    return ctx.read(run)
