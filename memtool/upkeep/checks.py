"""The checks of `doctor` on memories, local records and assistants. Each yields its problems."""

import os
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from memtool import state
from memtool.capture import accounts
from memtool.clients import health
from memtool.context import Context
from memtool.embedding import model
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.format.memory import PERSONAL
from memtool.git.repo import OWN_IGNORES, Repo, nul_split
from memtool.inbox import candidates
from memtool.index import disputes
from memtool.index.library import Library, View
from memtool.search import lookup
from memtool.store import (
    checkouts,
    failures,
    projects,
    settings,
    usage,
    validation,
)
from memtool.store.checkouts import Checkout
from memtool.store.settings import Settings
from memtool.text import count
from memtool.upkeep import validate
from memtool.upkeep.problem import Problem, as_problem

RECENT_DAYS = 7
_MAX_NAMED = 5  # files in one message


def index(library: Library, rebuild: Callable[[], object]) -> Iterator[Problem]:
    """Find damage in the index, by checking each part and running one search."""
    try:
        for view in library.views:
            view.snapshot.check()
        lookup.rank(library.without_model().everything(), "memory", 1)
    except (sqlite3.DatabaseError, MemtoolError) as error:
        yield Problem(f"the index is damaged: {error}", "run `memtool reindex`", repair=rebuild)


def usage_record(repo: Repo) -> Iterator[Problem]:
    """Find damage in the record of uses and verdicts. The repair sets the file aside."""
    if usage.is_damaged(repo):
        file = state.USAGE.of(repo)
        set_aside = partial(file.replace, file.with_suffix(".damaged"))
        yield Problem("the usage record is damaged", f"delete {file}", repair=set_aside)


def embedding(settings: Settings) -> Iterator[Problem]:
    """Find an embedding model that is missing. One that does not work raises its own error."""
    if model.state(settings) == "missing":
        cause = f"{settings['embedding.model']} is not downloaded, so search is by keyword only"
        yield Problem(cause, "run `memtool init` when online", minor=True)
    else:
        model.check(settings)


def contents(library: Library) -> Iterator[Problem]:
    """Find invalid, uncommitted and ignored files."""
    for view in library.whole_store().views:
        repo = view.snapshot.repo
        edited = [path for path in repo.uncommitted() if validation.is_checked(path)]
        for error in _invalid_files(view, edited):
            yield as_problem(error, repo)
        if edited:
            named = ", ".join(edited[:_MAX_NAMED])
            cause = f"uncommitted edits in {repo.root} do not count yet: {named}"
            yield Problem(cause, "run `memtool commit`", minor=True)
        ignored = _ignored_memories(repo)
        if ignored:
            named = ", ".join(ignored[:_MAX_NAMED])
            cause = f"{repo.root} ignores memories, so they do not count: {named}"
            yield Problem(cause, "`git check-ignore -v FILE` names the rule", minor=True)


def _invalid_files(view: View, edited: list[str]) -> list[MemtoolError]:
    """Return what is wrong in a store's files. The index knows HEAD's, so only edits are read."""
    repo = view.snapshot.repo
    errors = [problem for problem in view.problems if problem.path not in edited]
    path_by_id: dict[str, str] = {}
    for memory_id, path in view.snapshot.columns(view.scope, "id", "path"):
        if path in edited:
            continue
        if memory_id in path_by_id:
            fix = "remove the `id` line from the copy, and run `memtool commit`"
            errors.append(
                MemtoolError(f"it has the same id as {path_by_id[memory_id]}", fix, path, 1)
            )
        else:
            path_by_id[memory_id] = path
    errors += validation.problems(validate.working_files(repo, edited), path_by_id)

    paths = sorted({*repo.committed(), *edited})
    errors += validation.clashes(path for path in paths if os.path.lexists(repo.root / path))
    errors += [item for item in candidates.read(repo) if isinstance(item, MemtoolError)]
    return errors


def _ignored_memories(repo: Repo) -> list[str]:
    """Return the memory files that one of the store's own ignore rules hides from git."""
    args = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "memories")
    paths = nul_split(repo.query(*OWN_IGNORES, *args))
    return [path for path in paths if layout.is_memory(path)]


