"""Which memories `share` offers to which team, and the user's earlier refusals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.format.refs import InSeveralStores
from memtool.git import remote
from memtool.git.log import Message
from memtool.index import predecessors
from memtool.index.library import Library
from memtool.store import lifecycle, projects, routes, team_file
from memtool.write import commits, transfer


class Offer(NamedTuple):
    """A personal memory, with the `path` and the whole `file` that the team `store` would get."""

    memory: Memory
    store: str
    path: str
    file: str

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.memory.id,
            "title": self.memory.title,
            "store": self.store,
            "path": self.path,
            "file": self.file,
        }


def share_offers(ctx: Context, *refs: str, store: str | None = None) -> list[Offer]:
    """What a team would get of these memories; with none named, of this project's undecided ones.

    It changes nothing.
    """
    team = _team(ctx, store, is_named=bool(refs))
    with commits.writing_all(ctx, {PERSONAL, team}) as transactions:
        if refs:
            memories = named(ctx, refs)
        else:
            memories = ctx.read(lambda library: _undecided(ctx, library.only(PERSONAL), team))
        edited = set(ctx.repo.uncommitted())  # `trial.add` refuses these, one by one
        committed = [memory.path for memory in memories if memory.path not in edited]
        lifecycle.read_all(transactions[PERSONAL], committed)
        trial = transfer.Transfer(ctx, transactions[PERSONAL], transactions[team], team)
        offers = []
        for memory in memories:
            try:
                copy = trial.add(memory)
            except MemtoolError as error:
                if refs:
                    raise
                ctx.notify(f"{memory.short_id} is not offered: {error}")
                continue
            offers.append(Offer(memory, team, copy.memory.path, copy.file))
    return offers


def share_decline(ctx: Context, *offers: Offer) -> None:
    """Remember not to offer these memories, or what replaces them, to their team again."""
    with commits.writing(ctx, PERSONAL) as tx:
        for offer in offers:
            path = routes.refusal(offer.store, offer.memory.id)
            if tx.read(path) is None:
                tx.write(path, b"")
        if tx.changes:
            tx.commit(Message("decline", "keep memories personal", actor=ctx.author))


def named(ctx: Context, refs: Sequence[str]) -> list[Memory]:
    """The live personal memories that these REFs mean, each once."""
    found = {}
    for ref in refs:
        memory = _find_personal(ctx, ref)
        if not memory.active:
            raise MemtoolError(f"{memory.short_id} is {memory.status}", "name a live memory")
        found[memory.id] = memory
    return list(found.values())


def _find_personal(ctx: Context, ref: str) -> Memory:
    try:
        memory = ctx.find(ref)
    except InSeveralStores:  # as after an interrupted `share`, which this one finishes
        return ctx.read(lambda library: library.only(PERSONAL).find(ref, ctx.cwd))
    if memory.store != PERSONAL:
        fix = f"`memtool sync --store {memory.store}` sends whatever that team lacks"
        raise MemtoolError(f"{memory.short_id} is in {memory.store} already", fix)
    return memory


def _team(ctx: Context, store: str | None, *, is_named: bool) -> str:
    """The store that was named, else the route, else the repository's, else the only one."""
    teams = [name for name in ctx.repos() if name != PERSONAL]
    if not teams:
        raise MemtoolError("there is no team store", "add one: `memtool store add NAME URL`")
    store = store.lower() if store else _routed(ctx)
    if store == PERSONAL:
        raise MemtoolError("`personal` is your own store", "name a team store")
    if store:
        if not ctx.is_served_by(ctx.repo_of(store)):
            ctx.notify(f"this folder does not name {store}, so what you share is not read here")
        return store
    teams = [team for team in teams if ctx.is_served_by(ctx.repo_of(team))]
    named_here = [team for team in teams if _is_named_here(ctx, team)]
    if named_here and not ctx.named_project:
        return named_here[0]
    if not is_named:  # a whole project is offered only to a team that is known to work on it
        stores = ctx.library().projects
        teams = [team for team in teams if projects.matches(ctx.checkout(), stores[team])]
    if len(teams) == 1:
        return teams[0]
    route = f"memtool config project_stores.{ctx.project or 'PROJECT'} NAME"
    fix = f"give --store NAME, or choose once for this project with `{route}`"
    raise MemtoolError("it is not clear which team to share with", fix)


def _is_named_here(ctx: Context, team: str) -> bool:
    """Whether this repository's `.memtool.yaml` names the store."""
    repo = ctx.repo_of(team)
    url = team_file.joined_url(repo) or remote.url_of(repo)
    return url is not None and team_file.any_names([ctx.checkout()], url)


def _routed(ctx: Context) -> str | None:
    """The team that the setting `project_stores` names for this project."""
    chosen: dict[str, str] = ctx.settings["project_stores"]
    stores = ctx.library().projects
    checkout = ctx.checkout()
    name = ctx.named_project
    if not name and not checkout.name:
        name = ctx.project
    if name:
        store = routes.for_name(ctx.repo, chosen, name, stores)
    else:
        route = routes.for_checkout(ctx.repo, chosen, checkout, stores)
        store = route.store if route else PERSONAL
    return None if store == PERSONAL else store


def _undecided(ctx: Context, personal: Library, team: str) -> list[Memory]:
    """This project's live memories, oldest first, less the private and the declined ones."""
    project = ctx.project
    if not project:
        raise MemtoolError("this folder is in no project", "name the memories to share")
    refusals = {entry.path for entry in ctx.repo.tree("HEAD", routes.REFUSALS)}
    memories = []
    for memory in personal.select():
        if memory.project != project or memory.is_private:
            continue
        chain = predecessors.chain(personal.everything(), memory)
        if not any(routes.refusal(team, version.id) in refusals for version in chain):
            memories.append(memory)
    return sorted(memories, key=lambda memory: (memory.created, memory.path))
