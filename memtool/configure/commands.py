"""The `config` command: show, set and unset settings."""

from typing import Any

from memtool import files
from memtool.context import Context
from memtool.embedding import model
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.format.memory import PERSONAL
from memtool.git import log
from memtool.store import routes, settings_file, transaction
from memtool.write import indexing

_ROUTE = "project_stores."


def config(
    ctx: Context, name: str | None = None, value: object = None, *, local: bool = False
) -> Any:
    """Every setting, or one. With a `value`, set it first."""
    if name is None:
        return ctx.settings
    settings_file.definition(name)
    if value is not None:
        _configure(ctx, name, value, local)
    if name in ctx.settings:
        return ctx.settings[name]
    project = _routed_name(ctx, name.removeprefix(_ROUTE))
    return ctx.settings["project_stores"].get(project)


def config_unset(ctx: Context, name: str, *, local: bool = False) -> None:
    """Return a setting to its default."""
    _configure(ctx, name, None, local)


def _configure(ctx: Context, name: str, value: object, local: bool) -> None:
    if name == "format":
        raise MemtoolError("`format` describes the store, and cannot be set")
    if name.startswith(_ROUTE):
        project = _routed_name(ctx, name.removeprefix(_ROUTE))
        name = _ROUTE + project
        value = str(value).lower() if value else None
        _bind_route(ctx, project, value)
    is_model_folder = False
    if name == "embedding.model" and value:
        if (ctx.cwd / str(value) / "config.json").exists():
            value = str((ctx.cwd / str(value)).resolve())
        is_model_folder = bool(model.source_folder(str(value)))

    _write(ctx, name, value, local=local or is_model_folder)
    ctx.reload()
    if is_model_folder:
        indexing.install_model(ctx)
    elif name.startswith("embedding.") and model.state(ctx.settings) == "missing":
        ctx.notify("keywords only until `memtool init` has fetched the model")


def _write(ctx: Context, name: str, value: object, *, local: bool) -> None:
    """Write to the local file if asked to, if the setting is local, or if it is set there now."""
    local_file = ctx.root / layout.LOCAL_CONFIG
    with transaction.begin(ctx.repo) as tx:
        overrides = files.read(local_file) or b""
        without_it = settings_file.assign(layout.LOCAL_CONFIG, overrides, name, None)
        if local or without_it != overrides or settings_file.definition(name).get("x-local"):
            changed = settings_file.assign(layout.LOCAL_CONFIG, overrides, name, value)
            files.write(local_file, changed)
            return
        before = tx.read(layout.CONFIG) or b""
        after = settings_file.assign(layout.CONFIG, before, name, value)
        if after != before:
            tx.write(layout.CONFIG, after)
            tx.commit(log.Message("config", name, actor=ctx.actor))


def _routed_name(ctx: Context, project: str) -> str:
    """A project's name as `project_stores` spells it, if it is there already."""
    for name in ctx.settings["project_stores"]:
        if layout.slug(name) == layout.slug(project):
            return str(name)
    return layout.project_slug(project)


def _bind_route(ctx: Context, project: str, store: str | None) -> None:
    """Tie a route to the repository that its name means now."""
    if not store or store == PERSONAL:
        routes.bind(ctx.repo, project, None)
        return
    ctx.repo_of(store)  # refuses a store that does not exist
    stores = ctx.library().projects
    checkout = ctx.checkout()
    current = layout.slug(ctx.using(named_project="").project or "")
    is_here = layout.slug(project) in (checkout.name, current)
    meant = routes.entry(project, stores[store])
    if not meant:
        meant = checkout.identities if is_here else routes.entry(project, stores[PERSONAL])
    routes.bind(ctx.repo, project, meant)
    if not meant and not is_here:
        ctx.notify(f"{project} is not known yet, and will mean the first such repository to write")
    elif is_here and not routes.for_checkout(ctx.repo, {project: store}, checkout, stores):
        ctx.notify(f"in {store}, {project} is another repository; this one is not routed there")
