"""import."""

from contextlib import nullcontext
from pathlib import Path

from memtool.context import Context, PathLike
from memtool.forget import tombstones
from memtool.format.memory import PERSONAL
from memtool.git.log import Message
from memtool.git.repo import Repo
from memtool.importers import exports, holdings
from memtool.importers.exports import Exported
from memtool.importers.holdings import Holdings
from memtool.importers.keys import Keys
from memtool.importers.reader import Reader
from memtool.importers.reconcile import Merge
from memtool.importers.report import Report
from memtool.importers.survey import Survey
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
    report, repo = Report(dry_run, store), ctx.repo_of(store)
    survey = Survey(ctx.cwd / Path(path).expanduser(), ctx.repo, kind, report)
    writer = _for_owner(ctx, survey) if project is None else ctx
    read = Reader(survey, ctx.progress)
    if store != PERSONAL:
        read.keep_personal_out()
    with nullcontext(Transaction(repo)) if dry_run else commits.writing(ctx, store) as tx:
        if read.exported:
            _restore(ctx, tx, read.exported, report)
        if read.sources:
            _merge(writer, tx, read, survey, project)
        if (changed := [*report.added, *report.updated]) and not dry_run:
            title = f"{len(changed)} from {survey.path.name}"
            details = {
                "source": survey.path.name,
                "session": ctx.session,
                "actor": ctx.author,
            }
            tx.commit(Message("import", title, [m.id for m in changed], (), **details))
    if not dry_run:
        followup.enrich_later(ctx, [*report.added, *report.updated])
    return report


def _for_owner(ctx: Context, survey: Survey) -> Context:
    """The store as seen from the project that the files belong to."""
    if ctx.named_project:
        return ctx
    if survey.is_user_wide:
        return ctx.using(named_project="global")
    here = ctx.checkout()
    owner = survey.owner(here.root)
    is_root = survey.path == survey.checkout.root and survey.is_repository
    borrowed = owner == survey.root and here.is_repository  # another repository's file
    return ctx if borrowed and not is_root else ctx.using(cwd=owner)


def _merge(ctx: Context, tx: Transaction, read: Reader, survey: Survey, named: str | None) -> None:
    store, root = survey.report.store, ctx.checkout().root
    project = destination.project_for(ctx, tx, store, named)
    fields = {
        "project": project,
        "importance": ctx.settings["importance_default"],
        "verified_at": Repo(root).head()
        if survey.checkout.is_repository and root == survey.root
        else None,
    }
    own = project and ctx.checkout().is_repository and not (named or ctx.named_project)
    keys = Keys(survey, root if own else None, project, ctx.user)
    Merge(tx, _holdings(ctx, store, project), ctx.stamped(fields), keys).run(read, ctx.progress)


def _restore(ctx: Context, tx: Transaction, exported: list[Exported], report: Report) -> None:
    held = _holdings(ctx, report.store, None)
    for done, entry in enumerate(exported, 1):
        ctx.progress("Importing", done, len(exported))
        with report.skipping(entry.label, entry.line):
            if memory := exports.restore(tx, entry, held):
                report.added.append(memory._replace(store=report.store))
            else:
                report.unchanged += 1


def _holdings(ctx: Context, store: str, project: str | None) -> Holdings:
    forgotten = tombstones.read(ctx.repo_of(store), "HEAD")
    return ctx.read(lambda library: holdings.read(library, store, project, forgotten))
