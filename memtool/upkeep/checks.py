"""The checks of `doctor`. Each yields what it finds wrong, with the repair where one is safe."""

import os
import re
import shlex
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files, state
from memtool.capture import accounts
from memtool.clients import health
from memtool.embedding import model
from memtool.errors import MemtoolError
from memtool.forget import erasure
from memtool.format import layout
from memtool.format.memory import PERSONAL
from memtool.git import log, references
from memtool.git.repo import OWN_IGNORES, Repo, nul_split
from memtool.inbox import candidates
from memtool.index import disputes
from memtool.index.library import Library
from memtool.search import lookup
from memtool.store import (
    checkouts,
    failures,
    githook,
    obstacles,
    projects,
    settings,
    transaction,
    trust,
    usage,
    validation,
)
from memtool.store.checkouts import Checkout
from memtool.store.settings import Settings
from memtool.text import count

STALE_LOCK_SECONDS = 600
RECENT_DAYS = 7
_CLOUD = re.compile(
    r"(?i)dropbox( \(.*\))?|onedrive( ?-.*)?|google ?drive.*|my drive|icloud ?drive|cloudstorage"
    r"|mobile documents|nextcloud|owncloud|box sync|pcloud ?drive|nutstore.*|坚果云|我的坚果云"
    r"|baidusyncdisk|百度网盘同步空间|synologydrive|seafile"
)
_CLOUD_MARKERS = (".dropbox.cache", ".stfolder", ".sync/ID")


class Problem(NamedTuple):
    """Something wrong. If it is `minor`, memtool works in spite of it."""

    cause: str
    fix: str
    minor: bool = False
    repair: Callable[[], object] | None = None


def as_problem(error: MemtoolError, repo: Repo | None = None) -> Problem:
    path = str(repo.root / error.path) if repo else error.path
    return Problem(str(MemtoolError(error.cause, "", path, error.line)), error.fix)


def permissions(repo: Repo) -> Iterator[Problem]:
    mode = repo.root.stat().st_mode & 0o777
    if os.name == "posix" and mode != 0o700:
        cause = f"{repo.root} has mode {mode:o}, not 700"
        fix = f"run `chmod 700 {shlex.quote(str(repo.root))}`"
        yield Problem(cause, fix, repair=lambda: repo.root.chmod(0o700))
    for folder in (repo.root / "memories", repo.git_dir, repo.git_dir / "objects", repo.state):
        if folder.exists() and not os.access(folder, os.W_OK):
            yield Problem(f"{folder} cannot be written", "make yourself its owner")


def cloud_folder(repo: Repo) -> Iterator[Problem]:
    for folder in (repo.root, *repo.root.parents):
        if _CLOUD.fullmatch(folder.name) or any((folder / m).exists() for m in _CLOUD_MARKERS):
            cause = f"the store is in a cloud-synced folder, {folder}, which can corrupt git"
            yield Problem(cause, "move it out, and share it with `memtool sync` instead")
            return


def locks(repo: Repo) -> Iterator[Problem]:
    """Find git's lock files. An old one may go, unless a commit may be waiting for its editor."""
    message = repo.git_dir / "COMMIT_EDITMSG"
    for lock in [*repo.git_dir.glob("*.lock"), *(repo.git_dir / "refs").rglob("*.lock")]:
        taken = lock.stat().st_mtime
        old = time.time() - taken > STALE_LOCK_SECONDS
        awaited = message.exists() and message.stat().st_mtime >= taken
        safe = old and not (awaited and b"\n#" in message.read_bytes())
        fix = "if no git command is running in the store, delete it"
        yield Problem(f"git left the lock {lock}", fix, repair=lock.unlink if safe else None)


def objects(repo: Repo) -> Iterator[Problem]:
    """Find a damaged history, as in a copy that was made during a write or never finished."""
    if copies := references.strays(repo):
        for ref in copies:
            yield Problem(f"{ref} is a stray copy of a branch", "move it out of the store")
        return
    try:
        repo.query("fsck", "--no-dangling", "--no-reflogs", "--no-progress")
    except MemtoolError as error:
        cause = "\n".join(error.cause.splitlines()[:4])
        fix = f"copy the store again, or restore a backup. Failing that, {_salvage(repo)}"
        yield Problem(f"the history is damaged, as by an unfinished copy; {cause}", fix)


