"""Routes: to which team store `share` offers a project's memories. A route sends nothing itself.

The setting `project_stores` is keyed by name, but many repositories may have that name. So each
route stands for one repository: the one that the name meant when the route was set.
"""

from collections.abc import Mapping
from typing import NamedTuple

from memtool import files, state
from memtool.format import layout
from memtool.format.memory import PERSONAL
from memtool.git.repo import Repo
from memtool.store import projects
from memtool.store.checkouts import Checkout, Identities
from memtool.store.projects import Known

REFUSALS = "not-shared"


class Route(NamedTuple):
    """One entry of `project_stores`."""

    project: str
    store: str


def refusal(team: str, memory_id: str) -> str:
    """The empty file, committed to the personal store, that keeps a memory from being offered."""
    return f"{REFUSALS}/{team}.{memory_id}.md"


def for_checkout(
    repo: Repo, routes: Mapping[str, str], checkout: Checkout, stores: Mapping[str, Known]
) -> Route | None:
    """The route that covers this checkout."""
    for name, store in routes.items():
        route = Route(name, store)
        meant = _repository_of(repo, route, stores)
        if meant and _is_checkout_of(meant, route, checkout, stores):
            return route
        if not meant and checkout.name == layout.slug(name):  # no repository has that name yet
            return route
    return None


def for_name(repo: Repo, routes: Mapping[str, str], name: str, stores: Mapping[str, Known]) -> str:
    """The store for a project that the user named."""
    own = entry(name, stores[PERSONAL])
    for routed, store in routes.items():
        meant = _repository_of(repo, Route(routed, store), stores)
        if own and meant:
            if own is meant or projects.is_same(own, meant):
                return store
        elif layout.slug(routed) == layout.slug(name):
            return store
    return PERSONAL


def bind(repo: Repo, name: str, identities: Identities | None) -> None:
    """Remember which repository a route stands for. None removes the record."""
    bound = _bound(repo)
    if identities:
        bound[layout.slug(name)] = identities
    else:
        bound.pop(layout.slug(name), None)
    files.write_json(state.ROUTES.of(repo), state.ROUTES.name, bound)


def entry(name: str, known: Known) -> Identities | None:
    """The evidence of which repository a store's project is, if it has any."""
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
    route = for_checkout(repo, routes, checkout, stores)
    if route is None or route.store not in stores:
        return {}
    team = stores[route.store]
    has_a_project = any(name in team for name in own[route.store])
    if has_a_project or entry(route.project, team):
        return {}
    return {route.store: [projects.named(route.project, team)]}


def _is_checkout_of(
    meant: Identities, route: Route, checkout: Checkout, stores: Mapping[str, Known]
) -> bool:
    """Whether the checkout is that repository, by its own evidence or by a project's."""
    if projects.is_same(checkout.identities, meant):
        return True
    recorded = projects.recorded_for(checkout, stores)
    for store in (PERSONAL, route.store):
        for name in recorded.get(store, ()):
            evidence = stores[store][name]
            if evidence is meant:
                return True
            if not projects.is_doubtful(evidence) and projects.is_same(evidence, meant):
                return True
    return False


def _bound(repo: Repo) -> dict[str, Identities]:
    return files.read_json(state.ROUTES.of(repo), state.ROUTES.name) or {}


def _repository_of(repo: Repo, route: Route, stores: Mapping[str, Known]) -> Identities | None:
    """The repository that a route stands for: as bound, else the team's, else the user's own."""
    return (
        _bound(repo).get(layout.slug(route.project))
        or entry(route.project, stores.get(route.store, {}))
        or entry(route.project, stores[PERSONAL])
    )
