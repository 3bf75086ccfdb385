"""The `project` commands: `list`, `link`, `split`, `off` and `on`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.git.log import Message
from memtool.index.library import Library
from memtool.store import checkouts, project_file, projects
from memtool.write import commits, update


def project_list(ctx: Context) -> list[dict[str, Any]]:
    """Each project, with its number of live memories and the evidence that identifies it."""

    def run(library: Library) -> list[dict[str, Any]]:
        return [
            {
                "project": project,
                "store": snapshot.store,
                "current": project in scope.projects,
                "live": counts.get(project, 0),
                **{k: identities.get(k, []) for k in ("remotes", "roots", "folders")},
            }
            for _, snapshot, scope in library.within(all_projects=True).views
            for counts in [Counter(name for (name,) in snapshot.columns(scope, "project"))]
            for project, identities in sorted(snapshot.projects.items())
        ]

    return ctx.read(run)


def project_link(ctx: Context, name: str, *, store: str = PERSONAL) -> str:
    """Tie the working repository, or plain folder, to a project and to no other."""
    checkout = ctx.checkout()
    if checkout.root.is_relative_to(ctx.root) or name.lower() == "global":
        raise MemtoolError("neither the store nor `global` is a project", "run it in a project")
    with commits.writing(ctx, store) as tx:
        stores = ctx.library().projects
        known, evidence = stores[store], projects.to_record(checkout, shared=store != PERSONAL)
        target, current = projects.named(name, known), projects.matches(checkout, known)
        recorded = known.get(target, {})
        teams = [team[target] for team in stores.values() if target in team]
        if not teams:
            ctx.notify(f"{target} is a new project")
        if store == PERSONAL and not projects.is_identified(recorded):
            for team in teams:  # the link then holds for the team's project, without telling it
                for key in ("remotes", "remote_hashes", "clones"):
                    evidence[key] = [*evidence.get(key, ()), *team.get(key, ())]
        verified = target in current or not projects.is_doubtful(recorded)
        project_file.record(tx, target, evidence, verified=verified)
        for project in current:
            if project != target:
                project_file.release(tx, project, checkout)
                ctx.notify(
                    f"{project} keeps its memories; `memtool move REF --to {target}` moves one here"
                )
        if tx.changes:
            tx.commit(Message("link", f"project {target}", actor=ctx.actor))
    return target


def project_split(
    ctx: Context, name: str, refs: Iterable[str] = (), *, store: str = PERSONAL
) -> list[Memory]:
    """Give the working repository a new project, and move these memories to it."""
    ctx.repo_of(store)
    known = ctx.library().projects[store]
    if projects.named(name, known) in known:
        raise MemtoolError(f"there is a project called {name} already", "choose a new name")
    ids = [ctx.find(ref).id for ref in refs]
    target = project_link(ctx.using(notify=lambda remark: None), name, store=store)
    return update.update(ctx, ids, project=target) if ids else []


def project_off(ctx: Context) -> Path:
    """Stop the hook, capture and assistants' writes in the working repository; give its folder."""
    checkout = ctx.checkout()
    if not checkout.is_repository:
        raise MemtoolError("this folder is not in a project's git repository", "run it in one")
    checkouts.off_marker(checkout.root).touch()
    return checkout.root


def project_on(ctx: Context) -> Path:
    """Take back `project_off`, and give the repository's folder."""
    root = checkouts.root_of(ctx.cwd.resolve())
    if not root:
        raise MemtoolError("this folder is not in a git repository", "run it in one")
    checkouts.off_marker(root).unlink(missing_ok=True)
    if outer := checkouts.turned_off(root):
        cause = f"this is a submodule of {outer}, where memtool is off"
        raise MemtoolError(cause, "run `memtool project on` there")
    return root
