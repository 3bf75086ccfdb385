"""The checks of `doctor`. Each yields what it finds wrong, with the repair where one is safe."""

from __future__ import annotations

import os
import re
import shlex
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memtool import clients, files
from memtool.capture import records
from memtool.errors import MemtoolError
from memtool.retrieval import disputes, model
from memtool.retrieval.library import Library
from memtool.sharing import erasure
from memtool.store import (
    failures,
    git,
    githook,
    inbox,
    layout,
    obstacles,
    transaction,
    trust,
    usage,
    validation,
)
from memtool.store.checkouts import Checkout
from memtool.store.git import Repo
from memtool.store.settings import Settings
from memtool.store.settings import load as load_settings
from memtool.upkeep import project_checks

STALE_LOCK_SECONDS = 600
RECENT_DAYS = 7
_CLOUD = re.compile(
    r"(?i)dropbox( \(.*\))?|onedrive( ?-.*)?|google ?drive.*|my drive|icloud ?drive|cloudstorage"
    r"|mobile documents|nextcloud|owncloud|box sync|pcloud ?drive|nutstore.*|坚果云|我的坚果云"
    r"|baidusyncdisk|百度网盘同步空间|synologydrive|seafile"
)
_CLOUD_MARKERS = (".dropbox.cache", ".stfolder", ".sync/ID")


class Ailment(NamedTuple):
    """Something wrong. If it is `minor`, memtool works in spite of it."""

    cause: str
    fix: str
    minor: bool = False
    repair: Callable[[], object] | None = None


class Finding(NamedTuple):
    """What a check found. `status` is ok, fixed, warning or problem."""

    check: str
    status: str
    detail: str = ""
    fix: str = ""
    fixable: bool = False

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "ok": self.status != "problem"}


Check = Callable[[], Iterable[Ailment]]


def examine(name: str, check: Check, *, fix: bool) -> list[Finding]:
    """Run a check. With `fix`, repair what can be, and run it again to see what is left."""
    ailments, fixed = _run(check), []
    if fix and (repairable := [ailment for ailment in ailments if ailment.repair]):
        failed = [failure for a in repairable for failure in _run(partial(_repair, a))]
        ailments = [*_run(check), *failed]
        left = {ailment.cause for ailment in ailments}
        fixed = [Finding(name, "fixed", a.cause) for a in repairable if a.cause not in left]
    found = [
        Finding(name, "warning" if a.minor else "problem", a.cause, a.fix, bool(a.repair))
        for a in ailments
    ]
    return [*fixed, *found] or [Finding(name, "ok")]


def _repair(ailment: Ailment) -> list[Ailment]:
    if ailment.repair:
        ailment.repair()
    return []


def _run(check: Check) -> list[Ailment]:
    try:
        return list(check())
    except MemtoolError as error:
        return [_ailment(error)]
    except OSError as error:
        return [Ailment(str(error), "check the path, its permissions and the free space")]


def _ailment(error: MemtoolError, repo: Repo | None = None) -> Ailment:
    path = str(repo.root / error.path) if repo else error.path
    return Ailment(str(MemtoolError(error.cause, "", path, error.line)), error.fix)


def configuration(repo: Repo) -> Iterator[Ailment]:
    load_settings(repo)
    yield from ()


def permissions(repo: Repo) -> Iterator[Ailment]:
    mode = repo.root.stat().st_mode & 0o777
    if os.name == "posix" and mode != 0o700:
        cause = f"{repo.root} has mode {mode:o}, not 700"
        fix = f"run `chmod 700 {shlex.quote(str(repo.root))}`"
        yield Ailment(cause, fix, repair=lambda: repo.root.chmod(0o700))
    for folder in (repo.root / "memories", repo.git_dir, repo.git_dir / "objects", repo.state):
        if folder.exists() and not os.access(folder, os.W_OK):
            yield Ailment(f"{folder} cannot be written", "make yourself its owner")


def location(repo: Repo) -> Iterator[Ailment]:
    for folder in (repo.root, *repo.root.parents):
        if _CLOUD.fullmatch(folder.name) or any((folder / m).exists() for m in _CLOUD_MARKERS):
            cause = f"the store is in a cloud-synced folder, {folder}, which can corrupt git"
            yield Ailment(cause, "move it out, and share it with `memtool sync` instead")
            return


