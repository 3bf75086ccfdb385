"""import."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Self

from memtool.api.base import PathLike
from memtool.api.writing import Writing
from memtool.store.git import Repo
from memtool.store.memory import PERSONAL

if TYPE_CHECKING:
    from memtool.importers.export import Exported
    from memtool.importers.holdings import Holdings
    from memtool.importers.note import Note
    from memtool.importers.report import Report
    from memtool.importers.survey import Survey
    from memtool.store.transaction import Transaction


class Importing(Writing):
    def import_path(
        self,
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
        from memtool.importers.reading import Reader
        from memtool.importers.report import Report
        from memtool.importers.survey import Survey
        from memtool.store.transaction import Message, Transaction

        report, repo = Report(dry_run, store), self._repo_of(store)
        survey = Survey(self.cwd / Path(path).expanduser(), self._repo, kind, report)
        writer = self._for_owner(survey) if project is None else self
        read = Reader(survey, self.progress)
        if store != PERSONAL:
            read.keep_personal_out()
        with nullcontext(Transaction(repo)) if dry_run else self._writing(store) as tx:
            if read.exported:
                self._restore(tx, read.exported, report)
            if read.notes:
                writer._merge(tx, read.notes, survey, project)
            if (changed := [*report.added, *report.updated]) and not dry_run:
                title = f"{len(changed)} from {survey.path.name}"
                details = {
                    "source": survey.path.name,
                    "session": self.session,
                    "actor": self._author,
                }
                tx.commit(Message("import", title, [m.id for m in changed], (), **details))
        return report

    def _for_owner(self, survey: Survey) -> Self:
        """The store as seen from the project that the files belong to."""
        if self._named_project:
            return self
        if survey.is_user_wide:
            return self._replace(_named_project="global")
        if survey.path == survey.checkout.root and survey.is_repository:
            return self._replace(cwd=survey.owner())
        owner = survey.owner()
        borrowed = (
            owner == survey.root and self._checkout().is_repository
        )  # another repository's file
        return self if borrowed else self._replace(cwd=owner)

    def _merge(self, tx: Transaction, notes: list[Note], survey: Survey, named: str | None) -> None:
        from memtool.importers.merge import Merge

        store, root = survey.report.store, self._checkout().root
        project = self._destination(tx, store, named)
        fields = {
            "project": project,
            "importance": self.settings["importance_default"],
            "verified_at": Repo(root).head()
            if survey.checkout.is_repository and root == survey.root
            else None,
        }
        held = self._holdings(store, project)
        merge = Merge(tx, held, self._stamped(fields), survey.origin, survey.report)
        merge.run(notes, self.progress)

    def _restore(self, tx: Transaction, exported: list[Exported], report: Report) -> None:
        from memtool.importers import export

        held = self._holdings(report.store, None)
        for done, entry in enumerate(exported, 1):
            self.progress("Importing", done, len(exported))
            with report.skipping(entry.label, entry.line):
                if memory := export.restore(tx, entry, held):
                    report.added.append(memory._replace(store=report.store))
                else:
                    report.unchanged += 1

    def _holdings(self, store: str, project: str | None) -> Holdings:
        from memtool.importers import holdings
        from memtool.sharing import tombstones

        forgotten = tombstones.read(self._repo_of(store), "HEAD")
        return self._read(lambda library: holdings.read(library, store, project, forgotten))
