"""Which project a checkout belongs to. Two repositories are one project only on proof.

A project's folder name is only a label. Its identity is the evidence in its `project.yaml`, so one
repository may have different labels in different stores.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from memtool.format import layout
from memtool.format.memory import PERSONAL
from memtool.git import urls
from memtool.store.checkouts import Checkout, Identities
from memtool.text import short_hash

Known = Mapping[str, Identities]  # a store's projects, by name

KINDS = ("remotes", "remote_hashes", "roots", "clones", "folders")  # of evidence
_PROVEN, _ASSUMED = 2, 1


def of_checkout(checkout: Checkout, stores: Mapping[str, Known]) -> dict[str, list[str]]:
    """For each store, the projects of a checkout: the recorded ones, else the name it would get."""
    found = recorded_for(checkout, stores)
    if not (checkout.name or found[PERSONAL]):
        return found
    personal = stores[PERSONAL]
    if not found[PERSONAL]:
        # One name should not mean this repository in one store and a different one in another.
        taken = {n for known in stores.values() for n in known if is_identified(known[n])}
        shared = [n for names in found.values() for n in names if n not in personal]
        found[PERSONAL] = shared[:1] or [new_name(checkout, personal, taken)]
    wanted = checkout._replace(name=checkout.name or found[PERSONAL][0])
    return {s: names or [new_name(wanted, stores[s], stores[s])] for s, names in found.items()}


def of_name(name: str, stores: Mapping[str, Known]) -> dict[str, list[str]]:
    """For each store, the projects that a typed name means. A team may use another name."""
    if not (own := chosen(name, stores[PERSONAL])):
        return {store: [] for store in stores}
    evidence = _evidence([stores[PERSONAL].get(own, {})])
    found = {s: [*_proven(evidence, known), named(name, known)] for s, known in stores.items()}
    return {store: [*dict.fromkeys(names)] for store, names in found.items()} | {PERSONAL: [own]}


def recorded_for(checkout: Checkout, stores: Mapping[str, Known]) -> dict[str, list[str]]:
    """The recorded projects of a checkout. A link in the personal store also holds for teams."""
    found = {store: matches(checkout, known) for store, known in stores.items()}
    if len(stores) > 1:
        linked = _evidence(stores[PERSONAL][name] for name in found[PERSONAL])
        for store in stores.keys() - {PERSONAL}:
            found[store] = [*dict.fromkeys([*found[store], *_proven(linked, stores[store])])]
    return found


def matches(checkout: Checkout, known: Known) -> list[str]:
    """This checkout's projects in one store. Two machines may each have given it a name."""
    if not checkout.is_repository:
        depths = {name: _depth(checkout.root, recorded) for name, recorded in known.items()}
        if deepest := max(depths.values(), default=0):
            return [name for name in sorted(known) if depths[name] == deepest]
    strengths = {name: _strength(checkout, name, recorded) for name, recorded in known.items()}
    best = max(strengths.values(), default=0)
    return [name for name in sorted(known) if best and strengths[name] == best]


def is_same(ours: Identities, theirs: Identities) -> bool:
    """Whether this evidence proves that two repositories are one."""
    remotes, recorded = _remotes(ours), _remotes(theirs)
    if not (remotes and recorded):
        return bool(_marks(ours) & _marks(theirs))
    related = _share(ours, theirs, "roots") or not (ours.get("roots") and theirs.get("roots"))
    for place, port in remotes:
        for number, (other, other_port) in enumerate(recorded):
            if _same_place(place, other):
                # Before `verified`, a repository's other remotes were recorded after its own.
                certain = port == other_port and (number == 0 or bool(theirs.get("verified")))
                if certain or (related and (port == other_port or not (port and other_port))):
                    return True
    return False


def is_identified(recorded: Identities) -> bool:
    """Whether a repository or folder has ever claimed the project."""
    return any(recorded.values())


def is_doubtful(recorded: Identities) -> bool:
    """Whether the entry is not `verified`, and might stand for several repositories."""
    remotes, roots = len(_remotes(recorded)), len(recorded.get("roots", ()))
    return not recorded.get("verified") and (remotes > 1 or roots > 1 or roots > remotes)


def doubts(checkout: Checkout, stores: Mapping[str, Known]) -> Iterator[tuple[str, str]]:
    """Each project that an unrecorded checkout may be, as a cause and a fix for the user."""
    for store, names in recorded_for(checkout, stores).items():
        for name, recorded in stores[store].items() if checkout.name and not names else ():
            if _share(checkout.identities, recorded, "roots"):
                why, option = "shares its first commit with", ""
            elif store != PERSONAL and name == checkout.name and not is_identified(recorded):
                why, option = "has only its name in common with", f" --store {store}"
            else:
                continue
            yield (
                f"this repository {why} the project {name}, so it is kept apart",
                f"if they are one project, run `memtool project link {name}{option}`",
            )


