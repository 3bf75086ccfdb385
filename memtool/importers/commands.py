"""`import_path`, which runs the steps that the package's docstring describes."""

from pathlib import Path

from memtool.context import Context, PathLike
from memtool.format.memory import PERSONAL
from memtool.importers import exports, kinds, live, merge, owner, private, reader, stored, survey
from memtool.importers.location import Location
from memtool.importers.report import Report
from memtool.importers.target import Target, commit
from memtool.store.transaction import Transaction
from memtool.write import commits, followup


def import_path(
    ctx: Context,
    path: PathLike,
    *,
    dry_run: bool = False,
    project: str | None = None,
    store: str = PERSONAL,
    kind: str | None = None,
) -> Report:
    """Import a file, a folder of notes or records, or a repository's rules, in one commit.

    `project="global"` means none. `kind` (notes, rules or decisions) overrides what the
    Markdown files are taken for. The source is only read, and a second run adds nothing.
    """
    repo = ctx.repo_of(store)
    report = Report(dry_run, store)
    chosen_kind = kinds.parse(kind)
    location = Location(ctx.cwd / Path(path).expanduser(), ctx.repo)
    found = survey.find_files(location, chosen_kind, report)
    project_ctx = ctx
    if project is None:
        project_ctx = owner.project_context(ctx, found, report)

    contents = reader.read_all(found, report, ctx.progress)
    if store != PERSONAL:
        contents = private.without_private(contents, location, report)

    def add_to(tx: Transaction) -> None:
        if contents.exported:
            existing = stored.read(ctx, store, project=None)
            exports.restore_all(tx, contents.exported, existing, report, ctx.progress)
        if contents.sources:
            target = Target.of(project_ctx, tx, location, store, project)
            constraints = merge.Constraints()
            if store == PERSONAL:  # a team has one version of a rule, whatever the user's branches
                constraints = merge.Constraints(live.held_elsewhere(project_ctx, location))
            target.merge(tx, contents, report, constraints)

    if dry_run:
        add_to(Transaction(repo))  # a transaction writes nothing until it is committed
        return report
    with commits.writing(ctx, store) as tx:
        add_to(tx)
        commit(ctx, tx, location.path.name, report)
    followup.enrich_later(ctx, report.added + report.updated)
    if project is None:
        live.start_following(project_ctx, found, store)
    return report
