"""The `doctor` command: run each check, and make the repairs that are safe."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from memtool.context import Context
from memtool.errors import MemtoolError, explained
from memtool.forget import cleanup
from memtool.git.repo import Repo
from memtool.index.library import Library
from memtool.sync import background
from memtool.upkeep import checks
from memtool.upkeep.checks import Problem, as_problem
from memtool.write import indexing


class Diagnosis(NamedTuple):
    """What a check found. `status` is ok, fixed, warning or problem."""

    check: str
    status: str
    detail: str = ""
    fix: str = ""
    fixable: bool = False

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "ok": self.status != "problem"}


Check = Callable[[], Iterable[Problem]]


def _examine(name: str, check: Check, *, fix: bool) -> list[Diagnosis]:
    """Run a check. With `fix`, repair what can be, and run it again to see what is left."""
    problems, fixed = _run(check), []
    if fix and (repairable := [problem for problem in problems if problem.repair]):
        failed = []
        for repair in filter(None, (problem.repair for problem in repairable)):
            try:
                repair()
            except (MemtoolError, OSError) as error:
                failed.append(as_problem(explained(error)))
        problems = [*_run(check), *failed]
        left = {problem.cause for problem in problems}
        fixed = [Diagnosis(name, "fixed", a.cause) for a in repairable if a.cause not in left]
    found = [
        Diagnosis(name, "warning" if a.minor else "problem", a.cause, a.fix, bool(a.repair))
        for a in problems
    ]
    return [*fixed, *found] or [Diagnosis(name, "ok")]


def _run(check: Check) -> list[Problem]:
    try:
        return list(check())
    except (MemtoolError, OSError) as error:
        return [as_problem(explained(error))]


def doctor(ctx: Context, *, fix: bool = False) -> list[Diagnosis]:
    """Check the store and what surrounds it. `fix` repairs what is safe to repair."""

    def each(check: Callable[[Repo], Iterable[Problem]]) -> Check:
        return lambda: [found for repo in ctx.repos().values() for found in check(repo)]

    def reading(check: Callable[[Library], Iterable[Problem]]) -> Check:
        return lambda: ctx.read(lambda library: [*check(library)])

    basic: dict[str, Check] = {
        "permissions": partial(checks.permissions, ctx.repo),
        "location": partial(checks.cloud_folder, ctx.repo),
        "lock": each(checks.locks),
        "objects": each(checks.objects),
        "commit": each(checks.commits),
        "git": each(partial(checks.repository, resume=partial(cleanup.resume, ctx))),
        "hook": each(checks.hook),
        "usage": partial(checks.usage_record, ctx.repo),
        "capture": partial(checks.capture, ctx.repo),
        "repository": partial(checks.turned_off, ctx.cwd),
        "failures": partial(checks.recent_failures, ctx.repo),
    }
    needing_settings: dict[str, Check] = {
        "index": reading(partial(checks.index, rebuild=partial(indexing.reindex, ctx))),
        "model": lambda: checks.embedding(ctx.settings),
        "files": reading(checks.contents),
        "sync": lambda: checks.remotes(background.standing(ctx)),
        "moves": reading(checks.unfinished_moves),
        "forks": reading(checks.open_disputes),
        "projects": reading(lambda library: checks.project_identities(library, ctx.checkout())),
    }
    findings = _examine("settings", partial(checks.configuration, ctx.repo), fix=fix)
    wanted = (
        (basic if ctx.repo.git_dir.exists() else {})
        | (needing_settings if findings[0].status == "ok" else {})
        | {"clients": partial(checks.assistants, ctx.cwd)}
    )
    for name, check in wanted.items():
        findings += _examine(name, check, fix=fix)
    return findings
