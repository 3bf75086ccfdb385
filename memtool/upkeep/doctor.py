"""The `doctor` command: run each check, and make the repairs that are safe."""

import sqlite3
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from memtool import files
from memtool.context import Context
from memtool.errors import MemtoolError, explained
from memtool.forget import cleanup
from memtool.git.repo import Repo
from memtool.index.library import Library
from memtool.store.checkouts import BrokenRepository
from memtool.sync import background
from memtool.upkeep import checks, git_checks
from memtool.upkeep.problem import Problem, as_problem
from memtool.write import indexing

Check = Callable[[], Iterable[Problem]]


class Diagnosis(NamedTuple):
    """What a check found. `status` is ok, fixed, warning or problem."""

    check: str
    status: str
    detail: str = ""
    fix: str = ""
    fixable: bool = False

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "ok": self.status != "problem"}


def doctor(ctx: Context, *, fix: bool = False) -> list[Diagnosis]:
    """Check the store and what surrounds it. `fix` repairs what is safe to repair."""
    findings = _examine("settings", partial(checks.configuration, ctx.repo), fix=fix)
    wanted: dict[str, Check] = {}
    if ctx.repo.git_dir.exists():
        wanted |= _basic_checks(ctx)
    if findings[0].status == "ok":
        wanted |= _checks_that_need_settings(ctx)
    wanted["clients"] = partial(checks.assistants, ctx.cwd)
    for name, check in wanted.items():
        findings += _examine(name, check, fix=fix)
    return findings


def _basic_checks(ctx: Context) -> dict[str, Check]:
    def in_each_store(check: Callable[[Repo], Iterable[Problem]]) -> Check:
        def run() -> Iterable[Problem]:
            for repo in ctx.repos().values():
                yield from check(repo)

        return run

    resume_forget = partial(cleanup.resume, ctx)
    return {
        "permissions": partial(git_checks.permissions, ctx.repo),
        "location": partial(git_checks.cloud_folder, ctx.repo),
        "lock": in_each_store(git_checks.lock_files),
        "objects": in_each_store(git_checks.objects),
        "commit": in_each_store(git_checks.commits),
        "git": in_each_store(partial(git_checks.unfinished_work, resume_forget=resume_forget)),
        "hook": in_each_store(git_checks.hook),
        "usage": partial(checks.usage_record, ctx.repo),
        "capture": partial(checks.capture, ctx.repo),
        "repository": partial(checks.repository, ctx),
        "failures": partial(checks.recent_failures, ctx.repo),
    }


def _checks_that_need_settings(ctx: Context) -> dict[str, Check]:
    try:
        ctx.checkout()
    except BrokenRepository:
        # The check `repository` reports that. Here it would only hide the store's own problems.
        ctx = ctx.using(cwd=ctx.root)

    def with_library(check: Callable[[Library], Iterable[Problem]]) -> Check:
        return lambda: ctx.read(lambda library: list(check(library)))

    return {
        "index": with_library(partial(checks.index, rebuild=partial(indexing.reindex, ctx))),
        "model": lambda: checks.embedding(ctx.settings),
        "files": with_library(checks.contents),
        "sync": lambda: checks.remotes(background.standing(ctx)),
        "moves": with_library(checks.unfinished_moves),
        "forks": with_library(checks.open_disputes),
        "projects": with_library(lambda lib: checks.project_identities(lib, ctx.checkout())),
    }


def _examine(name: str, check: Check, *, fix: bool) -> list[Diagnosis]:
    """Run a check. With `fix`, repair what can be, and run it again to see what is left."""
    findings = []
    problems = _run(check)
    repairable = [problem for problem in problems if problem.repair]
    if fix and repairable:
        failed_repairs = _repair(repairable)
        problems = _run(check) + failed_repairs
        remaining = {problem.cause for problem in problems}
        for problem in repairable:
            if problem.cause not in remaining:
                findings.append(Diagnosis(name, "fixed", problem.cause))
    for problem in problems:
        status = "warning" if problem.minor else "problem"
        findings.append(Diagnosis(name, status, problem.cause, problem.fix, bool(problem.repair)))
    return findings or [Diagnosis(name, "ok")]


def _run(check: Check) -> list[Problem]:
    """Return what a check finds. If the check itself fails, that is the problem."""
    try:
        return list(check())
    except (MemtoolError, OSError) as error:
        return [as_problem(explained(error))]
    except sqlite3.Error as error:
        return [as_problem(files.database_failure(error))]


def _repair(problems: Iterable[Problem]) -> list[Problem]:
    """Make each repair, and return the failures as new problems."""
    failures = []
    for problem in problems:
        try:
            if problem.repair:
                problem.repair()
        except (MemtoolError, OSError) as error:
            failures.append(as_problem(explained(error)))
        except sqlite3.Error as error:
            failures.append(as_problem(files.database_failure(error)))
    return failures