def unfinished_moves(library: Library) -> Iterator[Problem]:
    """Find a memory that two stores have, word for word."""
    stores_with_id: Counter[str] = Counter()
    for view in library.everything().views:
        ids = {memory_id for (memory_id,) in view.snapshot.columns(view.scope, "id")}
        stores_with_id.update(ids)
    shared_ids = [memory_id for memory_id, stores in stores_with_id.items() if stores > 1]
    copies = Counter((memory.id, memory.text) for memory in library.by_id(shared_ids))
    for (memory_id, _), stores in copies.items():
        if stores > 1:
            fix = f"run `memtool move {memory_id:.8} --store NAME`, naming the one to keep it in"
            yield Problem(f"{memory_id:.8} is in {stores} stores", fix, minor=True)


def open_disputes(library: Library) -> Iterator[Problem]:
    """Find the disputes that the user has yet to settle."""
    for replaced, rivals in disputes.find(library):
        listed = "; ".join(f"{rival.short_id} ({rival.title})" for rival in rivals)
        fix = f"keep one: `memtool supersede {rivals[0].short_id} --by {rivals[-1].short_id}`"
        if rivals[0].store != rivals[-1].store:  # one cannot supersede the other
            fix = "retire the one that is wrong with `memtool archive REF`"
        yield Problem(f"{replaced[:8]} is disputed between: {listed}", fix)


def remotes(standing: Iterable[Mapping[str, Any]]) -> Iterator[Problem]:
    """Find the stores that have unsent commits, or whose remote cannot be reached."""
    for row in standing:
        fix = f"run `memtool sync --store {row['store']}`"
        if row["unsent"]:
            cause = f"{row['store']} has {count(row['unsent'], 'unsent commit')}"
            yield Problem(cause, fix, minor=True)
        since = row["unreachable"]
        if since:
            cause = f"{row['store']} could not be synced in the background since {since[:10]}"
            yield Problem(cause, f"{fix}, which says why", minor=True)


def capture(repo: Repo) -> Iterator[Problem]:
    """Find what keeps capture from writing to the inbox."""
    problem = accounts.inbox_problem(repo)
    if problem:
        last = accounts.last_success(repo) or "never"
        cause = f"nothing can be captured: {problem} (last success: {last})"
        yield Problem(cause, "make inbox/ a writable folder; the backlog is then captured")


def recent_failures(repo: Repo) -> Iterator[Problem]:
    """Report the failures of hooks and background work, once for each source."""
    by_source = defaultdict(list)
    for failure in failures.recent(repo, time.time() - RECENT_DAYS * 86400):
        by_source[failure.source].append(failure)
    for source, its_failures in by_source.items():
        times = len(its_failures)
        last = its_failures[-1]
        when = f"{datetime.fromtimestamp(last.time):%Y-%m-%d %H:%M}"
        cause = f"{source} failed {times}× in {RECENT_DAYS} days, last at {when}: {last.message}"
        yield Problem(cause, f"the log is {state.FAILURES.of(repo)}", minor=True)


def assistants(folder: Path) -> Iterator[Problem]:
    """Find the assistants whose setup is broken, or that none is set up."""
    installed = health.status(folder)
    for entry in installed:
        if entry["problem"]:
            cause = f"{entry['client']} ({entry['file']}): {entry['problem']}"
            command = f"memtool setup {entry['client']}"
            if entry["scope"] == "project":
                command += " --project"
            yield Problem(cause, f"run `{command}`")
    if not installed:
        yield Problem("no assistant is set up", "run `memtool setup`", minor=True)


def repository(ctx: Context) -> Iterator[Problem]:
    """Find a working folder that git cannot identify, or for which memtool is turned off."""
    ctx.checkout()  # this raises git's failure, with its fix
    root = checkouts.turned_off(ctx.cwd)
    if root:
        cause = f"memtool is off in {root}, so nothing is given or captured there"
        yield Problem(cause, "run `memtool project on` there", minor=True)


def project_identities(library: Library, checkout: Checkout) -> Iterator[Problem]:
    """Find projects that may be several repositories, and a repository that lost its project."""
    for store, known in library.projects.items():
        option = "" if store == PERSONAL else f" --store {store}"
        current = projects.matches(checkout, known)
        for name, recorded in known.items():
            if not projects.is_doubtful(recorded):
                continue
            members = list(recorded.get("remotes", ()))
            if len(members) < 2:
                members = [root[:8] for root in recorded.get("roots", ())]
            if len(members) > 1:
                listed = ", ".join(members)
                cause = f"the project {name} may be several repositories fused into one: {listed}"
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
    """Load the settings. Invalid ones raise their own error, which `doctor` reports."""
    settings.load(repo)
    return []
