"""Which store and which project a write goes to."""

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import audience, layout
from memtool.format.memory import PERSONAL, Memory
from memtool.store import project_file, projects, routes
from memtool.store.transaction import Transaction


def store_for(ctx: Context, project: str | None, memory: Memory | None = None) -> str:
    """The store that `project_stores` sends a write to. What is personal is never sent."""
    chosen: dict[str, str] = ctx.settings["project_stores"]
    if not chosen:
        return PERSONAL
    stores, checkout = ctx.library().projects, ctx.checkout()
    if name := project or ctx.named_project or (not checkout.name and ctx.project):
        store = routes.for_name(ctx.repo, chosen, name, stores)
    else:
        store = (routes.for_checkout(ctx.repo, chosen, checkout, stores) or ("", PERSONAL))[1]
    if store != PERSONAL and memory and audience.is_personal(memory):
        ctx.notify(f"this is personal, so it stays out of {store}; --store {store} shares it")
        return PERSONAL
    return store


def project_for(ctx: Context, tx: Transaction, store: str, named: str | None) -> str | None:
    """The project to write to. A write from a repository records which repository it is."""
    library = ctx.library().in_project(named) if named else ctx.library()
    project, stores, checkout = library.view(store).scope.project, library.projects, ctx.checkout()
    known, linked = stores[store], projects.matches(checkout, stores[PERSONAL])
    if linked and store != PERSONAL and not checkout.name:  # a linked folder, or one inside it
        checkout = checkout._replace(name=linked[0], identities=stores[PERSONAL][linked[0]])
    if not (project and checkout.name):
        return project
    own = projects.matches(checkout, known)
    if not own and not projects.is_identified(known.get(project, {})):
        elsewhere = (named or ctx.named_project) and layout.slug(project) != checkout.name
        own = [] if elsewhere else [project]
    for name in own if project in own else ():
        project_file.record_writer(tx, name, checkout, known.get(name, {}))
    return project


def refuse_personal(new: Memory, old: Memory) -> None:
    """Replacing a team's memory must not carry a personal text into the team's store."""
    if old.store != PERSONAL and audience.is_personal(new) and not audience.is_personal(old):
        sharing = f"memtool supersede {old.short_id} TEXT --store {old.store}"
        fix = f"`memtool add TEXT` keeps it to yourself; `{sharing}` shares it"
        raise MemtoolError(f"this is personal, and {old.short_id} is a team's memory", fix)
