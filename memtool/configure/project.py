"""The `project` commands: `list`, `link`, `split`, `off` and `on`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.git.log import Message
from memtool.index.library import Library
from memtool.store import checkouts, off, project_file, projects
from memtool.write import commits, update


class ProjectRow(TypedDict):
    """One project in one store. `live` counts its live memories."""

    project: str
    store: str
    current: bool
    live: int
    remotes: list[str]
    roots: list[str]
    folders: list[str]


def project_list(ctx: Context) -> list[ProjectRow]:
    """Return each project, with its number of live memories and the evidence that identifies it."""
    return ctx.read(_project_rows)


def _project_rows(library: Library) -> list[ProjectRow]:
    rows = []
    for view in library.within(all_projects=True).views:
        counts = Counter(name for (name,) in view.snapshot.columns(view.scope, "project"))
        for project, identities in sorted(view.snapshot.projects.items()):
            row = ProjectRow(
                project=project,
                store=view.snapshot.store,
                current=project in view.scope.projects,
                live=counts[project],
                remotes=list(identities.get("remotes", [])),
                roots=list(identities.get("roots", [])),
                folders=list(identities.get("folders", [])),
            )
            rows.append(row)
    return rows


def project_link(ctx: Context, name: str, *, store: str = PERSONAL) -> str:
    """Tie the working repository, or plain folder, to a project and to no other."""
    checkout = ctx.checkout()
    if checkout.root.is_relative_to(ctx.root) or name.lower() == "global":
        raise MemtoolError("neither the store nor `global` is a project", "run it in a project")
    with commits.writing(ctx, store) as tx:
        stores = ctx.library().projects
        known = stores[store]
        target = projects.named(name, known)
        recorded = known.get(target, {})
        current = projects.matches(checkout, known)

        same_name = [other[target] for other in stores.values() if target in other]
        if not same_name:
            ctx.notify(f"{target} is a new project")

        evidence = projects.to_record(checkout, shared=store != PERSONAL)
        if store == PERSONAL and not projects.is_identified(recorded):
            # With a team's evidence copied, the link holds for its project without telling it.
            for theirs in same_name:
                for key in ("remotes", "remote_hashes", "clones"):
                    evidence.setdefault(key, []).extend(theirs.get(key, ()))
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
    ctx.repo_of(store)  # refuses an unknown store
    known = ctx.library().projects[store]
    if projects.named(name, known) in known:
        raise MemtoolError(f"there is a project called {name} already", "choose a new name")
    # Names are resolved first, while they still mean the old project's memories.
    ids = [ctx.find(ref).id for ref in refs]
    target = project_link(ctx.using(notify=lambda remark: None), name, store=store)
    if not ids:
        return []
    return update.update(ctx, ids, project=target)


def project_off(ctx: Context) -> Path:
    """Stop the hook, capture and assistants' writes in the working repository; return its root."""
    checkout = ctx.checkout()
    if not checkout.is_repository:
        raise MemtoolError("this folder is not in a project's git repository", "run it in one")
    off.turn_off(ctx.repo, checkout.root)
    return checkout.root


def project_on(ctx: Context) -> Path:
    """Take back `project_off`, and return the repository's root.

    What was said there in the meantime is never captured.
    """
    root = checkouts.root_of(ctx.cwd.resolve())
    if root is None:
        raise MemtoolError("this folder is not in a git repository", "run it in one")
    off.turn_on(ctx.repo, root)
    outer = checkouts.turned_off(root)
    if outer is not None:
        cause = f"this is a submodule of {outer}, where memtool is off"
        raise MemtoolError(cause, "run `memtool project on` there")
    return root
