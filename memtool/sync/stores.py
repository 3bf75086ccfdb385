"""Make a store, and mount team stores in it: `init` and `store add`, `list` and `remove`."""

import os
import re
from typing import Any

from memtool import files, state
from memtool.configure.commands import config_unset
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.format.memory import PERSONAL
from memtool.git import remote, urls
from memtool.site import out_folder
from memtool.store import create, githook, transaction
from memtool.sync import known_teams
from memtool.sync.commands import refuse_shared_remote, take_in
from memtool.write import indexing


class Unsynced(MemtoolError):
    """A team store holds work that its remote lacks."""


def store_add(ctx: Context, name: str, url: str) -> dict[str, Any]:
    """Mount a team's repository beside the personal store. An empty one gets the template."""
    name, url = _store_name(name), urls.absolute(url, ctx.cwd)
    refuse_shared_remote(ctx, name, url)
    mounts = ctx.root / layout.MOUNTS
    with files.locked(state.lock(ctx.repo, "mounts"), transaction.WRITE_PATIENCE):
        if name not in ctx.repos():
            partial = mounts / f".{name}"  # unseen by reads until it is whole
            create.remove(partial)
            create.clone(url, partial)
            create.create(partial, team=True)
            partial.rename(mounts / name)
        elif not urls.same(url, remote.url_of(ctx.repo_of(name)) or ""):
            fix = f"choose another name, or run `memtool sync --store {name} --remote URL`"
            raise MemtoolError(f"there is a store called {name} already", fix)
    take_in(ctx, name)
    known_teams.record(ctx)
    indexing.refresh(ctx)
    if problem := githook.problem(ctx.repo_of(name)):
        ctx.notify(str(problem))
    return next(row for row in store_list(ctx) if row["name"] == name)


def store_list(ctx: Context) -> list[dict[str, Any]]:
    """Each store, its remote, its live memories, and the projects that write to it."""
    repos, chosen = ctx.repos(), ctx.settings["project_stores"]
    live = ctx.read(
        lambda library: {s: library.only(s).within(all_projects=True).count() for s in repos}
    )
    return [
        {
            "name": name,
            "path": str(repo.root),
            "url": urls.shown(remote.url_of(repo) or "") or None,
            "live": live[name],
            "projects": sorted(project for project in chosen if chosen[project] == name),
        }
        for name, repo in repos.items()
    ]


def store_remove(ctx: Context, name: str, *, force: bool = False) -> None:
    """Delete this machine's copy of a team store. Only `force` gives up unsynced work."""
    name = _store_name(name)
    repo = ctx.repo_of(name)
    with transaction.exclusive(repo):
        unsent = ("rev-list", "-1", "--min-parents=1", "--all", "--not", "--remotes")
        if not force and (repo.text(*unsent) or repo.uncommitted()):
            fix = f"commit and run `memtool sync --store {name}`, or pass --yes to lose it"
            raise Unsynced(f"{name} holds work that its remote lacks", fix)
        out_folder.erase(repo)
    for project, store in ctx.settings["project_stores"].items():
        if store == name:
            config_unset(ctx, f"project_stores.{project}")
    known_teams.drop(ctx, name)
    create.remove(repo.root.rename(repo.root.with_name(f".{os.urandom(6).hex()}")))


def _mount_if_team(ctx: Context, url: str) -> bool:
    """Mount a team's repository beside the personal store, which is made if there is none."""
    url = urls.absolute(url, ctx.cwd)
    repos = ctx.repos() if ctx.repo.git_dir.exists() and ctx.repo.head() else {}
    known = [n for n, repo in repos.items() if urls.same(url, remote.url_of(repo) or "?")]
    if PERSONAL in known or not (known or remote.has_file(url, create.TEAM)):
        return False
    name = layout.slug(re.split(r"[/\\:]", url.rstrip("/\\").removesuffix(".git"))[-1])
    name = known[0] if known else "team" if name in ("", PERSONAL) else name
    create.create(ctx.root)
    store_add(ctx, name, url)
    ctx.notify(
        f"this is a team's store, so it is mounted as {name}, beside a personal store of your "
        f'own; `memtool add --store {name} "…"` writes to it'
    )
    return True


def _store_name(name: str) -> str:
    slug = layout.slug(name)
    if slug == PERSONAL:
        raise MemtoolError("`personal` is your own store", "name a team store")
    if not slug or slug != name.lower():
        raise MemtoolError(f"{name!r} is not a store name", "use letters, digits and dashes")
    return slug


def init(ctx: Context, *, clone: str | None, model: bool) -> None:
    """Make or clone the personal store. If `clone` is a team's store, it is mounted instead."""
    if clone and _mount_if_team(ctx, clone):
        clone = None
    if clone:
        create.clone(clone, ctx.root)
    create.create(ctx.root)
    for name, repo in ctx.repos().items():
        if name != PERSONAL:
            githook.install(repo)
        if problem := githook.problem(repo):
            ctx.notify(str(problem))
    if model:
        indexing.install_model(ctx)
    if clone:
        take_in(ctx, PERSONAL)
    indexing.refresh(ctx)