def _salvage(repo: Repo) -> str:
    """Advice on how to keep the present files, with as much history as is undamaged."""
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


def commits(repo: Repo) -> Iterator[Problem]:
    paths = [layout.CONFIG, layout.memory_path(None, "new"), *repo.committed()]
    yield from map(as_problem, obstacles.large_file_storage(repo, paths))
    message = log.Message("add", "A trial by memtool doctor")
    yield from map(as_problem, obstacles.to_commit(repo, str(message)))


def repository(repo: Repo, resume: Callable[[Repo], object]) -> Iterator[Problem]:
    if state.JOURNAL.of(repo).exists():
        undo = partial(transaction.undo_unfinished, repo)
        yield Problem(f"a change in {repo.root} is unfinished", "run `memtool status`", repair=undo)
    transaction.require_branch(repo)
    if erasure.unswept(repo) is not None:
        cause = f"a forget in {repo.root} was interrupted"
        yield Problem(cause, "run `memtool sync` to finish it", repair=partial(resume, repo))
    if erasure.pulled(repo):
        cause = f"git pulled a forget into {repo.root}, and its text may still be here"
        yield Problem(cause, "run `memtool sync`", minor=True, repair=partial(resume, repo))
    for name in trust.untrusted(repo):
        cause = f"{repo.root / name} was changed on another machine, and does not run"
        yield Problem(cause, "run `memtool trust`", minor=True)


def hook(repo: Repo) -> Iterator[Problem]:
    if found := githook.problem(repo):
        repair = partial(githook.install, repo) if found.repairable else None
        yield Problem(f"{repo.root}: {found.cause}", found.fix, repair=repair)


def index(library: Library, rebuild: Callable[[], object]) -> Iterator[Problem]:
    try:
        for view in library.views:
            view.snapshot.check()
        lookup.rank(library.without_model().everything(), "memory", 1)
    except (sqlite3.DatabaseError, MemtoolError) as error:
        yield Problem(f"the index is damaged: {error}", "run `memtool reindex`", repair=rebuild)


def usage_record(repo: Repo) -> Iterator[Problem]:
    if usage.is_damaged(repo):
        file = state.USAGE.of(repo)
        set_aside = partial(file.replace, file.with_suffix(".damaged"))
        yield Problem("the usage record is damaged", f"delete {file}", repair=set_aside)


def embedding(settings: Settings) -> Iterator[Problem]:
    if model.state(settings) == "missing":
        cause = f"{settings['embedding.model']} is not downloaded, so search is by keyword only"
        yield Problem(cause, "run `memtool init` when online", minor=True)
    else:
        model.check(settings)


def contents(library: Library) -> Iterator[Problem]:
    """Find invalid and uncommitted files. The index knows HEAD's, so only edits are read."""
    for view in library.whole_store().views:
        repo = view.snapshot.repo
        edited = [path for path in repo.uncommitted() if validation.is_checked(path)]
        errors = [problem for problem in view.problems if problem.path not in edited]
        owners: dict[str, str] = {}
        for memory_id, path in view.snapshot.columns(view.scope, "id", "path"):
            if path not in edited and (owner := owners.setdefault(memory_id, path)) != path:
                fix = "remove the `id` line from the copy, and run `memtool commit`"
                errors.append(MemtoolError(f"it has the same id as {owner}", fix, path, 1))
        working = [(path, validation.read_working(repo, path)) for path in edited]
        errors += validation.problems([(p, d) for p, d in working if d is not None], owners)
        names = sorted({*repo.committed(), *edited})
        errors += validation.clashes(p for p in names if os.path.lexists(repo.root / p))
        errors += [item for item in candidates.read(repo) if isinstance(item, MemtoolError)]
        yield from (as_problem(error, repo) for error in errors)
        if edited:
            cause = f"uncommitted edits in {repo.root} do not count yet: {', '.join(edited[:5])}"
            yield Problem(cause, "run `memtool commit`", minor=True)
        args = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "memories")
        if hidden := [*filter(layout.is_memory, nul_split(repo.query(*OWN_IGNORES, *args)))]:
            cause = f"{repo.root} ignores memories, so they do not count: {', '.join(hidden[:5])}"
            yield Problem(cause, "`git check-ignore -v FILE` names the rule", minor=True)


