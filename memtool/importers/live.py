"""Keep imported rules and decision records in step with a repository's files.

Only the personal store is written. A memory that another branch or worktree still holds is left as
it is, and this checkout's wording becomes a second memory. `store/followed.py` then hides each
where the files do not have it, as it does with a team's memories.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from memtool.clients import rule_files
from memtool.context import Context
from memtool.errors import MemtoolError, explained
from memtool.format import field_rules
from memtool.format.memory import PERSONAL, RETIRED
from memtool.git.repo import Repo
from memtool.importers import kinds, matching, reader, stored, survey
from memtool.importers.branches import History
from memtool.importers.keys import Keys
from memtool.importers.kinds import Kind
from memtool.importers.location import Location
from memtool.importers.merge import Constraints, Merge
from memtool.importers.report import Report, some_of
from memtool.importers.stored import ImportedMemory
from memtool.importers.survey import Survey
from memtool.importers.target import Target, commit
from memtool.inject.rule_changes import sources_checksum
from memtool.store import checkouts, failures, followed, reports
from memtool.store.transaction import Transaction
from memtool.text import count, shorten
from memtool.write import commits, followup

_FOLLOWED_KINDS = (Kind.RULES, Kind.DECISIONS, Kind.NUMBERED)
_USUAL_RULE_FILES = ("AGENTS.md", "CLAUDE.md")  # watched for in an imported root, even if missing


def held_elsewhere(ctx: Context, location: Location) -> set[str]:
    """Return the ids of the memories that an import from this location must leave as they are."""
    if not _is_own_repository(ctx, location):
        return set()
    return History.load(ctx, location.root).held_elsewhere(ctx, location.root)


def start_following(ctx: Context, found: Survey, store: str) -> None:
    """Follow from now on the rule files and records that the user has just imported."""
    location = found.location
    files = {file: kind for file, kind in found.files.items() if kind in _FOLLOWED_KINDS}
    if not files or not _is_own_repository(ctx, location):
        return
    history = History.load(ctx, location.root)
    history.changes = {}  # an import that the user asks for overrules an earlier `undo`
    for file, kind in files.items():
        history.kinds[location.label(file)] = kind
    folder = location.path.relative_to(location.root).as_posix()
    if store == PERSONAL and location.path.is_dir() and folder not in history.folders:
        history.folders.append(folder)
    history.save(ctx, location.root)
    follow(ctx)


def follow_in_background(ctx: Context) -> None:
    """Run `follow`, and keep what it says for the user. After a failure it is tried again later."""
    root = ctx.checkout().root
    marker = followed.start_marker(ctx.repo, root, ctx.user)
    try:
        with reports.collecting(ctx.repo, ctx.user, "import") as notify:
            follow(ctx.using(notify=notify, actor=followup.BACKGROUND_ACTOR))
    except (MemtoolError, OSError) as error:
        failures.log(ctx.repo, "import", f"the rule files of {root}: {explained(error)}")
        if marker.exists():
            followed.mark_failed(marker)
        return
    marker.unlink(missing_ok=True)


def follow(ctx: Context) -> None:
    """Bring the personal store up to date with the working checkout's files, and tell the user."""
    root = ctx.checkout().root
    if not ctx.checkout().is_repository or checkouts.is_off(root):
        return
    with commits.writing(ctx) as tx:
        run = _Run(ctx, tx, Location(root, ctx.repo))
        merge = run.merge()
        commit(ctx, tx, some_of(run.changed_files()), run.report)
        run.save(merge)
    followup.enrich_later(ctx, run.report.added)
    for message in run.messages():
        ctx.notify(message)


def _is_own_repository(ctx: Context, location: Location) -> bool:
    return location.in_repository and not ctx.named_project and ctx.checkout().root == location.root


