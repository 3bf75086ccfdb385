"""Make a store, and mount team stores in it: `init` and `store add`, `list` and `remove`."""

import os
import re
from typing import TypedDict

from memtool import files, state
from memtool.configure.commands import config_unset
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.format.memory import PERSONAL
from memtool.git import remote, urls
from memtool.git.repo import Repo
from memtool.site import out_folder
from memtool.store import create, githook, team_file, told, transaction
from memtool.sync import joining, known_teams, one_store
from memtool.text import short_hash
from memtool.write import indexing


class Unsynced(MemtoolError):
    """A team store holds work that its remote lacks."""


class StoreSummary(TypedDict):
    """A store, with its number of `live` memories and the `projects` that are shared with it.

    A `joined` store serves only the repositories that name it.
    """

    name: str
    path: str
    url: str | None
    live: int
    projects: list[str]
    joined: bool


def store_add(ctx: Context, name: str | None = None, url: str | None = None) -> StoreSummary:
    """Mount a team's repository beside the personal store. An empty one gets the template.

    Without `url`, it joins the store that this repository names in `.memtool.yaml`. That store
    then serves only the repositories that name it.
    """
    if url is None:
        return _join(ctx, name)
    url = urls.absolute(url, ctx.cwd)
    return _mount(ctx, _free_name(ctx, url) if name is None else name, url, joined=False)


def _join(ctx: Context, name: str | None) -> StoreSummary:
    url = team_file.read(ctx.checkout())
    if url is None:
        fix = "give the team's repository: `memtool store add NAME URL`"
        raise MemtoolError(f"this folder is in no repository that has {team_file.NAME}", fix)
    mounted = joining.store_with(ctx, url)
    if mounted and mounted != PERSONAL:
        return _summary(ctx, mounted)
    summary = _mount(ctx, name or _free_name(ctx, url), url, joined=True)
    joining.mark_offered(ctx, url)  # so that removing the store does not bring the offer back
    return summary


def _free_name(ctx: Context, url: str) -> str:
    """`team`, or if that is taken, a name that comes from the URL."""
    taken = ctx.repos()
    for name in ("team", _name_in(url)):
        if name not in taken:
            return name
    return f"team-{short_hash(url, 6)}"


def _mount(ctx: Context, name: str, url: str, *, joined: bool) -> StoreSummary:
    name = _store_name(name)
    one_store.refuse_shared_remote(ctx, name, url)
    mounts = ctx.root / layout.MOUNTS
    with files.locked(state.lock(ctx.repo, "mounts"), transaction.LOCK_TIMEOUT):
        if name not in ctx.repos():
            partial = mounts / f".{name}"  # unseen by reads until it is whole
            create.remove(partial)
            create.clone(url, partial)
            create.create(partial, team=True)
            told.begin(Repo(partial))
            if joined:
                team_file.mark_joined(Repo(partial), url)
            partial.rename(mounts / name)
        elif not urls.same(url, remote.url_of(ctx.repo_of(name)) or ""):
            fix = f"choose another name, or run `memtool sync --store {name} --remote URL`"
            raise MemtoolError(f"there is a store called {name} already", fix)
        elif not joined and team_file.joined_url(ctx.repo_of(name)):
            state.JOINED.of(ctx.repo_of(name)).unlink()
            ctx.notify(f"{name} now serves every folder, and not only repositories that name it")
    one_store.prepare_clone(ctx, name)
    known_teams.record(ctx)
    indexing.refresh(ctx)
    _report_hook_problem(ctx, ctx.repo_of(name))
    return _summary(ctx, name)


def store_list(ctx: Context) -> list[StoreSummary]:
    """The personal store, then each team's."""
    return [_summary(ctx, name) for name in ctx.repos()]


def _summary(ctx: Context, name: str) -> StoreSummary:
    repo = ctx.repo_of(name)
    routes = ctx.settings["project_stores"]
    return StoreSummary(
        name=name,
        path=str(repo.root),
        url=urls.shown(remote.url_of(repo) or "") or None,
        live=ctx.read(lambda library: library.only(name).within(all_projects=True).count()),
        projects=sorted(project for project in routes if routes[project] == name),
        joined=team_file.joined_url(repo) is not None,
    )


def _report_hook_problem(ctx: Context, repo: Repo) -> None:
    problem = githook.problem(repo)
    if problem:
        ctx.notify(str(problem))


def store_remove(ctx: Context, name: str, *, force: bool = False) -> None:
    """Delete this machine's copy of a team store. Only `force` gives up unsynced work."""
    name = _store_name(name)
    repo = ctx.repo_of(name)
    with transaction.exclusive(repo):
        # The first commit is only the template, and memtool's own refs hold what was undone.
        refs = ("--exclude=refs/memtool/*", "--all", "--not", "--remotes")
        has_unsent = bool(repo.text("rev-list", "-1", "--min-parents=1", *refs))
        if not force and (has_unsent or repo.uncommitted()):
            fix = f"commit and run `memtool sync --store {name}`, or pass --yes to lose it"
            raise Unsynced(f"{name} holds work that its remote lacks", fix)
        out_folder.erase(repo)
    for project, store in ctx.settings["project_stores"].items():
        if store == name:
            config_unset(ctx, f"project_stores.{project}")
    known_teams.drop(ctx, name)
    # Reads ignore a hidden folder, so none of them sees the store half deleted.
    hidden = repo.root.rename(repo.root.with_name(f".{os.urandom(6).hex()}"))
    create.remove(hidden)


def _team_name_for(ctx: Context, url: str) -> str | None:
    """The name to mount this remote under, or None if it is not a team's store."""
    if ctx.repo.git_dir.exists() and ctx.repo.head():
        for name, repo in ctx.repos().items():
            known = remote.url_of(repo)
            if known and urls.same(url, known):
                return None if name == PERSONAL else name
    if not remote.has_file(url, create.TEAM):
        return None
    return _name_in(url)


def _name_in(url: str) -> str:
    """A store's name, made from the last part of its URL."""
    last_part = re.split(r"[/\\:]", url.rstrip("/\\").removesuffix(".git"))[-1]
    name = layout.slug(last_part)
    return "team" if name in ("", PERSONAL) else name


def _mount_beside_personal(ctx: Context, name: str, url: str) -> None:
    """Mount a team's repository beside the personal store, which is made if there is none."""
    create.create(ctx.root)
    store_add(ctx, name, url)
    ctx.notify(
        f"this is a team's store, so it is mounted as {name}, beside a personal store of your "
        f'own; `memtool add --store {name} "…"` writes to it'
    )


def _store_name(name: str) -> str:
    slug = layout.slug(name)
    if slug == PERSONAL:
        raise MemtoolError("`personal` is your own store", "name a team store")
    if not slug or slug != name.lower():
        raise MemtoolError(f"{name!r} is not a store name", "use letters, digits and dashes")
    return slug


def init(ctx: Context, *, clone: str | None, model: bool) -> None:
    """Make or clone the personal store. If `clone` is a team's store, it is mounted instead."""
    if clone:
        url = urls.absolute(clone, ctx.cwd)
        team = _team_name_for(ctx, url)
        if team:
            _mount_beside_personal(ctx, team, url)
            clone = None
    if clone:
        create.clone(clone, ctx.root)
    create.create(ctx.root)
    for name, repo in ctx.repos().items():
        if name != PERSONAL:
            githook.install(repo)
        _report_hook_problem(ctx, repo)
    if model:
        indexing.install_model(ctx)
    if clone:
        one_store.prepare_clone(ctx, PERSONAL)
    indexing.refresh(ctx)