def to_record(checkout: Checkout, *, shared: bool) -> dict[str, list[str]]:
    """What `project.yaml` gets. A `shared` store is given hashes in place of URLs and paths."""
    ours = checkout.identities
    found = {key: list(ours.get(key, ())) for key in ("remotes", "roots", "folders")}
    if shared:
        hashes = [f"{_hashed(place)}:{port}".rstrip(":") for place, port in _remotes(ours)]
        found |= {"remotes": [], "folders": [], "remote_hashes": hashes}
    if not ours.get("remotes") and (shared or checkout.is_repository):
        found["clones"] = sorted(_marks(ours))
    return found


def new_name(checkout: Checkout, known: Known, taken: Iterable[str]) -> str:
    """The checkout's own name if that is free, else the name with a hash of its evidence."""
    name = named(checkout.name, known)
    if layout.slug(name) not in {"global", *map(layout.slug, taken)}:
        return name
    keys = ("remotes", "remote_hashes", "clones", "folders", "roots")
    first = next((value for key in keys for value in checkout.identities.get(key, ())), "")
    name = f"{name}-{short_hash(first)[:6]}"
    return new_name(checkout._replace(name=name), known, taken)


def named(name: str, known: Known) -> str:
    """The folder of the project that a user named, in whatever case."""
    if name in known:
        return name
    wanted = layout.project_slug(name)
    return next((project for project in known if layout.slug(project) == wanted), wanted)


def chosen(name: str, known: Known) -> str | None:
    """Like `named`, but `global` means no project."""
    return None if name.lower() == "global" else named(name, known)


def has_name(checkout: Checkout, project: str) -> bool:
    """Whether the project is called after the checkout, with or without a hash."""
    return checkout.name in (layout.slug(project), re.sub(r"-[0-9a-f]{6}$", "", project))


def _strength(checkout: Checkout, name: str, recorded: Identities) -> int:
    ours = checkout.identities
    if is_same(ours, recorded) or str(checkout.root) in recorded.get("folders", ()):
        return _PROVEN
    if recorded.get("verified") or not _share(ours, recorded, "roots"):
        return 0
    # Before `verified`, the first commit was all that was recorded of a repository with no remote.
    if not _remotes(recorded):
        return _ASSUMED
    is_upstream = any(url in ours.get("others", ()) for url in recorded.get("remotes", ())[:1])
    linked = len(recorded["roots"]) > 1 or is_upstream
    return _ASSUMED if not ours.get("remotes") and (linked or has_name(checkout, name)) else 0


def _proven(evidence: Identities, known: Known) -> list[str]:
    """The projects that this evidence, which may be of several repositories, proves a match for."""
    parts = [evidence, {key: evidence[key] for key in ("clones", "folders")}]
    return [n for n in sorted(known) if any(is_same(part, known[n]) for part in parts)]


def _evidence(entries: Iterable[Identities]) -> Identities:
    """The joint evidence of these projects, without those that may be several repositories."""
    trusted = [entry for entry in entries if not is_doubtful(entry)]
    return {key: [value for entry in trusted for value in entry.get(key, ())] for key in KINDS}


def _depth(folder: Path, recorded: Identities) -> int:
    linked = map(Path, recorded.get("folders", ()))
    return max((len(path.parts) for path in linked if folder.is_relative_to(path)), default=0)


def _remotes(identities: Identities) -> list[tuple[str, str]]:
    """Each remote's `host/path` or the hash of that, and its port."""
    plain = [
        ("://" in url and urls.split_remote(url)) or (url, "")
        for url in identities.get("remotes", ())
    ]
    return plain + [item.partition(":")[::2] for item in identities.get("remote_hashes", ())]


def _same_place(one: str, other: str) -> bool:
    return one == other or (("/" in one) != ("/" in other) and _hashed(one) == _hashed(other))


def _hashed(place: str) -> str:
    return short_hash(place) if "/" in place else place


def _marks(identities: Identities) -> set[str]:
    return {*identities.get("clones", ()), *map(short_hash, identities.get("folders", ()))}


def _share(ours: Identities, theirs: Identities, key: str) -> bool:
    return not set(ours.get(key, ())).isdisjoint(theirs.get(key, ()))
