"""The `status` command: a summary of the store, and of what needs the user's attention."""

from typing import Any

from memtool.capture.accounts import capture_status
from memtool.context import Context
from memtool.embedding import model
from memtool.format.memory import PERSONAL, RETIRED
from memtool.index import disputes
from memtool.index.library import Library
from memtool.store import checkouts, githook, projects, transaction, validation
from memtool.sync import background, known_teams


def status(ctx: Context) -> dict[str, Any]:
    """Where the store is, what it holds, and what needs the user."""
    transaction.undo_unfinished(ctx.repo)
    capture = capture_status(ctx)

    def run(library: Library) -> dict[str, Any]:
        view, everything = library.view(PERSONAL), library.everything()
        doubts = projects.doubts(ctx.checkout(), library.projects)
        return {
            "store": str(ctx.root),
            "head": view.snapshot.meta.head,
            "project": view.scope.project,
            "off": checkouts.is_off(ctx.cwd),
            "project_doubts": [f"{cause}; {fix}" for cause, fix in doubts],
            "user": ctx.user,
            "live": library.count(),
            "total": everything.count(),
            "archived": everything.within(statuses=RETIRED).count(),
            "inbox": capture["waiting"],
            "capture": capture,
            "disputes": len(disputes.find(library)),
            "sync": {"auto": ctx.settings["sync.auto"], "stores": background.standing(ctx)},
            "unmounted": known_teams.unmounted(ctx),
            "model": {"name": ctx.settings["embedding.model"], "state": model.state(ctx.settings)},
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