def locks(repo: Repo) -> Iterator[Ailment]:
    """A lock is safe to remove once it is old, unless a commit may be waiting on its editor."""
    message = repo.git_dir / "COMMIT_EDITMSG"
    for lock in [*repo.git_dir.glob("*.lock"), *(repo.git_dir / "refs").rglob("*.lock")]:
        taken = lock.stat().st_mtime
        old = time.time() - taken > STALE_LOCK_SECONDS
        awaited = message.exists() and message.stat().st_mtime >= taken
        safe = old and not (awaited and b"\n#" in message.read_bytes())
        fix = "if no git command is running in the store, delete it"
        yield Ailment(f"git left the lock {lock}", fix, repair=lock.unlink if safe else None)


def objects(repo: Repo) -> Iterator[Ailment]:
    """A copy that was made during a write, or never finished, lacks part of its history."""
    if copies := [ref for ref in (repo.git_dir / "refs").rglob("* *") if ref.is_file()]:
        for ref in copies:
            yield Ailment(f"{ref} is a stray copy of a branch", "move it out of the store")
        return
    try:
        repo.query("fsck", "--no-dangling", "--no-reflogs", "--no-progress")
    except MemtoolError as error:
        cause = "\n".join(error.cause.splitlines()[:4])
        fix = f"copy the store again, or restore a backup. Failing that, {_salvage(repo)}"
        yield Ailment(f"the history is damaged, as by an unfinished copy; {cause}", fix)


def _salvage(repo: Repo) -> str:
    """How to go on from the files that are there, with as much history as is whole."""
    log = (files.read(repo.git_dir / "logs" / "HEAD") or b"").decode(errors="replace")
    recent = re.findall(r"(?m)^\w+ (\w+) ", log)[:-21:-1]
    for commit in recent:
        if repo.query("rev-list", "--objects", commit, check=False):
            if commit == repo.head():
                break
            steps = f"git update-ref HEAD {commit} && git read-tree HEAD && memtool commit"
            return f"run `{steps}` in {repo.root}, which keeps the files"
    return (
        f"move {repo.git_dir} out of the store and run `memtool init` and `memtool commit`, "
        "which keeps the files but not their history"
    )


def commits(repo: Repo) -> Iterator[Ailment]:
    paths = [layout.CONFIG, layout.memory_path(None, "new"), *repo.committed()]
    yield from map(_ailment, obstacles.large_file_storage(repo, paths))
    message = transaction.Message("add", "A trial by memtool doctor")
    yield from map(_ailment, obstacles.to_commit(repo, str(message)))


def repository(repo: Repo) -> Iterator[Ailment]:
    def undo() -> None:
        with transaction.exclusive(repo):
            pass

    if (repo.state / transaction.JOURNAL).exists():
        yield Ailment(f"a change in {repo.root} is unfinished", "run `memtool status`", repair=undo)
    transaction.require_branch(repo)
    if erasure.unswept(repo) is not None:
        yield Ailment(f"a forget in {repo.root} was interrupted", "run `memtool sync` to finish it")
    if erasure.pulled(repo):
        cause = f"git pulled a forget into {repo.root}, and its text may still be here"
        yield Ailment(cause, "run `memtool sync`", minor=True)
    for name in trust.untrusted(repo):
        cause = f"{repo.root / name} was changed on another machine, and does not run"
        yield Ailment(cause, "run `memtool trust`", minor=True)


def hook(repo: Repo) -> Iterator[Ailment]:
    repair = partial(githook.install, repo)
    script = os.fsdecode(files.read(repo.git_dir / "hooks" / "pre-commit") or b"")
    python = re.search(r"(?m)^exec (.+) -P -m memtool", script)
    if problem := githook.problem(repo):
        cause, _, fix = problem.partition("; ")
        yield Ailment(f"{repo.root}: {cause}", fix, repair=None if "hooksPath" in cause else repair)
    elif python and not Path(shlex.split(python[1])[0]).exists():
        cause = f"{repo.root}: the validation hook calls a Python that is gone"
        yield Ailment(cause, "run `memtool init`", repair=repair)


def index(library: Library, rebuild: Callable[[], object]) -> Iterator[Ailment]:
    keywords_only = Library(
        library.views, library.settings | {"embedding.model": "none"}, library.notify
    )
    try:
        for view in library.views:
            (verdict,) = view.snapshot.db.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict)
        keywords_only.everything().rank("memory", 1)
    except (sqlite3.DatabaseError, MemtoolError) as error:
        yield Ailment(f"the index is damaged: {error}", "run `memtool reindex`", repair=rebuild)


