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


def config(
    ctx: Context, name: str | None = None, value: object = None, *, local: bool = False
) -> Any:
    """Every setting, or one. With a `value`, set it first."""
    if name is None:
        return ctx.settings
    settings_file.definition(name)
    if value is not None:
        _configure(ctx, name, value, local)
    group, _, key = name.partition(".")
    if name in ctx.settings:
        return ctx.settings[name]
    routed = ctx.settings[group]
    return next((routed[p] for p in routed if layout.slug(p) == layout.slug(key)), None)


def config_unset(ctx: Context, name: str, *, local: bool = False) -> None:
    """Return a setting to its default."""
    _configure(ctx, name, None, local)


def _route(ctx: Context, project: str, store: object) -> tuple[str, object]:
    """Tie a route to the repository that its name means now, and give the setting to write."""
    written = {layout.slug(name): name for name in ctx.settings["project_stores"]}
    project = written.get(layout.slug(project)) or layout.project_slug(project)
    store = store and str(store).lower()
    if not store or store == PERSONAL:
        routes.bind(ctx.repo, project, None)
        return f"project_stores.{project}", store
    ctx.repo_of(str(store))
    stores, checkout = ctx.library().projects, ctx.checkout()
    team, own = (routes.entry(project, stores[name]) for name in (str(store), PERSONAL))
    current = layout.slug(ctx.using(named_project="").project or "")
    is_here = layout.slug(project) in (checkout.name, current)
    routes.bind(ctx.repo, project, team or (checkout.identities if is_here else own))
    if not (team or own or is_here):
        ctx.notify(f"{project} is not known yet, and will mean the first such repository to write")
    elif is_here and not routes.for_checkout(ctx.repo, {project: str(store)}, checkout, stores):
        ctx.notify(f"in {store}, {project} is another repository; this one is not routed there")
    return f"project_stores.{project}", store


def _configure(ctx: Context, name: str, value: object, local: bool) -> None:
    if name == "format":
        raise MemtoolError("`format` describes the store, and cannot be set")
    if name == "embedding.model" and value and (ctx.cwd / str(value) / "config.json").exists():
        value = str((ctx.cwd / str(value)).resolve())
    if name.startswith("project_stores."):
        name, value = _route(ctx, name.partition(".")[2], value)
    folder = name == "embedding.model" and model.source_folder(str(value))
    local_file = ctx.root / layout.LOCAL_CONFIG
    with transaction.begin(ctx.repo) as tx:
        overrides = files.read(local_file) or b""
        overridden = settings_file.assign(layout.LOCAL_CONFIG, overrides, name, None) != overrides
        if local or folder or overridden or settings_file.definition(name).get("x-local"):
            changed = settings_file.assign(layout.LOCAL_CONFIG, overrides, name, value)
            files.write(local_file, changed)
        else:
            before = tx.read(layout.CONFIG) or b""
            tx.write(layout.CONFIG, settings_file.assign(layout.CONFIG, before, name, value))
            if tx.changes[layout.CONFIG] != before:
                tx.commit(log.Message("config", name, actor=ctx.actor))
    ctx.reload()
    if name.startswith("embedding.") and folder:
        indexing.install_model(ctx)
    elif name.startswith("embedding.") and model.state(ctx.settings) == "missing":
        ctx.notify("keywords only until `memtool init` has fetched the model")
