"""`import_path`, which runs the steps that the package's docstring describes."""

from pathlib import Path

from memtool.context import Context, PathLike
from memtool.format.memory import PERSONAL
from memtool.git.log import Message
from memtool.git.repo import Repo
from memtool.importers import exports, kinds, merge, owner, private, reader, stored, survey
from memtool.importers.keys import Keys
from memtool.importers.location import Location
from memtool.importers.reader import Contents
from memtool.importers.report import Report
from memtool.store.transaction import Transaction
from memtool.write import commits, destination, followup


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
            _merge_entries(project_ctx, tx, contents, location, project, report)

    if dry_run:
        add_to(Transaction(repo))  # a transaction writes nothing until it is committed
        return report
    with commits.writing(ctx, store) as tx:
        add_to(tx)
        _commit(ctx, tx, location, report)
    followup.enrich_later(ctx, report.added + report.updated)
    return report


def _merge_entries(
    ctx: Context,
    tx: Transaction,
    contents: Contents,
    location: Location,
    named_project: str | None,
    report: Report,
) -> None:
    """Merge the entries into the named project, or else into the context's."""
    checkout = ctx.checkout()
    project = destination.project_for(ctx, tx, report.store, named_project)

    verified_at = None
    if location.in_repository and checkout.root == location.root:
        verified_at = Repo(checkout.root).head()
    importance = ctx.settings["importance_default"]
    fields = ctx.stamped({"project": project, "importance": importance, "verified_at": verified_at})

    # A project that the user named may be checked out anywhere, or nowhere.
    project_root = None
    if project and checkout.is_repository and not named_project and not ctx.named_project:
        project_root = checkout.root
    keys = Keys(location, project_root, project, ctx.user)

    existing = stored.read(ctx, report.store, project)
    merge.Merge(tx, existing, keys, fields, report).run(contents, ctx.progress)


def _commit(ctx: Context, tx: Transaction, location: Location, report: Report) -> None:
    ids = [memory.id for memory in report.added + report.updated]
    if not ids:
        return
    name = location.path.name
    title = f"{len(ids)} from {name}"
    tx.commit(Message("import", title, ids, source=name, session=ctx.session, actor=ctx.author))
