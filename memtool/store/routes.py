"""Which team store a project's writes go to.

The setting `project_stores` is keyed by name, but many repositories may have that name. So each
route stands for one repository: the one that the name meant when the route was set.
"""

from collections.abc import Mapping

from memtool import files, state
from memtool.format import layout
from memtool.format.memory import PERSONAL
from memtool.git.repo import Repo
from memtool.store import projects
from memtool.store.checkouts import Checkout, Identities
from memtool.store.projects import Known


def for_checkout(
    repo: Repo, routes: Mapping[str, str], checkout: Checkout, stores: Mapping[str, Known]
) -> tuple[str, str] | None:
    """The name and the store of the route that covers this checkout."""
    recorded = projects.recorded_for(checkout, stores) if routes else {}
    for name, store in routes.items():
        if meant := _meaning(repo, name, store, stores):
            linked = (stores[s][p] for s in (PERSONAL, store) for p in recorded.get(s, ()))
            certain = [e for e in linked if e is meant or not projects.is_doubtful(e)]
            evidence = [checkout.identities, *certain]
            if any(e is meant or projects.is_same(e, meant) for e in evidence):
                return name, store
        elif checkout.name == layout.slug(name):  # its first write records which one it is
            return name, store
    return None


def for_name(repo: Repo, routes: Mapping[str, str], name: str, stores: Mapping[str, Known]) -> str:
    """The store for a project that the user named."""
    own = entry(name, stores[PERSONAL])
    for routed, store in routes.items():
        meant = _meaning(repo, routed, store, stores)
        if own and meant and (own is meant or projects.is_same(own, meant)):
            return store
        if layout.slug(routed) == layout.slug(name) and not (own and meant):
            return store
    return PERSONAL


def bind(repo: Repo, name: str, identities: Identities | None) -> None:
    """Remember which repository a route stands for. None removes the record."""
    bound = {**_bound(repo), layout.slug(name): identities}
    files.remember(state.ROUTES.of(repo), state.ROUTES.name, {k: v for k, v in bound.items() if v})


def _bound(repo: Repo) -> dict[str, Identities]:
    return files.recall(state.ROUTES.of(repo), state.ROUTES.name) or {}


def _meaning(repo: Repo, name: str, store: str, stores: Mapping[str, Known]) -> Identities | None:
    """The repository that a route stands for: as bound, else the team's, else the user's own."""
    bound = _bound(repo).get(layout.slug(name))
    return bound or entry(name, stores.get(store, {})) or entry(name, stores[PERSONAL])


def entry(name: str, known: Known) -> Identities | None:
    recorded = known.get(projects.named(name, known), {})
    return recorded if projects.is_identified(recorded) else None


def claimed(
    repo: Repo,
    routes: Mapping[str, str],
    checkout: Checkout,
    stores: Mapping[str, Known],
    own: Mapping[str, list[str]],
) -> dict[str, list[str]]:
    """A team's project that no repository has claimed belongs to the one that is routed to it."""
    name, team = for_checkout(repo, routes, checkout, stores) or ("", "")
    if team not in stores or entry(name, stores[team]) or stores[team].keys() & own[team]:
        return {}
    return {team: [projects.named(name, stores[team])]}