def unfinished_moves(library: Library) -> Iterator[Problem]:
    """Find a memory that two stores have, word for word."""
    views = library.everything().views
    ids = Counter(i for view in views for (i,) in {*view.snapshot.columns(view.scope, "id")})
    copies = library.by_id(memory_id for memory_id in ids if ids[memory_id] > 1)
    for (memory_id, _), stores in Counter((m.id, m.text) for m in copies).items():
        if stores > 1:
            fix = f"run `memtool move {memory_id:.8} --store NAME`, naming the one to keep it in"
            yield Problem(f"{memory_id:.8} is in {stores} stores", fix, minor=True)


def open_disputes(library: Library) -> Iterator[Problem]:
    for replaced, rivals in disputes.find(library):
        listed = "; ".join(f"{rival.short_id} ({rival.title})" for rival in rivals)
        fix = f"keep one: `memtool supersede {rivals[0].short_id} --by {rivals[-1].short_id}`"
        if rivals[0].store != rivals[-1].store:  # one cannot supersede the other
            fix = "retire the one that is wrong with `memtool archive REF`"
        yield Problem(f"{replaced[:8]} is disputed between: {listed}", fix)


def remotes(standing: Iterable[Mapping[str, Any]]) -> Iterator[Problem]:
    for row in standing:
        fix = f"run `memtool sync --store {row['store']}`"
        if row["unsent"]:
            cause = f"{row['store']} has {count(row['unsent'], 'unsent commit')}"
            yield Problem(cause, fix, minor=True)
        if since := row["unreachable"]:
            cause = f"{row['store']} could not be synced in the background since {since[:10]}"
            yield Problem(cause, f"{fix}, which says why", minor=True)


def capture(repo: Repo) -> Iterator[Problem]:
    if problem := accounts.inbox_problem(repo):
        last = accounts.last_success(repo) or "never"
        cause = f"nothing can be captured: {problem} (last success: {last})"
        yield Problem(cause, "make inbox/ a writable folder; the backlog is then captured")


def recent_failures(repo: Repo) -> Iterator[Problem]:
    recent = failures.recent(repo, time.time() - RECENT_DAYS * 86400)
    for source, last in {failure.source: failure for failure in recent}.items():
        times = sum(failure.source == source for failure in recent)
        when = f"{datetime.fromtimestamp(last.time):%Y-%m-%d %H:%M}"
        cause = f"{source} failed {times}× in {RECENT_DAYS} days, last at {when}: {last.message}"
        yield Problem(cause, f"the log is {state.FAILURES.of(repo)}", minor=True)


def assistants(folder: Path) -> Iterator[Problem]:
    installed = health.status(folder)
    for entry in installed:
        if entry["problem"]:
            cause = f"{entry['client']} ({entry['file']}): {entry['problem']}"
            option = " --project" * (entry["scope"] == "project")
            yield Problem(cause, f"run `memtool setup {entry['client']}{option}`")
    if not installed:
        fix = "run `memtool setup`"
        yield Problem("no assistant is set up", fix, minor=True)


def turned_off(folder: Path) -> Iterator[Problem]:
    if root := checkouts.turned_off(folder):
        cause = f"memtool is off in {root}, so nothing is given or captured there"
        yield Problem(cause, "run `memtool project on` there", minor=True)


def project_identities(library: Library, checkout: Checkout) -> Iterator[Problem]:
    """Projects that may hold several repositories, and a repository that may have lost its own."""
    for store, known in library.projects.items():
        option = "" if store == PERSONAL else f" --store {store}"
        current = projects.matches(checkout, known)
        for name, recorded in known.items():
            if not projects.is_doubtful(recorded):
                continue
            remotes, roots = recorded.get("remotes", ()), recorded.get("roots", ())
            if len(remotes) > 1 or len(roots) > 1:
                members = ", ".join(remotes if len(remotes) > 1 else (r[:8] for r in roots))
                cause = f"the project {name} may be several repositories fused into one: {members}"
            elif name in current and not projects.has_name(checkout, name):
                cause = f"this repository may be fused with {name}: they share only a first commit"
            else:
                continue
            yield Problem(
                cause,
                f"in a repository that does not belong, run `memtool project split NAME{option}`;"
                f" then, in one that does, `memtool project link {name}{option}`",
                minor=True,
            )
    for cause, fix in projects.doubts(checkout, library.projects):
        yield Problem(cause, fix, minor=True)


def configuration(repo: Repo) -> list[Problem]:
    settings.load(repo)
    return []