def usage_record(repo: Repo) -> Iterator[Ailment]:
    if usage.is_damaged(repo):
        file = repo.state / usage.FILE
        set_aside = partial(file.replace, file.with_suffix(".damaged"))
        yield Ailment("the usage record is damaged", f"delete {file}", repair=set_aside)


def embedding(settings: Settings) -> Iterator[Ailment]:
    if model.state(settings) == "missing":
        cause = f"{settings['embedding.model']} is not downloaded, so search is by keyword only"
        yield Ailment(cause, "run `memtool init` when online", minor=True)
    elif embedder := model.load(settings, timeout=10):
        embedder.embed(["memory"])


def contents(library: Library) -> Iterator[Ailment]:
    """HEAD's invalid files are known to the index, so only edited ones are read."""
    for view in library.everything().within(any_user=True, any_session=True).views:
        repo = view.snapshot.repo
        edited = [path for path in repo.uncommitted() if validation.is_checked(path)]
        errors = [problem for problem in view.problems if problem.path not in edited]
        owners: dict[str, str] = {}
        for memory_id, path in view.snapshot.query("id, path", view.scope, "ORDER BY path"):
            if path not in edited and (owner := owners.setdefault(memory_id, path)) != path:
                fix = "remove the `id` line from the copy, and run `memtool commit`"
                errors.append(MemtoolError(f"it has the same id as {owner}", fix, path, 1))
        working = [(path, validation.read_working(repo, path)) for path in edited]
        errors += validation.problems([(p, d) for p, d in working if d is not None], owners)
        names = sorted({*repo.committed(), *edited})
        errors += validation.clashes(p for p in names if os.path.lexists(repo.root / p))
        yield from (_ailment(error, repo) for error in [*errors, *inbox.load(repo)[1]])
        if edited:
            cause = f"uncommitted edits in {repo.root} do not count yet: {', '.join(edited[:5])}"
            yield Ailment(cause, "run `memtool commit`", minor=True)
        args = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "memories")
        if hidden := [*filter(layout.is_memory, git.fields(repo.query(*git.OWN_IGNORES, *args)))]:
            cause = f"{repo.root} ignores memories, so they do not count: {', '.join(hidden[:5])}"
            yield Ailment(cause, "`git check-ignore -v FILE` names the rule", minor=True)


def forks(library: Library) -> Iterator[Ailment]:
    for replaced, rivals in disputes.forks(library):
        listed = "; ".join(f"{rival.short_id} ({rival.title})" for rival in rivals)
        fix = f"keep one: `memtool supersede {rivals[0].short_id} --by {rivals[-1].short_id}`"
        yield Ailment(f"{replaced[:8]} has rival replacements: {listed}", fix)


def projects(library: Library, checkout: Checkout) -> Iterator[Ailment]:
    for cause, fix in project_checks.check(library, checkout):
        yield Ailment(cause, fix, minor=True)


def capture(repo: Repo) -> Iterator[Ailment]:
    if problem := records.inbox_problem(repo):
        last = records.last_success(repo) or "never"
        cause = f"nothing can be captured: {problem} (last success: {last})"
        yield Ailment(cause, "make inbox/ a writable folder; the backlog is then captured")


def recent_failures(repo: Repo) -> Iterator[Ailment]:
    recent = failures.recent(repo, time.time() - RECENT_DAYS * 86400)
    for source, last in {failure.source: failure for failure in recent}.items():
        count = sum(failure.source == source for failure in recent)
        when = f"{datetime.fromtimestamp(last.time):%Y-%m-%d %H:%M}"
        cause = f"{source} failed {count}× in {RECENT_DAYS} days, last at {when}: {last.message}"
        yield Ailment(cause, f"the log is {repo.state / failures.FILE}", minor=True)


def assistants(folder: Path) -> Iterator[Ailment]:
    installed = clients.status(folder)
    for entry in installed:
        if entry["problem"]:
            cause = f"{entry['client']} ({entry['file']}): {entry['problem']}"
            yield Ailment(cause, f"run `memtool setup {entry['client']}`")
    if not installed:
        fix = "run `memtool setup claude` (or codex, gemini)"
        yield Ailment("no assistant is set up", fix, minor=True)