class _Run:
    """One reading of a checkout's followed files, under the store's lock."""

    def __init__(self, ctx: Context, tx: Transaction, location: Location) -> None:
        self.report = Report()
        self._ctx = ctx
        self._tx = tx
        self._location = location
        self._root = location.root
        self._history = History.load(ctx, self._root)
        self._target = Target.of(ctx, tx, location, PERSONAL, None)
        self._previous = followed.load(ctx.repo, self._root, ctx.user)
        self._stamps: dict[str, str] = {}
        self._unreadable: set[str] = set()
        self._newly_hidden: set[str] = set()
        self._by_file = self._memories_by_file()

    def merge(self) -> Merge:
        """Read the files, and write what has changed to the transaction."""
        files = self._files_to_read()
        # A file is stamped before it is read, so that an edit in between is noticed next time.
        self._watch(self._by_file)
        self._watch(map(self._location.label, files))
        self._watch_for_new_files(files)
        found = Survey(self._location, files, is_project_root=True)
        contents = reader.read_all(found, self.report, self._ctx.progress)
        read = {source.label for source in contents.sources}
        self._watch(read)

        failed = {remark.path for remark in self.report.failures}
        read_files = {source.file.resolve() for source in contents.sources}
        orphans: set[str] = set()
        for label in self._by_file.keys() - (read - failed):
            file = self._root / label
            is_wanted = file in files or label in failed
            is_link_to_other = label not in read and file.resolve() in read_files
            if is_wanted and file.exists() and not is_link_to_other:
                self._unreadable.add(label)
            else:
                orphans.update(one.memory.id for one in self._by_file[label])
        contents.sources = [source for source in contents.sources if source.label not in failed]
        self._history.kinds |= dict.fromkeys(read - self._history.kinds.keys(), Kind.INCLUDED)

        held = self._history.held_elsewhere(self._ctx, self._root)
        undone = self._history.undone(self._target.existing)
        constraints = Constraints(held, orphans, undone)
        self._keep_to_teams_selection(contents)
        return self._target.merge(self._tx, contents, self.report, constraints)

    def save(self, merge: Merge) -> None:
        """Record, after the commit, what this checkout holds and what the others must not serve."""
        ctx = self._ctx
        held = self._held_by_file(merge)
        held_ids = set().union(*held.values())

        changed = self.report.added + self.report.updated
        served = held_ids | {memory.id for memory in merge.kept}
        served |= {memory.id for memory in changed if memory.status in RETIRED}
        absent: set[str] = set()
        for memories in self._by_file.values():
            absent.update(one.memory.id for one in memories if one.memory.status not in RETIRED)
        for imported in self._target.existing.imported_by_teams:
            # An edit to a file must not switch off what a teammate set up by hand, such as a guard.
            if field_rules.protected("import", imported.memory):
                served.add(imported.memory.id)
        absent -= served
        self._newly_hidden = absent - set(self._previous["absent"] if self._previous else ())

        if changed:
            ctx.reload()
            after = stored.read(ctx, PERSONAL, self._target.project).imported
            self._history.record_changes(self._target.existing.imported, after)
        branch = Repo(self._root).branch()
        if branch:
            self._history.held_by_branch[branch] = sorted(held_ids)
        self._history.save(ctx, self._root)
        self._hide_elsewhere(held_ids)
        record = followed.Record(
            root=str(self._root),
            user=ctx.user,
            stamps=self._stamps,
            held=held,
            absent=sorted(absent),
            sources=ctx.read(sources_checksum),
        )
        followed.save_lines(ctx.repo, record, _source_lines(merge))
        followed.save(ctx.repo, record)

    def _held_by_file(self, merge: Merge) -> dict[str, list[str]]:
        held: dict[str, list[str]] = {}
        for entry, ids in merge.held.items():
            held.setdefault(entry.source.label, []).extend(ids)
        absent_before = self._previous["absent"] if self._previous else []
        for label in self._unreadable:  # what it said last is the best that is known
            ids = [one.memory.id for one in self._by_file[label]]
            held[label] = [memory_id for memory_id in ids if memory_id not in absent_before]
        return held

    def changed_files(self) -> list[str]:
        changed = self.report.added + self.report.updated
        labels = {memory.source for memory in changed if memory.source}
        return sorted(labels or {remark.path for remark in self.report.conflicts})

    def messages(self) -> list[str]:
        """Return what the user should be told."""
        report = self.report
        groups = {
            "added": report.added,
            "updated": [memory for memory in report.updated if memory.status not in RETIRED],
            "retired": [memory for memory in report.updated if memory.status in RETIRED],
        }
        done = []
        for verb, memories in groups.items():
            titles = [f'{memory.short_id} "{shorten(memory.title, 40)}"' for memory in memories]
            if titles:
                done.append(f"{verb} {some_of(titles)}")
        messages = []
        if done:
            changes = f"{some_of(self.changed_files())} changed, so memtool {'; '.join(done)}"
            messages.append(f"{changes}. `memtool undo` takes that back")

        for label, imported in self._by_file.items():
            hidden = [one.memory for one in imported if one.memory.id in self._newly_hidden]
            number = len([memory for memory in hidden if memory.store != PERSONAL])
            if number:
                subject = count(number, "team memory", "team memories")
                fix = "`memtool import PATH --store NAME` updates the team's store"
                messages.append(f"{label} no longer matches {subject}, left out here; {fix}")
        for remark in report.failures:
            if remark.path in self._unreadable:
                messages.append(f"{remark.place} cannot be followed: {remark.reason}")
        for remark in report.conflicts:
            messages.append(f"{remark.place}: {remark.reason}")
        return messages

    def _memories_by_file(self) -> dict[str, list[ImportedMemory]]:
        """Return the memories that were imported from this repository's rules and records."""
        existing = self._target.existing
        by_file: dict[str, list[ImportedMemory]] = {}
        for imported in existing.imported + existing.imported_by_teams:
            label = imported.memory.source or ""
            if _came_from(imported, self._root / label, self._target.keys):
                by_file.setdefault(label, []).append(imported)

        suggested = kinds.from_paths([self._root / label for label in by_file], self._root)
        for file, kind in suggested.items():
            label = self._location.label(file)
            is_record = by_file[label][0].memory.type == "decision"
            if kind is Kind.RULES or (kind and is_record):
                self._history.kinds.setdefault(label, kind)
        return {label: found for label, found in by_file.items() if label in self._history.kinds}

    def _files_to_read(self) -> dict[Path, Kind]:
        files = {}
        for folder in self._history.folders:
            if not (self._root / folder).is_dir():
                continue
            location = Location(self._root / folder, self._ctx.repo)
            for file, kind in survey.find_files(location, None, Report()).files.items():
                if kind in _FOLLOWED_KINDS:
                    files[file] = kind
                    self._history.kinds.setdefault(self._location.label(file), kind)
        for label, name in self._history.kinds.items():
            self._watch([label])
            if name != Kind.INCLUDED and os.path.exists(self._root / label):
                files[self._root / label] = Kind(name)
        return files

    def _keep_to_teams_selection(self, contents: reader.Contents) -> None:
        """Drop the new rules of each file that only a team has imported, until that file changes.

        The team may have left some of its rules out on purpose.
        """
        by_teams = self._target.existing.imported_by_teams
        matched = matching.held_by_teams(contents.entries, by_teams, self._target.keys)
        current = set().union(*matched.values())
        as_the_team_has_it = set()
        for label, memories in self._by_file.items():
            live = [one for one in memories if one.memory.active]
            only_teams = all(one.memory.store != PERSONAL for one in memories)
            if only_teams and current.issuperset(live):
                as_the_team_has_it.add(label)
        kept = []
        for entry in contents.entries:
            if entry in matched or entry.source.label not in as_the_team_has_it:
                kept.append(entry)
        contents.entries = kept

    def _watch(self, labels: Iterable[str]) -> None:
        for label in labels:
            self._stamps.setdefault(label, followed.stamp(self._root, label))

    def _watch_for_new_files(self, files: dict[Path, Kind]) -> None:
        """Watch the folders of rules and records. Any other changes too often, with the code."""
        if not self._history.folders:
            return
        if "." in self._history.folders:
            self._watch(_USUAL_RULE_FILES)
        for file, kind in files.items():
            is_in_own_folder = kind is not Kind.RULES or rule_files.is_in_rule_folder(file)
            if is_in_own_folder and file.parent != self._root:
                self._watch([self._location.label(file.parent)])

    def _hide_elsewhere(self, held_ids: set[str]) -> None:
        """Hide this checkout's memories in each other checkout whose files do not hold them."""
        for record in followed.load_all(self._ctx.repo, self._ctx.user):
            if record["root"] == str(self._root) or not record["stamps"]:
                continue
            foreign = held_ids.difference(*record["held"].values(), record["absent"])
            other = checkouts.inspect(Path(record["root"]), self._ctx.repo)
            if foreign and _is_same_project(other, self._ctx.checkout()):
                record["absent"] += sorted(foreign)
                followed.save(self._ctx.repo, record)


def _source_lines(merge: Merge) -> dict[str, list[str]]:
    """Return, for the memory of each rule, the lines of its file that it stands for."""
    lines_by_id = {}
    for entry, ids in merge.held.items():
        if entry.source.is_rules:
            lines = entry.source.body.split("\n")[entry.line - 1 : entry.last_line]
            lines_by_id.update(dict.fromkeys(ids, lines))
    return lines_by_id


def _is_same_project(one: checkouts.Checkout, other: checkouts.Checkout) -> bool:
    for key in ("roots", "remotes", "clones"):
        if set(one.identities.get(key, ())) & set(other.identities.get(key, ())):
            return True
    return False


def _came_from(imported: ImportedMemory, file: Path, keys: Keys) -> bool:
    """Return whether a memory was imported from this file of this repository, for its project."""
    root = keys.location.root
    if not imported.memory.project or ".." in file.parts or root not in file.parents:
        return False
    if keys.location.label(file) != imported.memory.source:
        return False
    if imported.memory.store != PERSONAL:
        return True  # a teammate's hashes may have their own name for the project
    origins = [keys.origin_hash(file, whole_file=whole) for whole in (True, False)]
    return imported.key.origin in origins
