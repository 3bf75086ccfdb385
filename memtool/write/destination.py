"""Which project a write goes to, and the checks on one that goes to a team's store."""

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.format.memory import PERSONAL, Memory
from memtool.store import project_file, projects
from memtool.store.checkouts import Checkout
from memtool.store.transaction import Transaction


def project_for(ctx: Context, tx: Transaction, store: str, named: str | None) -> str | None:
    """The project to write to. A write from a repository records which repository it is."""
    library = ctx.library()
    if named:
        library = library.in_project(named)
    project = library.view(store).scope.project
    checkout = _checkout_to_record(ctx, store, library.projects[PERSONAL])
    if not project or not checkout.name:
        return project

    known = library.projects[store]
    own = projects.matches(checkout, known)
    if not own and not projects.is_identified(known.get(project, {})):
        # The first repository to write claims a project, unless the user named another one.
        is_named = bool(named or ctx.named_project)
        if not is_named or layout.slug(project) == checkout.name:
            own = [project]
    if project in own:
        for name in own:
            project_file.record_writer(tx, name, checkout, known.get(name, {}))
    return project


def _checkout_to_record(ctx: Context, store: str, personal: projects.Known) -> Checkout:
    """For a team, a plain folder takes the identity of the personal project it is linked to."""
    checkout = ctx.checkout()
    if store == PERSONAL or checkout.name:
        return checkout
    linked = projects.matches(checkout, personal)
    if not linked:
        return checkout
    return checkout._replace(name=linked[0], identities=personal[linked[0]])


def refuse_private(new: Memory, old: Memory) -> None:
    """Refuse to put one user's or one conversation's text in place of a team's open memory."""
    if old.store != PERSONAL and new.is_private and not old.is_private:
        sharing = f"memtool supersede {old.short_id} TEXT --store {old.store}"
        fix = f"`memtool add TEXT` keeps it to yourself; `{sharing}` shares it"
        raise MemtoolError(f"this is personal, and {old.short_id} is a team's memory", fix)


def announce_if_shared(ctx: Context, memory: Memory) -> None:
    """Tell the user that a write went to a team's store, which they did not name."""
    if memory.store != PERSONAL:
        ctx.notify(
            f"{memory.short_id} is in {memory.store}, so the team gets it at the next sync\n"
            "  To take it back before then: memtool undo"
        )
